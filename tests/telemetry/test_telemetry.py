import asyncio
import os
import sys
from contextlib import aclosing, asynccontextmanager
from unittest.mock import patch

import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

from askdesk import telemetry
from askdesk.brain.message import Message
from askdesk.errors import ConfigError, Refused
from askdesk.events import Text
from askdesk.logs import turn_context
from askdesk.settings import load_settings
from askdesk.state.conversation import OpenConversation
from askdesk.telemetry import open_telemetry
from tests.desk import ADA
from tests.fakes.model import Fail, Say, call
from tests.fakes.monitors import FakeInsights, OtlpReceiver, attributes
from tests.needs import ROOT
from tests.office import CLERK, NOTES


@pytest.fixture
async def receiver():
    with patch.dict(os.environ):
        async with OtlpReceiver() as receiver:
            yield receiver


def settings_with(folder, **environment):
    (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in environment.items()))
    (folder / "askdesk.toml").touch()
    return load_settings(folder / "askdesk.toml")


@asynccontextmanager
async def watching(desk, receiver, **environment):
    """Gives a function from a question to its observed events."""
    settings = settings_with(desk.folder, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url, **environment)
    conversation = OpenConversation(desk.records, await desk.conversation())
    async with open_telemetry(settings) as opened:
        yield lambda text, channel="msteams": opened.observe(
            desk.brain.answer(Message(text), ADA, conversation), channel=channel
        )


async def whole(events):
    return [event async for event in events][-1]


async def test_a_turn_is_one_trace_with_a_span_for_each_briefing_model_call_and_tool(desk, receiver):
    await desk.open(NOTES)
    desk.model.will(call("notes", query="hotel"), "180 euros.")
    async with watching(desk, receiver) as answer:
        with turn_context("turn-7"):
            assert (await whole(answer("How much leave?"))).text.startswith("180 euros.")

    *steps, turn = receiver.spans
    assert [span.name for span in steps] == ["retrieval notes", "chat scripted", "execute_tool notes", "chat scripted"]
    assert {(span.trace_id, span.parent_span_id) for span in steps} == {(turn.trace_id, turn.span_id)}
    assert turn.name == "invoke_agent Jarvis"
    assert attributes(turn).items() >= {
        ("askdesk.turn.id", "turn-7"),
        ("askdesk.channel", "msteams"),
        ("askdesk.outcome", "answered"),
        ("askdesk.turn.model_calls", 2),
    }
    assert steps[1].kind == Span.SPAN_KIND_CLIENT
    assert attributes(steps[1]) == {
        "gen_ai.operation.name": "chat",
        "gen_ai.provider.name": "openai",
        "gen_ai.request.model": "scripted",
        "gen_ai.usage.input_tokens": 100,
        "gen_ai.usage.output_tokens": 10,
    }
    assert receiver.resource["service.name"] == "askdesk"


async def test_metrics_count_first_text_calls_tokens_and_each_experts_time(desk, receiver):
    await desk.open(NOTES)
    desk.model.will(call("notes", query="hotel"), "It is 180 euros, in all.", "27 days.")
    async with watching(desk, receiver) as answer:
        await whole(answer("And a room?"))
        await whole(answer("How much leave?"))

    def total(metric, **wanted):
        [point] = receiver.points(metric, **wanted)
        return point

    assert total("askdesk.turn.time_to_first_text", channel="msteams").count == 2
    assert total("gen_ai.invoke_agent.duration", outcome="answered").count == 2
    assert total("gen_ai.invoke_agent.inference_calls").sum == 3
    assert total("gen_ai.client.operation.duration", model="scripted").count == 3
    assert total("gen_ai.client.operation.time_to_first_chunk").count == 2  # One call wrote no text.
    assert [total("gen_ai.client.token.usage", type=kind).sum for kind in ("input", "output")] == [300, 30]
    assert total("gen_ai.execute_tool.duration", name="notes").count == 1
    assert total("askdesk.briefing.duration", id="notes").count == 2


async def test_failures_are_marked_and_nobodys_words_or_name_are_sent(desk, receiver):
    await desk.open(NOTES + CLERK + '[experts.shelf]\nkind = "notes"\nbroken = true\n')
    calls = [("clerk", {"do": "crash", "what": "zebra"}), ("notes", {"query": "zebra hotel"}), ("zebra", {})]
    desk.model.will(Say("A zebra.", calls), Fail(401, message="zebra"))
    async with watching(desk, receiver) as answer:
        await whole(answer("Does a zebra get leave?", channel="zebra"))

    failed = [span for span in receiver.spans if span.status.code == Status.STATUS_CODE_ERROR]
    assert [span.name for span in failed] == ["retrieval shelf", "execute_tool clerk", "chat scripted"]
    kinds = [attributes(span)["error.type"] for span in failed]
    assert kinds == ["ExpertError", "RuntimeError", "refused this bot's credentials"]
    assert "error.type" in attributes(receiver.points("gen_ai.execute_tool.duration", name="clerk")[0])
    for words in (b"zebra", b"27 days", b"180 euros", ADA.verified_id.encode(), ADA.email.encode()):
        assert words not in receiver.raw


async def test_a_turn_that_is_stopped_paused_or_refused_says_so(desk, receiver):
    await desk.open(CLERK + "[limits]\nmessage_characters = 50")
    desk.model.will(Say(["It goes on. And on ", asyncio.Event()]), call("clerk", do="ask", what="hat"))
    async with watching(desk, receiver) as answer:
        async with aclosing(answer("Tell me")) as events:
            await anext(event async for event in events if isinstance(event, Text))
        await desk.model.hung_up.wait()
        await whole(answer("A hat"))
        with pytest.raises(Refused):
            await whole(answer("x" * 51))

    outcomes = [attributes(span)["askdesk.outcome"] for span in receiver.named("invoke_agent Jarvis")]
    assert outcomes == ["stopped", "paused", "refused"]


async def test_the_sdks_own_settings_hold_from_dot_env_too(desk, receiver):
    await desk.open(NOTES, model=None)
    receiver.key = "sesame"
    own = {"OTEL_EXPORTER_OTLP_HEADERS": "api-key=sesame", "OTEL_SERVICE_NAME": "hr", "OTEL_METRICS_EXPORTER": "none"}
    async with watching(desk, receiver, **own) as answer:
        await whole(answer("How much leave?"))
    assert (receiver.resource["service.name"], receiver.metrics) == ("hr", {})


async def test_a_receiver_that_never_answers_holds_up_neither_a_turn_nor_the_end(desk, receiver, monkeypatch):
    await desk.open(NOTES, model=None)
    monkeypatch.setattr(telemetry, "_FLUSH_SECONDS", 0.01)
    released, read = asyncio.Event(), receiver._read

    async def stall(*arguments):
        await released.wait()
        return await read(*arguments)

    receiver._read = stall
    async with watching(desk, receiver, OTEL_METRICS_EXPORTER="none") as answer:
        assert "27 days" in (await whole(answer("How much leave?"))).text
    assert not receiver.spans
    released.set()
    while not receiver.spans:
        await asyncio.sleep(0.01)


@pytest.mark.parametrize(
    ("environment", "problem"),
    [
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "127.0.0.1:4318"}, "OTEL_EXPORTER_OTLP_ENDPOINT: should be an address"),
        ({"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:1", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, "protobuf only"),
        ({"APPLICATIONINSIGHTS_CONNECTION_STRING": "just-a-key"}, "starts with InstrumentationKey="),
    ],
)
async def test_a_wrong_setting_is_named(tmp_path, receiver, environment, problem):
    with pytest.raises(ConfigError, match=problem):
        async with open_telemetry(settings_with(tmp_path, **environment)):
            pass


ONE_TURN = """
import asyncio, logging, sys, threading, tests.offline
logging.basicConfig()
tests.offline.stay_on_this_machine()
from askdesk.events import MODEL_CALL, Done, Step
from askdesk.settings import load_settings
from askdesk.telemetry import open_telemetry

async def events():
    yield Step("model", MODEL_CALL, "zebra", 5, False, 70, 7, model="azure:chat")
    yield Done("zebra")

async def main():
    async with open_telemetry(load_settings(None)) as telemetry:
        [event async for event in telemetry.observe(events(), channel="msteams")]

asyncio.run(main())
print(*sys.modules)
print(*(thread.name for thread in threading.enumerate()))
"""


async def one_turn(folder, **environment):
    """The modules and the threads that a process has after one turn."""
    environment |= os.environ | {"PYTHONPATH": str(ROOT)}
    pipes = dict.fromkeys(["stdout", "stderr"], asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", ONE_TURN, cwd=folder, env=environment, **pipes)
    out, log = await process.communicate()
    assert (process.returncode, log) == (0, b"")
    return out.decode().splitlines()


async def test_with_no_endpoint_opentelemetry_is_not_imported(tmp_path):
    modules, _ = await one_turn(tmp_path)
    assert "opentelemetry" not in modules


async def test_application_insights_gets_the_same_and_its_exporter_calls_nobody_else(tmp_path):
    async with FakeInsights() as insights:
        _, threads = await one_turn(tmp_path, APPLICATIONINSIGHTS_CONNECTION_STRING=insights.connection_string)
    call, turn = insights.of_type("RemoteDependencyData")
    assert (call["name"], turn["name"]) == ("chat chat", "invoke_agent Jarvis")
    assert call["properties"]["gen_ai.provider.name"] == "azure.ai.openai"
    figures = [each["metrics"][0] for each in insights.of_type("MetricData")]
    assert sorted(each["value"] for each in figures if each["name"] == "gen_ai.client.token.usage") == [7, 70]
    assert "zebra" not in str(insights.items)
    assert threads == "MainThread"
