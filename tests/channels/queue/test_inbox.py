"""Acknowledging, resends, order, limits, and turns that a restart cut off."""

import asyncio

from askdesk.channels.delivery import typing
from askdesk.channels.queue import lanes, watch
from askdesk.channels.queue.lanes import MOST_ATTEMPTS
from askdesk.errors import StoreError
from askdesk.state.conversation import OpenConversation
from askdesk.state.store import Record, Unavailable
from tests.fakes.model import Say, call
from tests.office import CLERK, GROUP, NOTES, until

QUIET = NOTES + '[teams]\nstreaming = "off"\n'


def held(office, text):
    go_on = asyncio.Event()
    office.model.will(Say([go_on, text]))
    return go_on


async def test_a_slow_answer_is_acknowledged_first_and_comes_once_however_often_it_is_resent(office):
    await office.open(QUIET)
    go_on, activity = held(office, "27 days."), office.activity("How much leave?")
    assert await office.post(activity) == (200, "")
    await until(lambda: office.teams.typing)
    assert await office.post(activity | {"timestamp": "2027-01-01T00:00:15Z"}) == (200, "")
    go_on.set()
    await office.idle()
    await office.restart()
    await office.post(activity)
    await office.idle()
    assert office.teams.texts == ["27 days."]


async def test_messages_in_quick_succession_are_answered_in_order_and_all_remembered(office):
    await office.open(QUIET)
    office.model.always = lambda request: Say([0.01, f"Got {request.last.split()[-1]}"])
    for number in range(12):
        await office.send(f"number {number}")
    await office.idle()
    assert office.teams.texts == [f"Got {number}" for number in range(12)]
    (conversation,) = await office.conversations()
    assert [each.answer for each in conversation.history] == office.teams.texts and not conversation.inbox


async def test_one_slow_conversation_holds_no_other_up(office):
    await office.open(QUIET)
    go_on = held(office, "Slow.")
    await office.send("one")
    await until(lambda: office.model.requests)
    office.model.will("Quick.")
    await office.send("two", user="ben")
    await until(lambda: office.teams.messages)
    go_on.set()
    await office.idle()
    assert office.teams.texts == ["Quick.", "Slow."]


async def test_in_a_group_stop_spares_other_peoples_questions(office):
    await office.open(QUIET)
    go_on = held(office, "For Ada.")
    await office.send("one", chat=GROUP)
    await office.send("two", user="ben", chat=GROUP)
    await office.send("stop", user="ben", chat=GROUP)
    go_on.set()
    await office.idle()
    assert office.teams.texts == ["For Ada.", "Stopped."]


async def test_typing_repeats_while_it_works_and_stops_when_the_turn_fails(office, monkeypatch, caplog):
    monkeypatch.setattr(typing, "_PERIOD", 0.02)
    await office.open(QUIET)

    async def broken(message, *_):
        await until(lambda: len(office.teams.typing) >= 3)
        raise ValueError(message.text)
        yield

    monkeypatch.setattr(office.server.brain, "answer", broken)
    assert "something went wrong" in (await office.ask("my secret question"))["text"]
    await asyncio.sleep(0.2)
    assert office.teams.requests[-1]["type"] == "message"
    assert "ValueError" in caplog.text and "my secret question" not in caplog.text


async def test_a_question_that_a_restart_cut_off_is_answered_after_it(office):
    await office.open(QUIET)
    held(office, "never")
    await office.send("one")
    await office.send("two")
    await until(lambda: office.model.requests)
    office.model.will("First.", "Second.")
    await office.restart()
    await office.idle()
    assert office.teams.texts == ["First.", "Second."]


async def test_a_question_that_is_cut_off_again_and_again_is_given_up_with_an_apology(office):
    await office.open(QUIET)
    office.model.always = Say([asyncio.Event()])
    await office.send("one")
    for attempt in range(MOST_ATTEMPTS):
        await until(lambda attempt=attempt: len(office.model.requests) > attempt)
        await office.restart()
    await office.idle()
    assert [text[:10] for text in office.teams.texts] == ["I am sorry"]
    assert not (await office.conversations())[0].inbox


async def test_what_cannot_be_stored_is_not_acknowledged(office, monkeypatch):
    await office.open(model=None)
    activity = office.activity("How much leave?")

    async def full(record):
        raise StoreError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(office.server.records.store, "put", full)
        assert (await office.post(activity))[0] == 503
    assert (await office.post(activity))[0] == 200
    await office.idle()
    assert len(office.teams.messages) == 1


async def test_a_message_past_the_limit_is_refused_with_the_limit(office):
    await office.open()
    assert "20,001 characters, and the limit is 20,000" in (await office.ask("x" * 20_001))["text"]


async def test_a_flood_is_told_the_rate_once(office):
    await office.open(NOTES + "[limits]\nmessages_per_minute = 3", model=None)
    for _ in range(8):
        await office.send("How much leave?")
    await office.idle()
    assert sorted("3 messages a minute" in text for text in office.teams.texts) == [False, False, False, True]
    assert "27 days" in (await office.ask("How much leave?", user="ben"))["text"]


async def test_a_full_queue_refuses_a_question_but_takes_stop(office):
    await office.open(QUIET + "[limits]\nwaiting_messages = 2")
    held(office, "never")
    for _ in range(4):
        await office.send("wait")
    await until(lambda: office.teams.messages)
    await office.ask("stop")
    assert office.teams.texts[0].startswith("2 messages are waiting") and office.teams.texts[1:] == ["Stopped."]


async def test_past_the_turns_in_flight_questions_wait_and_past_the_queue_it_says_that_it_is_busy(office):
    await office.open(QUIET + "[limits]\nturns = 2\nwaiting_turns = 1")
    go_on = asyncio.Event()
    office.model.always = Say([go_on, "Answered."])
    for user in ("ada", "ben", "cy", "di"):
        await office.send("A question", user=user)
    await until(lambda: office.teams.messages and len(office.model.requests) == 2)
    go_on.set()
    await office.idle()
    assert "I am busy" in office.teams.texts[0] and office.teams.texts[1:] == ["Answered."] * 3


async def test_one_user_in_many_chats_leaves_room_for_others(office):
    await office.open(QUIET + "[limits]\nturns = 4")
    office.model.always = lambda request: "Quick." if "Ben" in request.last else Say([asyncio.Event()])
    for number in range(6):
        await office.send("A question", chat=f"a:{number}")
    await office.send("A question", user="ben")
    await until(lambda: office.teams.messages)
    assert len(office.model.requests) <= 2


async def test_long_messages_that_wait_never_outgrow_the_record(office):
    await office.open(QUIET)
    held(office, "never")
    for _ in range(12):
        await office.send("🙂" * 20_000)
    await until(lambda: office.teams.messages)
    assert "as long as I can keep" in office.teams.texts[0]


async def test_a_damaged_record_keeps_neither_the_bot_from_starting_nor_others_from_their_answers(office, caplog):
    await office.open(model=None)
    await office.server.records.store.put(Record("conversation", "damaged", 1, "{", pending=True))
    await office.restart()
    assert "27 days" in (await office.ask("How much leave?"))["text"] and "damaged is damaged" in caplog.text


async def test_a_caller_that_waits_for_replies_and_is_cut_off_gets_them_when_it_sends_again(office, monkeypatch):
    end_turn = OpenConversation.end_turn

    async def slowly(*arguments):
        await asyncio.sleep(0.3)  # So that the resend comes while the restarted bot is dropping the first.
        await end_turn(*arguments)

    monkeypatch.setattr(OpenConversation, "end_turn", slowly)
    await office.open(QUIET)
    held(office, "never")
    activity = office.activity("one", deliveryMode="expectReplies")
    posting = asyncio.create_task(office.post(activity))
    await until(lambda: office.model.requests)
    await office.restart()
    assert (await posting)[0] == 503
    office.model.will("First.")
    assert "First." in (await office.post(activity))[1]


async def test_a_resend_waits_for_the_replies_to_a_question_whose_first_post_failed(office, monkeypatch):
    monkeypatch.setattr(watch, "_SCAN_SECONDS", 0.5)
    await office.open(QUIET)
    activity, store = office.activity("one", deliveryMode="expectReplies"), office.server.records.store
    put = store.put

    async def forgetful(record):
        await put(record)
        raise Unavailable("no reply")

    with monkeypatch.context() as patch:
        patch.setattr(store, "put", forgetful)
        assert (await office.post(activity))[0] == 503
    office.model.will("First.")
    assert "First." in (await office.post(activity))[1]


async def test_questions_that_were_cut_off_twice_do_not_wait_for_each_other(office, monkeypatch):
    monkeypatch.setattr(lanes, "_SUSPECT_SECONDS", 3600)
    await office.open(QUIET)
    office.model.always = Say([asyncio.Event()])
    for number in range(5):
        await office.send("A question", user=f"user{number}")
    for attempt in (1, 2, 3):
        await until(lambda attempt=attempt: len(office.model.requests) == 5 * attempt)
        await office.restart()
    await until(lambda: len(office.model.requests) > 15)
    assert sorted(each.inbox[0].attempts for each in await office.conversations()) == [3, 3, 3, 3, 4]


async def test_a_turn_whose_history_cannot_be_stored_is_answered_once_and_ends(office, monkeypatch):
    await office.open(QUIET + CLERK)
    office.model.will(call("clerk", do="echo", what="half an emoji \ud83d"), "First.")
    nested = []
    for _ in range(210):
        nested = [nested]
    office.model.will(call("clerk", do="echo", what="x", more=nested), "Second.", "Third.")
    for text in ("one", "two", "three"):
        await office.ask(text)
    assert office.teams.texts == ["First.", "Second.", "Third."] and not (await office.conversations())[0].inbox
