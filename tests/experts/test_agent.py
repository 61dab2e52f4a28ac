from dataclasses import replace

import pytest

from askdesk.brain.message import Message
from askdesk.errors import ConfigError
from tests.desk import ADA, BEN, VISITOR
from tests.fakes.model import Fail, FakeModel, call
from tests.manual import example

TEAM = """
[bot]
instructions = "Never joke."

[experts.outer]
kind = "agent"
audience = "public"
experts = ["inner", "hours"]

[experts.inner]
kind = "agent"
instructions = "Mind the pennies."
experts = ["clerk", "pay"]

[experts.clerk]
kind = "clerk"

[experts.hours]
kind = "notes"
audience = "public"
pages = { open = "We open at 9." }

[experts.pay]
kind = "notes"
users = ["ada-id"]
pages = { salary = "The chair earns 900. See https://pay.example/list" }
"""


async def test_the_manuals_agent_has_its_own_instructions_model_and_experts(desk, model):
    await desk.open(example("experts.md", "Agents"))
    model.will(call("controller", question="Margin?"), call("calculator", expression="80 - 60"), "It is 20.", "20.")
    done = await desk.ask("What is the margin?")
    assert (done.text, done.model_calls, done.experts) == ("20.", 4, ("controller",))
    assert [each.body["model"] for each in model.requests] == ["scripted", "larger-model", "larger-model", "scripted"]
    assert model.requests[1].tools == ["calculator"]
    assert "Show each step" in model.requests[1].text and "Show each step" not in model.requests[0].text
    assert model.requests[3].last == "It is 20."


async def test_with_no_experts_it_answers_from_general_knowledge_in_one_call_with_the_history(desk, model):
    await desk.open('[bot]\ninstructions = "Never joke."\n' + example("experts.md", "Agents"))
    model.will("Hello Ada.", "```python\nx = a[1].strip()\n```")
    await desk.ask("I write Python")
    done = await desk.ask("@ChatGPT How do I trim a string?")
    assert (done.text, done.model_calls, done.experts) == ("```python\nx = a[1].strip()\n```", 1, ("chatgpt",))
    assert not done.unanswered and not model.requests[1].tools
    assert all(words in model.requests[1].text for words in ("general knowledge", "Never joke.", "I write Python"))


async def test_named_alone_it_reads_the_files_that_were_dropped_in_the_chat(desk, model):
    await desk.open(f'{TEAM}[experts.chatgpt]\nkind = "agent"')
    model.will("Wir öffnen um 9.")
    await desk.ask(Message("@chatgpt When do we open? In German", attached=[desk.expert("hours")]))
    assert "We open at 9." in model.requests[0].last


async def test_an_agent_can_use_another_server_and_its_failure_is_reported(desk, model):
    async with FakeModel() as other:
        table = f'model = {{ name = "openai:other", base_url = "{other.url}/v1" }}'
        await desk.open(f'[experts.chatgpt]\nkind = "agent"\n{table}', 'api_key = "bots-key"')
        other.will(Fail(401))
        assert "refused this bot's credentials" in await desk.use("chatgpt", {"question": "Why?"})
        assert "bots-key" not in str(other.requests[0].headers)


async def test_with_no_model_it_says_that_it_needs_one(desk):
    await desk.open('[experts.chatgpt]\nkind = "agent"', None)
    assert "needs a language model" in (await desk.ask("@chatgpt Why is the sky blue?")).text


async def test_citations_and_their_links_pass_through_two_agents(desk, model):
    await desk.open(TEAM)
    told = "900 [1], see https://pay.example/list"
    model.will(call("outer", question="salary"), call("inner", question="salary"), told, told, told)
    done = await desk.ask("What does the chair get?")
    assert (done.text, [each.passage.source for each in done.citations]) == (told, ["salary.md"])
    assert all(rule in model.requests[2].text for rule in ("Never joke.", "Mind the pennies."))


@pytest.mark.parametrize("asker", [BEN, replace(ADA, shared=True)])
async def test_a_limited_expert_is_not_reached_through_an_agent(desk, model, asker):
    await desk.open(TEAM)
    model.will(call("pay", query="salary"), "I cannot say.")
    await desk.ask("@inner the salary", asker)
    assert model.requests[0].tools == ["clerk"]
    assert "earns" not in model.requests[1].text and "pay" not in model.requests[0].text


async def test_a_public_agent_gives_a_visitor_only_public_experts(desk, model):
    await desk.open(TEAM)
    model.will("At 9 [1].")
    await desk.ask("@outer When do you open, and the salary?", VISITOR)
    assert model.requests[0].tools == ["hours"]
    assert "earns" not in model.requests[0].text


@pytest.mark.parametrize("named", [False, True])
async def test_a_confirmation_deep_inside_outlasts_a_restart_and_runs_once(desk, model, named):
    await desk.open(TEAM)
    model.will(*[call("outer", question="Order")] * (not named), call("inner", question="Order"))
    model.will(call("clerk", do="send", what="tents"))
    question = (await desk.ask("@outer Order tents" if named else "Order tents")).question
    await desk.restart()
    model.will(*["Sent."] * (2 if named else 3))
    assert (await desk.ask(question.choices[0])).text == "Sent."
    await desk.ask(question.choices[0])
    assert (desk.folder / "sent.txt").read_text() == "tents\n"


async def test_cancelling_deep_inside_needs_no_model(desk, model):
    await desk.open(TEAM)
    model.will(call("inner", question="Order"), call("clerk", do="send", what="tents"))
    question = (await desk.ask("Order tents")).question
    assert (await desk.ask(question.choices[1])).text == "Cancelled. Nothing was sent."


@pytest.mark.parametrize(
    ("experts", "message"),
    [
        ('["outer"]', r"experts\.\w+\.experts: (outer -> inner -> outer|inner -> outer -> inner) is a cycle"),
        ('["inner"]', "inner -> inner is a cycle"),
        ('["clark"]', r'experts\.inner\.experts: no expert "clark" \(did you mean "clerk"\?\)'),
    ],
)
async def test_a_cycle_or_an_unknown_expert_is_a_config_error(desk, experts, message):
    with pytest.raises(ConfigError, match=message):
        await desk.open(TEAM.replace('["clerk", "pay"]', experts))
