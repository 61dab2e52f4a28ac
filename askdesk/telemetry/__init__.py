"""OpenTelemetry traces and metrics of each turn. Until an endpoint is set, none of OpenTelemetry is even imported."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pkgutil import resolve_name
from threading import Thread
from typing import TYPE_CHECKING

from askdesk.events import Event
from askdesk.settings import Settings

if TYPE_CHECKING:
    from askdesk.telemetry.recorder import Recorder

_ENDPOINTS = (
    "OTEL_EXPORTER_OTLP_ENDPOINT",
    "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT",
    "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
    "APPLICATIONINSIGHTS_CONNECTION_STRING",
)
_FLUSH_SECONDS = 5


class Telemetry:
    def __init__(self, recorder: "Recorder | None" = None) -> None:
        self._recorder = recorder

    def observe(self, events: AsyncGenerator[Event], *, channel: str) -> AsyncGenerator[Event]:
        """The same events. Closing the result closes `events`."""
        return self._recorder.observe(events, channel) if self._recorder else events


def is_on(environment: Mapping[str, str]) -> bool:
    return environment.get("OTEL_SDK_DISABLED", "").lower() != "true" and any(map(environment.get, _ENDPOINTS))


@asynccontextmanager
async def open_telemetry(settings: Settings) -> AsyncIterator[Telemetry]:
    if not is_on(settings.environment):
        yield Telemetry()
        return
    recorder: Recorder = await asyncio.to_thread(lambda: resolve_name(f"{__name__}.recorder:Recorder")(settings))
    try:
        yield Telemetry(recorder)
    finally:
        # With a receiver that is down, the SDK's last export takes longer than a host waits for a process to end.
        flushing = Thread(target=recorder.close, daemon=True)
        flushing.start()
        await asyncio.to_thread(flushing.join, _FLUSH_SECONDS)
