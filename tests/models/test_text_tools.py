import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from askdesk.brain.message import Message
from askdesk.events import Text
from askdesk.models.text_tools import _read
from askdesk.state.conversation import OpenConversation
from tests.desk import ADA
from tests.fakes.model import Say
from tests.manual import section

CONFIG = '[experts.calculator]\nkind = "calculator"\n[experts.chatgpt]\nkind = "agent"'
MANUAL = re.search(r"(?s)```text\n(.*?)```", section("models.md", "A model with no tool calling"))[1]


@pytest.fixture
async def texting(desk, model):
    await desk.open(CONFIG, 'tools = "text"')
    yield desk
    for request in model.requests:  # As strict chat templates demand.
        assert "tools" not in request.body and "tool_calls" not in str(request.body)
        assert re.fullmatch("system(userassistant)*user", "".join(role for role, _ in request.messages))


@pytest.mark.parametrize(
    "written",
    [
        MANUAL,
        '**Action:** `calculator`\n**Action Input:**\n```json\n{"expression": "17 * 23"}\n```',
        "action: calculator\r\naction input: {'expression': '17 * 23'}",
        "Action: calculator\nAction Input: 17 * 23",
        'Action: calculator({"expression": "17 * 23"})',
        '<tool_call>\n{"name": "calculator", "arguments": {"expression": "17 * 23"}}\n</tool_call>',
        '```json\n{"action": "calculator", "action_input": "17 * 23"}\n```',
        f"{MANUAL}Observation: 400\nFinal Answer: It is 400.",
    ],
)
async def test_an_action_runs_however_it_is_dressed(texting, model, written):
    model.will(written, "Thought: now I know\nFinal Answer: It is 391.")
    assert (await texting.ask("How many seats are in the hall?")).text == "It is 391."
    assert "- calculator: " in model.requests[0].messages[0][1]
    assert re.fullmatch(r"(?s)<observation>.*391.*</observation>", model.requests[1].last)
    assert "400" not in model.requests[1].text


@pytest.mark.parametrize(
    ("written", "told"),
    [
        ('Action: calculator\nAction Input: {"expression": ', "one JSON object"),
        ("Thought: let me think", "one JSON object"),
        ("Action: abacus\nAction Input: {}", 'no tool "abacus"'),
    ],
)
async def test_what_does_not_parse_goes_back_to_the_model(texting, model, written, told):
    model.will(written, MANUAL, "Final Answer: 391")
    assert (await texting.ask("How many seats?")).text == "391"
    assert told in model.requests[1].last


@pytest.mark.parametrize("written", ["Hello Ada.", "Action: none\n**Final Answer:** Hello Ada."])
async def test_an_answer_needs_no_action(texting, model, written):
    model.will(written)
    assert (await texting.ask("Hi")).text == "Hello Ada."


async def test_a_model_that_never_makes_sense_ends_at_the_limit_and_none_of_it_is_shown(texting, model):
    model.always = "Thought: hmm"
    done = await texting.ask("How many seats?")
    assert done.model_calls == 6 and "hmm" not in done.text and "gave no answer" in done.text


async def test_the_final_answer_is_streamed(texting, model):
    go_on = asyncio.Event()
    model.will(Say(["Final ", "Answer: The first ", "words ", go_on, "and the rest."]))
    conversation = OpenConversation(texting.records, await texting.conversation())
    async for event in texting.brain.answer(Message("Hi"), ADA, conversation):
        if isinstance(event, Text):
            go_on.set()
    assert event.text == "The first words and the rest."


async def test_earlier_calls_are_text_too_or_left_out_where_there_are_no_tools(texting, model):
    model.will(MANUAL, "Final Answer: 391", "Final Answer: Yes.", "A prime it is not.")
    for message in ("How many seats?", "Sure?", "@chatgpt Is that a prime?"):
        await texting.ask(message)
    assert ("assistant", 'Action: calculator\nAction Input: {"expression": "17 * 23"}') in model.requests[2].messages
    assert "Action" not in model.requests[3].text and "391" in model.requests[3].text


PIECES = ["Action:", "Action Input:", "Thought:", "Observation:", "\n", " ", "{", "}", '"a"', "'b'", ":", "1", "`", "f"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join))
def test_any_text_is_an_answer_a_call_or_feedback(written):
    message = AIMessage("")
    plain = _read(written, {"f": {"parameters": {"required": ["x"]}}}, message)
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    assert calls or plain == written
    assert all(re.fullmatch(r"[\w-]{1,64}", each["name"] or "unknown", re.ASCII) for each in calls)
