"""Two instances on one store."""

import asyncio

import pytest

from askdesk.channels.queue import watch
from askdesk.state import instances
from askdesk.state.store import Unavailable
from tests.channels.webchat.client import Client
from tests.channels.webchat.test_directline import frames_until_message
from tests.fakes.model import Say, call
from tests.fakes.teams import buttons
from tests.office import CLERK, NOTES, until

CONFIG = f'{NOTES}{CLERK}[bot]\nembeddings = "none"\n[teams]\nstreaming = "off"\n'


@pytest.fixture(params=["sqlite", "cosmos"])
def shared_store(request):
    return request.getfixturevalue("cosmos").environment if request.param == "cosmos" else {}


@pytest.fixture
async def pair(shared_store, office, monkeypatch):
    monkeypatch.setattr(watch, "BEAT_SECONDS", 0.3)
    office.use(shared_store)
    await office.open(CONFIG)
    return office, await office.another_instance()


async def settle(pair):
    await asyncio.gather(*(each.idle() for each in pair))


async def test_turns_keep_their_order_resends_are_dropped_and_no_history_is_lost(pair):
    one, _ = pair
    one.model.always = lambda request: Say([0.02, f"Got {request.last.split()[-1]}"])
    for number in range(10):
        activity = one.activity(f"number {number}")
        assert (
            await asyncio.gather(*(each.post(activity) for each in pair[:: 1 if number % 2 else -1])) == [(200, "")] * 2
        )
    await settle(pair)
    assert one.teams.texts == [f"Got {number}" for number in range(10)]
    (conversation,) = await one.conversations()
    assert [each.answer for each in conversation.history] == one.teams.texts and not conversation.lease


async def test_stop_reaches_the_instance_that_is_answering(pair):
    one, other = pair
    one.model.will(Say([asyncio.Event()]))
    await one.send("one")
    await one.send("two")
    await until(lambda: one.model.requests)
    await other.send("stop")
    await settle(pair)
    assert one.teams.texts == ["Stopped."]


async def test_a_confirmation_pressed_on_both_acts_once(pair):
    one, _ = pair
    one.model.will(call("clerk", do="send", what="flowers"), "Sent.")
    confirm, _ = buttons(await one.ask("Send flowers"))
    await asyncio.gather(*(each.send(confirm) for each in pair))
    await settle(pair)
    assert (one.folder / "sent.txt").read_text() == "flowers\n"


async def test_what_one_leaves_unanswered_when_it_stops_the_other_answers(pair):
    one, other = pair
    one.model.will(Say([asyncio.Event()]), "First.", "Second.")
    await one.send("one")
    await other.send("two")
    await until(lambda: one.model.requests)
    await one.running.aclose()
    await until(lambda: len(one.teams.messages) == 2)
    assert one.teams.texts == ["First.", "Second."]


async def test_one_that_is_cut_off_from_the_store_lets_go_before_the_other_takes_over(pair, monkeypatch):
    one, _ = pair
    one.model.will(Say([asyncio.Event()]), lambda _: "Taken over." if one.model.hung_up.is_set() else "Both at once.")
    await one.send("one")
    await until(lambda: one.model.requests)
    monkeypatch.setattr(instances, "LIFE_SECONDS", 6)
    await asyncio.sleep(1)

    async def unreachable(*_, **__):
        raise Unavailable("no route")

    for method in ("get", "put", "find"):
        monkeypatch.setattr(one.server.records.store, method, unreachable)
    await until(lambda: one.teams.messages)
    assert one.teams.texts == ["Taken over."]


async def test_a_caller_that_waits_for_replies_is_told_to_retry_while_the_other_is_answering(pair):
    one, other = pair
    go_on = asyncio.Event()
    one.model.will(Say([go_on, "First."]), "Second.")
    await one.send("one")
    waiting = one.activity("two", deliveryMode="expectReplies")
    assert (await other.post(waiting))[0] == 503
    go_on.set()
    await settle(pair)
    assert "Second." in (await other.post(waiting))[1]


async def test_the_pages_socket_hears_an_answer_that_the_other_instance_gave(pair):
    one, other = pair
    one.model.will(Say(["You get ", 0.2, "27 days."]))
    client = await Client(one).start()
    async with one.http.ws_connect(client.grant["streamUrl"]) as socket:
        await frames_until_message(socket)
        client.office = other
        await client.post("How much leave?")
        question, answer = await frames_until_message(socket)
    assert (question["text"], answer["text"]) == ("How much leave?", "You get 27 days.")


async def test_a_file_dropped_on_one_is_asked_about_on_the_other(cosmos, azurite, office, monkeypatch):
    monkeypatch.setattr(watch, "BEAT_SECONDS", 0.3)
    office.use(cosmos.environment | azurite)
    await office.open('[bot]\nembeddings = "none"', model=None)
    other, client = await office.another_instance(), await Client(office).start()
    await client.upload("rota.txt", b"The dishwasher is emptied on Fridays.")
    client.office = other
    assert "Fridays" in (await client.ask("When is the dishwasher emptied?"))["text"]
    await client.ask("new")
    assert not await office.server.blobs._list() and not (office.folder / ".askdesk/state.db").exists()


async def test_one_that_was_taken_for_dead_shows_that_it_is_alive_before_it_takes_a_conversation(office, monkeypatch):
    monkeypatch.setattr(watch, "BEAT_SECONDS", 3600)
    monkeypatch.setattr(instances, "LIFE_SECONDS", -1)
    await office.open(CONFIG)
    monkeypatch.setattr(instances, "LIFE_SECONDS", 3600)
    office.model.always = Say([asyncio.Event()])
    await office.send("one")
    (conversation,) = await office.conversations()
    assert [each.key for each in await office.server.records.find(instances.Instance)] == [conversation.holder]


async def test_one_that_thaws_after_its_leases_have_ended_lets_go_of_its_turns(office, monkeypatch):
    monkeypatch.setattr(watch, "BEAT_SECONDS", 0.3)
    await office.open(CONFIG)
    await office.another_instance()
    office.model.will(Say([asyncio.Event()]), "Taken up.")
    await office.send("one")
    await until(lambda: office.model.requests)
    (conversation,) = await office.conversations()
    monkeypatch.setattr(instances.Instances, "lapsed", property(lambda it: it.own == conversation.holder))
    await until(office.model.hung_up.is_set)
    await office.server.records.delete(instances.Instance(key=conversation.holder))
    await until(lambda: office.teams.messages)
    assert office.teams.texts == ["Taken up."]
