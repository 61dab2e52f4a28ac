import pytest

from askdesk.models import backoff
from tests.fakes.model import Fail, FakeModel, Say, call
from tests.manual import example
from tests.programs.writing import FLOW, inferred, write_line

CONFIG = """
[experts.docs]
kind = "notes"
pages = { hotel = "Hotels cost 180." }

[experts.chatgpt]
kind = "agent"
model = "openai:other"
"""
DOWN = Fail(503, headers={"x-should-retry": "false"})


@pytest.fixture
def clock(monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(backoff, "monotonic", lambda: now[0])
    return now


@pytest.fixture
async def second(desk):
    async with FakeModel() as fake:
        table = example("models.md", "A second model", swap={"http://127.0.0.1:8080": fake.url})
        await desk.open(CONFIG, f'api = "responses"\n{table}')
        yield fake


async def test_a_failing_provider_is_left_alone_for_a_growing_while(desk, model, clock):
    await desk.open(CONFIG)
    model.always, called = DOWN, []
    for seconds in (0, 0, 0, 1, 1, 3, 1):
        clock[0] += seconds
        done = await desk.ask("A hotel?")
        assert "is having a fault, so I am quoting" in done.text
        called.append(done.model_calls)
    assert called == [1, 1, 1, 0, 1, 0, 1] and len(model.requests) == 5
    clock[0] += 8
    model.will("Back.", DOWN, "Still here.")
    assert [(await desk.ask("A hotel?")).text[:5] for _ in range(3)] == ["Back.", "The l", "Still"]


@pytest.mark.parametrize("reply", [Fail(400), Fail(400, "content_filter")])
async def test_one_askers_bad_requests_neither_rest_the_model_nor_reach_the_second(desk, model, second, clock, reply):
    model.always = reply
    for _ in range(5):
        await desk.ask("A hotel?")
    assert (len(model.requests), second.requests) == (5, [])


async def test_the_second_model_takes_over_in_the_middle_of_a_turn(desk, model, second):
    model.will(call("docs", query="hotel"), DOWN, "Yes.")
    second.will("180 [1].")
    assert (await desk.ask("What may a room cost?")).text == "180 [1]."
    calls = [(step.model, step.failed) for step in desk.steps if step.model]
    assert calls == [("openai:scripted", False), ("openai:scripted", True), ("openai:local", False)]
    assert desk.steps[-1].first_text_ms is not None
    assert (await desk.ask("Sure?")).text == "Yes."
    assert desk.brain.tokens_spent == 330


async def test_a_programs_step_tells_of_the_model_that_was_passed_over_too(desk, model):
    write_line(desk.folder, inferred("Speak", "Greet them"))
    async with FakeModel() as second:
        await desk.open(FLOW, example("models.md", "A second model", swap={"http://127.0.0.1:8080": second.url}))
        model.will(DOWN)
        second.will("Hello.")
        assert (await desk.ask("@flow begin")).text == "Hello."
    calls = [(step.model, step.failed) for step in desk.steps if step.model]
    assert calls == [("openai:scripted", True), ("openai:local", False)]


async def test_when_both_fail_the_sources_are_quoted(desk, model, second):
    model.will(DOWN)
    second.will(Fail(401))
    assert "Hotels cost 180. [1]" in (await desk.ask("A hotel?")).text


async def test_while_the_brain_rests_no_model_is_called_and_the_asker_is_told_why(desk, model, second):
    model.will("Because.")
    await desk.ask("@chatgpt Why?")
    assert desk.brain.tokens_spent == 110
    desk.brain.resting = "Today's budget is spent"
    for message in ("A hotel?", "@chatgpt Why?"):
        done = await desk.ask(message)
        assert done.text.startswith("Today's budget is spent, so I") and not done.model_calls
        assert (desk.steps[-1].action, desk.steps[-1].detail) == ("outage", "Today's budget is spent")
    assert (len(model.requests), second.requests) == (1, [])


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Fail(400, message="gemma:2b does not support tools"), 'tools = "text"'),
        (Fail(404), "name and address"),
        (Fail(429, headers={"retry-after": "30.0"}), "rate limit"),
        (Say("", finish="length"), "max_tokens"),
    ],
)
async def test_a_failure_names_what_to_change(desk, model, reply, why):
    await desk.open(CONFIG)
    model.will(reply)
    assert why in (await desk.ask("A hotel?")).text


@pytest.mark.parametrize("finish", ["content_filter", "async_filter", None])
async def test_what_was_written_before_a_failure_is_withdrawn_and_not_remembered(desk, model, finish):
    await desk.open(CONFIG)
    model.will(Say("BLOCKED words [1] and more", finish=finish), "Yes.")
    done = await desk.ask("A hotel?")
    assert done.text.startswith("The language model") and done.text.endswith("Hotels cost 180. [1]")
    await desk.ask("Sure?")
    assert "BLOCKED" not in done.text + model.requests[1].text and "language model" not in model.requests[1].text


async def test_thinking_is_not_shown_and_half_a_character_is_not_fatal(desk, model):
    await desk.open(CONFIG)
    model.will(Say(calls=[("docs", '{"query": "\\ud83d"}')]), Say(["<th", "ink>Hmm </", "think>\n\nFine \ud83d."]))
    assert (await desk.ask("Well?")).text == "Fine \ufffd."
