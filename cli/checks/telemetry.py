"""Each receiver of telemetry takes a span."""

import asyncio

from askdesk.settings import Settings
from askdesk.telemetry import is_on
from cli.checks.finding import Finding


async def export(settings: Settings) -> Finding:
    if not is_on(settings.environment):
        return Finding("off", "no endpoint is set")
    return await asyncio.to_thread(_export, settings)


def _export(settings: Settings) -> Finding:
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import ReadableSpan, TracerProvider, sampling
    from opentelemetry.sdk.trace.export import SpanExportResult

    from askdesk.telemetry.destinations import destinations

    provider = TracerProvider(sampling.ALWAYS_ON, Resource.create({"service.name": "askdesk"}), shutdown_on_exit=False)
    span = provider.get_tracer("askdesk").start_span("askdesk doctor")
    span.end()
    assert isinstance(span, ReadableSpan)
    took = []
    for destination in destinations(settings.environment):
        if destination.spans:
            if destination.spans.export([span]) != SpanExportResult.SUCCESS:
                return Finding("fail", f"{destination.name} did not take a span", destination.fix)
            took.append(destination.name)
    return Finding("ok", f"{' and '.join(took)} took a span") if took else Finding("off", "no traces are sent")
