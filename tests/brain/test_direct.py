import asyncio

import pytest

from tests.desk import BEN
from tests.fakes.model import Fail, Say, call
from tests.fakes.web import KEY, FakeSearch, address
from tests.manual import example

EXPERTS = """
instructions = "Speak like a butler."

[experts.docsearch]
kind = "notes"
pages = { clp = "CLP is our leader course." }

[experts.clerk]
kind = "clerk"

[experts.calculator]
kind = "calculator"

[experts.pay]
kind = "notes"
users = ["ada-id"]

[experts.bing]
kind = "web"
provider = "brave"
"""


@pytest.fixture
async def search(desk):
    async with FakeSearch() as fake:
        await desk.open(f'{example("experts.md", "Direct mode")}{EXPERTS}base_url = "{fake.url}"\napi_key = "{KEY}"')
        yield fake


async def test_named_experts_answer_side_by_side_each_under_its_name(desk, model, search):
    both = asyncio.Event()

    def answer(request):
        if len(model.requests) == 2:
            both.set()
        return Say([both, "A peso [1]." if "bing" in request.tools else "A course [1]."])

    model.always = answer
    done = await desk.ask("docsearch,bing, what is CLP?")
    assert done.text == (
        "Searching the web for `what is CLP?`\n\n**docsearch**\n\nA course [1].\n\n**bing**\n\nA peso [2]."
    )
    assert [each.passage.source for each in done.citations] == ["clp.md", address("Chilean peso")]
    assert (done.model_calls, done.experts) == (2, ("docsearch", "bing"))
    assert all("You are Jarvis" in each.text and "like a butler" in each.text for each in model.requests)
    assert sorted("leader course" in each.text for each in model.requests) == [False, True]


async def test_the_model_chooses_when_none_is_named_and_does_not_rewrite_the_answer(desk, model, search):
    model.will(call("docsearch", question="What is CLP?"), "A course [1].", "It is short.")
    assert (await desk.ask("What is CLP?", BEN)).text == "**docsearch**\n\nA course [1]."
    assert "leader course" not in model.requests[0].text and "pay" not in model.requests[0].tools
    assert (await desk.ask("docsearch, how long is it?", BEN)).text == "**docsearch**\n\nIt is short."
    assert "A course" in model.requests[2].text
    assert not search.queries


async def test_a_greeting_and_a_sum_cost_what_they_do_in_the_default_mode(desk, model, search):
    model.will("Good day.")
    assert (await desk.ask("Hi")).text == "Good day."
    done = await desk.ask("What is 10% of 400?")
    assert done.text.startswith("**calculator**") and "40" in done.text and not done.model_calls


async def test_one_experts_answer_is_kept_while_another_waits_for_the_asker(desk, model, search):
    def answer(request):
        if request.tools != ["clerk"]:
            return "A course [1]."
        return "Booked." if "Sent" in request.last else call("clerk", do="send", what="a seat")

    model.always = answer
    question = (await desk.ask("docsearch,clerk, book me on CLP")).question
    await desk.restart()
    done = await desk.ask(question.choices[0])
    assert done.text == "**docsearch**\n\nA course [1].\n\n**clerk**\n\nBooked."
    assert (done.citations[0].passage.source, done.model_calls) == ("clp.md", 1)


@pytest.mark.parametrize("message", ["docsearch,bing, what is CLP?", "What is CLP?"])
async def test_when_the_model_is_down_the_sources_are_quoted(desk, model, search, message):
    model.always = Fail(401)
    done = await desk.ask(message)
    assert "CLP is our leader course. [1]" in done.text and "refused this bot's credentials" in done.text
