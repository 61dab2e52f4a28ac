"""What any store must do, and the typed records on top of it."""

import asyncio
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from askdesk.errors import Refused, StoreError
from askdesk.state.conversation import Conversation, Delivered, Exchange, OpenConversation
from askdesk.state.cosmos import open_cosmos
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from askdesk.state.store import Conflict, Record
from askdesk.state.user import User
from askdesk.state.webchat import Transcript


@pytest.fixture
async def sqlite_store(tmp_path):
    store = SqliteStore(tmp_path / "state.db")
    yield store
    await store.close()


@pytest.fixture
async def cosmos_store(cosmos):
    async with open_cosmos(cosmos.environment) as store:
        yield store


@pytest.fixture(params=["sqlite", "cosmos"])
def store(request):
    return request.getfixturevalue(f"{request.param}_store")


async def test_a_write_needs_the_etag_that_is_stored(store):
    record = Record("note", "a/b?#'é\\ " * 200, 1, '{"n": 1}')
    first = await store.put(record)
    second = await store.put(replace(record, body='{"n": 2}', etag=first))
    for stale in (None, first):
        with pytest.raises(Conflict):
            await store.put(replace(record, etag=stale))
    assert await store.get("note", record.key) == replace(record, body='{"n": 2}', etag=second)
    await store.delete("note", record.key)
    with pytest.raises(Conflict):
        await store.put(replace(record, etag=second))


async def test_records_are_found_by_kind_user_and_pending_work(store):
    await store.put(Record("note", "1", 1, "{}", users=frozenset({"ada", "ben"})))
    await store.put(Record("note", "2", 1, "{}", users=frozenset({"adam"}), pending=True))
    await store.put(Record("other", "1", 1, "{}", users=frozenset({"ada"}), pending=True))
    for wanted, keys in [({}, {"1", "2"}), ({"user": "ada"}, {"1"}), ({"pending": True}, {"2"})]:
        assert {each.key for each in await store.find("note", **wanted)} == keys


async def test_an_expired_record_is_gone_and_its_key_is_free(store):
    await store.put(Record("note", "1", 1, "{}", expires=1))
    assert await store.get("note", "1") is None and not await store.find("note")
    await store.put(Record("note", "1", 1, "{}"))
    await store.sweep()
    assert await store.get("note", "1")


async def test_a_sweep_erases_what_has_expired_and_nothing_else(store, monkeypatch):
    for key, expires in [("old", time.time() + 60), ("new", time.time() + 7200), ("lasting", None)]:
        await store.put(Record("note", key, 1, "{}", expires=expires))
    in_an_hour = time.time() + 3600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: in_an_hour)
        await store.sweep()
    assert {each.key for each in await store.find("note")} == {"new", "lasting"}


async def test_more_records_than_a_page_are_all_found(store):
    for number in range(120):
        await store.put(Record("note", str(number), 1, "{}"))
    assert len(await store.find("note")) == 120


async def test_a_record_that_outgrows_an_item_loses_its_oldest_turns(store):
    records, long = Records(store), "🙂" * 4000
    conversation = Conversation(
        key="c",
        history=[Exchange(id=str(number), user="ada", question=long, answer=long) for number in range(40)],
        delivered=[Delivered(ids=[], user="ada", question=long, answer=long)] * 30,
    )
    await records.save(conversation)
    await records.save(Transcript(key="c", activities=[f"{long}{number}" for number in range(100)]))
    history = (await records.load(Conversation, "c")).history
    assert 5 < len(history) < 40 and history[-1].id == "39"
    assert (await records.load(Transcript, "c")).activities[-1].endswith("99")


async def test_retention_ends_a_conversation_but_not_its_waiting_questions_or_a_users_preferences(store):
    records = Records(store, retention_days=1e-12)
    said = [Exchange(id="1", user="ada", question="q", answer="a")]
    await records.save(Conversation(key="idle", history=said))
    await records.save(Conversation(key="waiting", inbox=[{"id": "1", "user": "ada", "activity": {}}]))
    await records.save(User(key="ada", preferences=["tea"]))
    assert [each.key for each in await records.find(Conversation) + await records.find(User)] == ["waiting", "ada"]


async def test_an_update_is_judged_on_the_newest_copy_though_another_instance_wrote_it(store):
    here, there = Records(store), Records(store)

    def add(user):
        if len(user.preferences) >= 1:
            raise Refused("full")
        user.preferences.append("tea")

    await here.update(User, "ada", add)
    await there.update(User, "ada", lambda it: it.preferences.clear())
    assert (await here.update(User, "ada", add)).preferences == ["tea"]


async def test_updates_side_by_side_lose_nothing(store):
    records = Records(store)
    await asyncio.gather(
        *(records.update(User, "ada", lambda it, n=n: it.preferences.append(str(n))) for n in range(20))
    )
    assert sorted(map(int, (await records.load(User, "ada")).preferences)) == list(range(20))


async def test_a_turns_edits_are_applied_to_what_others_wrote_meanwhile(store):
    records = Records(store)
    turn = OpenConversation(records, await records.load(Conversation, "c"))
    turn.edit(lambda it: it.seen.append("the turn's"))
    await records.update(Conversation, "c", lambda it: it.seen.append("another's"))
    await turn.save()
    assert (await records.load(Conversation, "c")).seen == ["another's", "the turn's"]


@pytest.mark.parametrize(
    ("version", "body", "message"), [(2, "{}", "from a newer askdesk"), (1, '{"preferences": "secret"}', "is damaged$")]
)
async def test_a_record_that_is_newer_or_damaged_is_refused_and_left_as_it_is(store, version, body, message):
    await store.put(Record("user", "ada", version, body))
    with pytest.raises(StoreError, match=message):
        await Records(store).update(User, "ada", lambda it: it.preferences.clear())
    assert (await store.get("user", "ada")).body == body


async def test_a_file_that_is_newer_or_no_database_is_named(sqlite_store, tmp_path):
    store = sqlite_store
    with closing(sqlite3.connect(tmp_path / "state.db")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match=r"state\.db has format 2, from a newer askdesk"):
        await store.get("note", "1")
    (tmp_path / "state.db").write_text("not a database, whatever its name says")
    with pytest.raises(StoreError, match=r"state\.db: file is not a database"):
        await store.get("note", "1")
