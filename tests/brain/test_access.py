from dataclasses import replace

import pytest

from askdesk.brain.help import describe_experts
from tests.desk import ADA, BEN, VISITOR
from tests.fakes.model import call

CONFIG = """
[experts.handbook]
kind = "notes"
pages = { pay = "Pay day is the 25th." }

[experts.salaries]
kind = "notes"
description = "Board salaries"
users = ["ADA-ID"]
groups = ["board"]
pages = { pay = "The chair earns 900." }
"""
PUBLIC = '[experts.shop]\nkind = "notes"\naudience = "public"\n'


@pytest.mark.parametrize(
    ("asker", "experts"),
    [
        (ADA, ["handbook", "salaries", "shop"]),
        (replace(BEN, groups=frozenset({"board"})), ["handbook", "salaries", "shop"]),
        (BEN, ["handbook", "shop"]),
        (replace(BEN, id="ada-id", verified_id=""), ["handbook", "shop"]),
        (replace(ADA, shared=True), ["handbook", "shop"]),
        (replace(ADA, member=False), ["shop"]),
        (VISITOR, ["shop"]),
    ],
)
async def test_an_expert_is_invisible_to_those_who_may_not_use_it(desk, model, asker, experts):
    await desk.open(CONFIG + PUBLIC)
    model.will("Fine.")
    await desk.ask("When is pay day?", asker)
    assert model.requests[0].tools == experts
    seen = str(model.requests[0].body) + describe_experts(desk.brain.panel.open_to(asker), asker)
    assert ("salaries" in seen or "900" in seen) == ("salaries" in experts)


async def test_neither_its_name_nor_its_tool_reaches_a_limited_expert(desk, model):
    await desk.open(CONFIG)
    model.will(call("salaries", query="pay"), "I cannot.")
    await desk.ask("salaries, pay?", BEN)
    assert "there is no tool" in model.requests[1].last
    assert "900" not in model.requests[1].text


async def test_a_visitor_with_no_public_expert_costs_no_tokens(desk):
    await desk.open(CONFIG)
    done = await desk.ask("When is pay day?", VISITOR)
    assert "nothing that is open to you" in done.text
    assert done.model_calls == 0


async def test_a_shared_chat_knows_who_said_what_and_uses_no_preferences(desk, model):
    await desk.open(CONFIG)
    model.always = "Fine."
    await desk.ask("When is pay day?", replace(ADA, shared=True))
    await desk.ask("And in June?", replace(BEN, shared=True, preferences=("I am leaving",)))
    assert "Ada: When is pay day?" in model.requests[1].text
    assert model.requests[1].last.endswith("Ben: And in June?")
    assert "I am leaving" not in model.requests[1].text


async def test_a_guest_in_a_shared_chat_is_not_given_what_was_gathered_for_members(desk, model):
    await desk.open(CONFIG + PUBLIC)
    model.will("The 25th [1].", "I do not know.")
    await desk.ask("When is pay day?", replace(ADA, shared=True))
    await desk.ask("What was that?", replace(VISITOR, shared=True))
    assert "25th" not in model.requests[1].text
