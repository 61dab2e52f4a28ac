import sqlite3
from contextlib import closing

import pytest

from askdesk.brain.history import estimate_tokens
from askdesk.state.conversation import Conversation
from tests.fakes.model import Fail, call

CONFIG = """
[experts.docs]
kind = "notes"
pages = { hotel = "Hotels cost at most 180 euros." }

[experts.clerk]
kind = "clerk"
"""


async def test_a_follow_up_sees_the_earlier_turn_after_a_restart_without_its_numbers(desk, model):
    await desk.open(CONFIG)
    model.will(call("docs", query="hotel"), "At most 180 [1]. Use `rates[1]`.", "Yes.")
    await desk.ask("What may a room cost?")
    await desk.restart()
    await desk.ask("In euros?")
    assert model.requests[2].messages[1:-1] == [
        ("user", "What may a room cost?"),
        ("assistant", ""),
        ("tool", "(passages, no longer shown)"),
        ("assistant", "At most 180. Use `rates[1]`."),
    ]


@pytest.mark.parametrize("api", ["chat", "responses"])
async def test_trimming_never_parts_a_call_from_its_result(desk, model, api):
    await desk.open(CONFIG, f'history_tokens = 500\napi = "{api}"')
    for turn in range(8):  # The scripted model refuses a call without its result, and a result without its call.
        model.will(call("clerk", do="echo", what="word " * 15 * turn), f"Answer {turn}.")
        await desk.ask(f"Question {turn}")
    last = model.requests[-1].text
    assert "Answer 6." in last
    assert "Question 0" not in last


async def test_the_tools_count_against_the_context(desk, model):
    await desk.open(f'{CONFIG}description = "{"long " * 500}"', "context_tokens = 4000")
    model.always = "word " * 200
    for turn in range(6):
        await desk.ask(f"Question {turn}")
    last = model.requests[-1]
    assert estimate_tokens(last.text + str(last.body["tools"])) < 3100
    assert "Question 4" in last.text


async def test_one_very_long_answer_still_leaves_its_follow_up_some_context(desk, model):
    await desk.open(CONFIG, "history_tokens = 500")
    model.will("The start. " + "word " * 1000, "Yes.")
    await desk.ask("Write a lot")
    await desk.ask("Sure?")
    assert "The start." in model.requests[1].text


async def test_a_context_that_overflows_is_tried_again_with_less(desk, model):
    await desk.open(CONFIG)
    model.will("word " * 1000, Fail(400, message="the request exceeds the available context size"), "Fits.")
    await desk.ask("Write a lot")
    assert (await desk.ask("More")).text == "Fits."
    assert len(model.requests[2].text) < len(model.requests[1].text) - 3000


@pytest.fixture
async def long_chat(desk, model):
    await desk.open(CONFIG, "history_tokens = 300")
    for turn in range(4):
        model.will("word " * 60)
        assert (await desk.ask(f"Question {turn}")).model_calls == 1
    return await desk.conversation()


async def test_older_turns_are_summarised_apart_from_any_answer(desk, model, long_chat):
    model.will("They asked four things.", "Fine.")
    await desk.brain.summarise(long_chat, desk.records)
    assert "Question 0" in model.requests[-1].last
    await desk.brain.summarise(await desk.conversation(), desk.records)  # Not due again.
    await desk.ask("Next")
    assert "They asked four things." in model.requests[-1].last
    assert "Question 3" in model.requests[-1].text
    assert "Question 0" not in model.requests[-1].text


async def test_a_summary_does_not_bring_back_what_was_forgotten_meanwhile(desk, model, long_chat):
    await desk.records.update(Conversation, "test", lambda it: it.forget("ada"))
    model.will("They asked four things.")
    await desk.brain.summarise(long_chat, desk.records)
    assert (await desk.conversation()).summary == ""


async def test_a_summary_that_fails_loses_nothing(desk, model, long_chat):
    model.will(Fail(401))
    await desk.brain.summarise(long_chat, desk.records)
    assert len((await desk.conversation()).history) == 4


async def test_the_rows_of_a_saved_query_are_there_for_the_second_one(desk, model):
    with closing(sqlite3.connect(desk.folder / "shop.db")) as database:
        database.executescript("CREATE TABLE goods (name TEXT); INSERT INTO goods VALUES ('Tent'), ('Stove');")
    saved = '[{ question = "List the goods", sql = "SELECT name FROM goods", say = "The goods:" }]'
    await desk.open(f'[experts.shop]\nkind = "sql"\nurl = "sqlite:///shop.db"\nqueries = {saved}')
    assert not (await desk.ask("List the goods")).model_calls
    model.will(call("shop", sql="SELECT name FROM goods WHERE name = 'Stove'"), Fail(401))
    done = await desk.ask("Tell me more about the second one")
    assert "name\nTent\nStove" in dict(model.requests[0].messages)["assistant"]
    assert done.text.endswith("so I can only show the result of its last query.") and done.tables


async def test_passages_give_way_to_the_last_turn_in_a_small_context(desk, model):
    pages = ", ".join(f'{"z" * n} = "{f"Page {n}. " * 150}"' for n in range(1, 9))
    await desk.open(
        f'[experts.docs]\nkind = "notes"\npages = {{ {pages} }}', "context_tokens = 4096\nmax_tokens = 2048"
    )
    model.will("In Oslo it is 1,900.", "240.")
    await desk.ask("What may a hotel cost in Oslo?")
    await desk.ask("And in zzzzzzzz?")
    last = model.requests[1]
    assert "In Oslo it is 1,900." in last.text and "Page 1." in last.text
    assert estimate_tokens(last.text + str(last.body["tools"])) <= 2048


async def test_turns_that_the_filter_will_not_summarise_are_dropped(desk, model, long_chat):
    before = await desk.conversation()
    model.will(Fail(400, "content_filter"))
    await desk.brain.summarise(before, desk.records)
    after = await desk.conversation()
    assert len(after.history) < len(before.history)
    await desk.brain.summarise(after, desk.records)
