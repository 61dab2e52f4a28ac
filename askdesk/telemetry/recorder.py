"""Turning a turn's events into spans and metrics, by OpenTelemetry's conventions for generative AI.

Only names from the config, counts and times are recorded. A step's `detail` holds queries and passages, and never is.
"""

import socket
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing

from opentelemetry.context import Context
from opentelemetry.metrics import Histogram
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context

from askdesk.errors import Refused
from askdesk.events import MODEL_CALL, Done, Event, Step, Text
from askdesk.logs import current_turn
from askdesk.settings import Settings
from askdesk.telemetry.destinations import destinations

Attributes = Mapping[str, str | int | float]

_BUCKETS: dict[str, list[float]] = {
    "s": [0.01 * 2**power for power in range(16)],
    "{token}": [4**power for power in range(14)],
    "{inference_call}": [0, 1, 2, 3, 4, 6, 8, 16, 32],
}
_PROVIDERS = {"azure": "azure.ai.openai"}
_CHANNELS = frozenset({"msteams", "webchat", "directline", "emulator"})
"""A client can write any channel id, and each new value would be a new series."""


class Recorder:
    def __init__(self, settings: Settings) -> None:
        self._agent = settings.bot.name
        self._model = settings.model.name if settings.model else ""
        targets = destinations(settings.environment)
        own = Resource.create({"service.name": "askdesk", "service.instance.id": socket.gethostname()})
        resource = own.merge(OTELResourceDetector().detect())
        # Not the global providers: libraries trace into those, with addresses and the text of exceptions.
        self._traces = TracerProvider(resource=resource, shutdown_on_exit=False)
        for exporter in filter(None, (each.spans for each in targets)):
            self._traces.add_span_processor(BatchSpanProcessor(exporter))
        readers = [PeriodicExportingMetricReader(each.metrics) for each in targets if each.metrics]
        self._metrics = MeterProvider(readers, resource, shutdown_on_exit=False)
        self._tracer, meter = self._traces.get_tracer("askdesk"), self._metrics.get_meter("askdesk")

        def histogram(name: str, unit: str = "s") -> Histogram:
            return meter.create_histogram(name, unit, explicit_bucket_boundaries_advisory=_BUCKETS[unit])

        self._turn_time = histogram("gen_ai.invoke_agent.duration")
        self._model_calls = histogram("gen_ai.invoke_agent.inference_calls", "{inference_call}")
        self._first_text = histogram("askdesk.turn.time_to_first_text")
        self._model_time = histogram("gen_ai.client.operation.duration")
        self._first_chunk = histogram("gen_ai.client.operation.time_to_first_chunk")
        self._tokens = histogram("gen_ai.client.token.usage", "{token}")
        self._tool_time = histogram("gen_ai.execute_tool.duration")
        self._briefing_time = histogram("askdesk.briefing.duration")

    async def observe(self, events: AsyncGenerator[Event], channel: str) -> AsyncGenerator[Event]:
        about = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": self._agent,
            "askdesk.channel": channel if channel in _CHANNELS else "other",
        }
        turn = self._tracer.start_span(f"invoke_agent {self._agent}", Context(), attributes=about)
        turn.set_attribute("askdesk.turn.id", current_turn())
        started, silent, ending = time.monotonic(), True, {"askdesk.outcome": "stopped"}
        try:
            async with aclosing(events):
                async for event in events:
                    if isinstance(event, Step):
                        self._step(event, turn)
                    elif isinstance(event, Text) and silent:
                        silent, wait = False, time.monotonic() - started
                        self._first_text.record(wait, about)
                        turn.set_attribute("askdesk.turn.time_to_first_text", wait)
                    elif isinstance(event, Done):
                        ending = {"askdesk.outcome": _outcome(event)}
                        self._model_calls.record(event.model_calls, about)
                        turn.set_attribute("askdesk.turn.model_calls", event.model_calls)
                    yield event
        except Refused:
            ending = {"askdesk.outcome": "refused"}
            raise
        except Exception as error:
            ending = {"askdesk.outcome": "failed", "error.type": type(error).__name__}
            turn.set_status(StatusCode.ERROR)
            raise
        finally:
            self._turn_time.record(time.monotonic() - started, about | ending)
            turn.set_attributes(ending)
            turn.end()

    def _step(self, step: Step, turn: Span) -> None:
        if step.action == MODEL_CALL:
            self._model_call(step, turn)
        elif step.action == "call":
            about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": step.expert}
            self._record(step, turn, f"execute_tool {step.expert}", self._tool_time, about)
        elif step.action == "brief":
            about = {"gen_ai.operation.name": "retrieval", "gen_ai.data_source.id": step.expert}
            self._record(step, turn, f"retrieval {step.expert}", self._briefing_time, about)

    def _model_call(self, step: Step, turn: Span) -> None:
        provider, _, model = (step.model or self._model).partition(":")
        about = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model,
        }
        measured: dict[str, float] = {}
        for kind, tokens in (("input", step.input_tokens), ("output", step.output_tokens)):
            if tokens:
                self._tokens.record(tokens, about | {"gen_ai.token.type": kind})
                measured[f"gen_ai.usage.{kind}_tokens"] = tokens
        if step.first_text_ms is not None:
            self._first_chunk.record(step.first_text_ms / 1000, about)
            measured["gen_ai.response.time_to_first_chunk"] = step.first_text_ms / 1000
        self._record(step, turn, f"chat {model}", self._model_time, about, measured)

    def _record(
        self, step: Step, turn: Span, name: str, times: Histogram, about: Attributes, measured: Attributes | None = None
    ) -> None:
        """A step is reported when it is over, so its span is dated back."""
        if step.failed:
            about = {**about, "error.type": step.error or "_OTHER"}
        times.record(step.elapsed_ms / 1000, about)
        kind, now = SpanKind.CLIENT if step.action == MODEL_CALL else SpanKind.INTERNAL, time.time_ns()
        attributes = {**about, **(measured or {})}
        span = self._tracer.start_span(
            name, set_span_in_context(turn), kind, attributes, start_time=now - step.elapsed_ms * 1_000_000
        )
        if step.failed:
            span.set_status(StatusCode.ERROR)
        span.end(now)

    def close(self) -> None:
        """Sends what is left, and blocks meanwhile."""
        self._traces.shutdown()
        self._metrics.shutdown()


def _outcome(done: Done) -> str:
    return "paused" if done.question else "unanswered" if done.unanswered else "answered"
