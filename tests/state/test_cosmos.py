"""What is particular to Cosmos DB. test_store.py has what it shares with SQLite."""

import time
from functools import partial

import pytest
from azure.core.credentials import AccessToken
from azure.cosmos import PartitionKey
from azure.cosmos.aio import CosmosClient

from askdesk.channels.queue import watch
from askdesk.errors import ConfigError, StoreError
from askdesk.models import endpoints
from askdesk.state.cosmos import open_cosmos
from askdesk.state.feedback import Remark
from askdesk.state.store import Record, Unavailable
from tests.fakes.cosmos import LOST_REPLY, CosmosGateway
from tests.needs import free_port
from tests.office import until


class Identity:
    async def get_token(self, *scopes, **_):
        return AccessToken("the-token", int(time.time()) + 3600)

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        pass


async def opened(environment):
    async with open_cosmos(environment) as store:
        await store.put(Record("note", str(time.time_ns()), 1, "{}"))


@pytest.fixture
async def secure_cosmos(cosmos_server, certificates, monkeypatch):
    """The SDK sends a token only over TLS."""
    monkeypatch.setattr("askdesk.state.cosmos.CosmosClient", partial(CosmosClient, connection_verify=False))
    async with CosmosGateway(cosmos_server, certificates[1]) as gateway:
        yield gateway


async def test_with_no_key_it_signs_in_with_entra_id_and_creates_nothing(secure_cosmos, monkeypatch):
    cosmos = secure_cosmos
    monkeypatch.setattr(endpoints, "entra_credential", Identity)
    await opened(cosmos.environment)
    cosmos.token = "the-token"
    await opened(cosmos.environment)
    with pytest.raises(ConfigError, match="create it with the partition key /id"):
        await opened(cosmos.environment | {"AZURE_COSMOSDB_CONTAINER_NAME": "other"})
    cosmos.token = "another-token"
    with pytest.raises(StoreError, match="Data Contributor"):
        await opened(cosmos.environment)


async def test_a_mistake_in_the_settings_is_named(cosmos):
    async with CosmosClient(cosmos.url, "ZHVtbXk=", enable_endpoint_discovery=False) as client:
        await (await client.create_database(cosmos.database)).create_container("state", PartitionKey("/user_id"))
    mistakes = {
        "has the partition key /user_id": {},
        "AZURE_COSMOSDB_KEY: is not a key": {"AZURE_COSMOSDB_KEY": "short"},
        "should be the account's URI": {"AZURE_COSMOSDB_ENDPOINT": "account"},
        "gave no reply": {"AZURE_COSMOSDB_ENDPOINT": f"http://127.0.0.1:{free_port()}"},
    }
    for message, wrong in mistakes.items():
        with pytest.raises((ConfigError, Unavailable), match=message):
            await opened(cosmos.environment | wrong)


async def test_an_ordinary_turn_takes_four_requests_at_most(office, cosmos):
    office.use(cosmos.environment)
    await office.open()
    office.model.always = "You get 27 days [1]."
    counts = []
    for _ in range(3):
        cosmos.requests.clear()
        await office.ask("How much leave?")
        counts.append(sum(kind != "instance" and not kind.startswith("query") for _, kind in cosmos.requests))
    assert counts == [4, 3, 3]


async def test_a_turn_does_not_wait_for_its_question_to_be_listed_as_unanswered(office, cosmos):
    office.use(cosmos.environment)
    await office.open(model=None)
    cosmos.fault = lambda _, kind: kind == "feedback" and 500
    await office.send("Are dogs allowed?")
    await office.send("How much leave?")
    await until(lambda: len(office.teams.messages) == 2)
    cosmos.fault = lambda *_: None
    await office.idle()
    assert [each.question for each in await office.server.records.find(Remark)] == ["Are dogs allowed?"]


async def test_while_it_is_down_nothing_is_acknowledged_and_a_turn_in_hand_waits_for_it(office, cosmos):
    office.use(cosmos.environment)
    await office.open()
    down = []

    def answer(_):
        down.append(True)
        return "First."

    office.model.will(answer, "Second.")
    cosmos.fault = lambda *_: down and 500
    await office.send("one")
    await until(lambda: office.teams.messages)
    second = office.activity("two")
    assert (await office.post(second))[0] == 503
    down.clear()
    assert (await office.post(second))[0] == 200
    await office.idle()
    assert office.teams.texts == ["First.", "Second."]
    assert [each.answer for each in (await office.conversations())[0].history] == office.teams.texts


@pytest.mark.parametrize("write", [1, 2])
async def test_a_write_whose_reply_is_lost_neither_loses_nor_doubles_the_turn(office, cosmos, monkeypatch, write):
    monkeypatch.setattr(watch, "_SCAN_SECONDS", 0.2)
    office.use(cosmos.environment)
    await office.open()
    office.model.will("The answer.")
    writes = iter(range(1, 100))
    cosmos.fault = lambda method, kind: (
        method != "GET" and kind == "conversation" and next(writes) == write and LOST_REPLY
    )
    activity = office.activity("one")
    while (await office.post(activity))[0] != 200:
        pass
    await until(lambda: office.teams.messages)
    await office.idle()
    (conversation,) = await office.conversations()
    assert (len(office.teams.messages), len(conversation.history), conversation.inbox) == (1, 1, [])
