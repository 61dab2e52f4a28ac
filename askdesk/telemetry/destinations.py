"""Where traces and metrics go: an OTLP receiver, Application Insights, or both."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from opentelemetry.sdk.metrics.export import MetricExporter
from opentelemetry.sdk.trace.export import SpanExporter

from askdesk.errors import ConfigError

# Left on, Azure's exporter reports on itself to Microsoft, asks the VM's metadata address where it runs, and polls
# Microsoft for settings. It has no arguments for these.
_NO_CALLS_HOME = {
    "APPLICATIONINSIGHTS_STATSBEAT_DISABLED_ALL": "true",
    "APPLICATIONINSIGHTS_SDKSTATS_DISABLED": "true",
    "APPLICATIONINSIGHTS_CONTROLPLANE_DISABLED": "true",
}


@dataclass(frozen=True)
class Destination:
    name: str
    spans: SpanExporter | None
    metrics: MetricExporter | None
    fix: str
    """What to check if it takes nothing."""


def destinations(environment: Mapping[str, str]) -> list[Destination]:
    # The SDK reads its many settings from the process's environment, which lacks those of `.env`.
    os.environ.update({k: v for k, v in environment.items() if k.startswith(("OTEL_", "APPLICATIONINSIGHTS_"))})
    return [each for each in (_otlp(environment), _application_insights(environment)) if each]


def _otlp(environment: Mapping[str, str]) -> Destination | None:
    traces, metrics = _has_endpoint(environment, "TRACES"), _has_endpoint(environment, "METRICS")
    if not traces and not metrics:
        return None
    from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    fix = "check OTEL_EXPORTER_OTLP_ENDPOINT (the HTTP port, usually 4318) and OTEL_EXPORTER_OTLP_HEADERS"
    return Destination("OTLP", OTLPSpanExporter() if traces else None, OTLPMetricExporter() if metrics else None, fix)


def _has_endpoint(environment: Mapping[str, str], signal: str) -> bool:
    def in_force(setting: str) -> tuple[str, str]:
        own = f"OTEL_EXPORTER_OTLP_{signal}_{setting}"
        name = own if own in environment else f"OTEL_EXPORTER_OTLP_{setting}"
        return name, environment.get(name, "")

    name, endpoint = in_force("ENDPOINT")
    if not endpoint or environment.get(f"OTEL_{signal}_EXPORTER") == "none":
        return False
    if not endpoint.startswith(("http://", "https://")):
        raise ConfigError(f"{name}: should be an address that starts with https:// or http://")
    name, protocol = in_force("PROTOCOL")
    if protocol not in ("", "http/protobuf"):
        raise ConfigError(f"{name}: askdesk sends http/protobuf only: remove this, and name the receiver's HTTP port")
    return True


def _application_insights(environment: Mapping[str, str]) -> Destination | None:
    if not (connection := environment.get("APPLICATIONINSIGHTS_CONNECTION_STRING")):
        return None
    os.environ.update(_NO_CALLS_HOME)
    # It would describe the global tracer provider, of which there is none, and log an error for each batch.
    os.environ["APPLICATIONINSIGHTS_OPENTELEMETRY_RESOURCE_METRIC_DISABLED"] = "true"
    from azure.monitor.opentelemetry.exporter import AzureMonitorMetricExporter, AzureMonitorTraceExporter

    try:
        spans = AzureMonitorTraceExporter(connection_string=connection, disable_offline_storage=True)
        metrics = AzureMonitorMetricExporter(connection_string=connection, disable_offline_storage=True)
    except ValueError:
        raise ConfigError(
            "APPLICATIONINSIGHTS_CONNECTION_STRING: should be the whole connection string from the resource's "
            "overview, which starts with InstrumentationKey="
        ) from None
    fix = "check APPLICATIONINSIGHTS_CONNECTION_STRING, and that the identity is a Monitoring Metrics Publisher there"
    return Destination("Application Insights", spans, metrics, fix)
