"""What earlier releases stored must still be read. Never change a sample to make a test pass: add one beside it.

`samples/` holds the same records as Cosmos DB items and as a SQLite file, and the file that one of them names.
"""

import json
import shutil
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from azure.cosmos.aio import CosmosClient

from askdesk.brain.notes import Notes
from askdesk.channels.incoming import Incoming
from askdesk.state.blobs import FolderBlobs
from askdesk.state.conversation import Conversation
from askdesk.state.cosmos import open_cosmos
from askdesk.state.records import Records, Stored
from askdesk.state.sqlite import SqliteStore
from tests.office import until

SAMPLES = Path(__file__).with_name("samples")
ITEMS = json.loads((SAMPLES / "cosmos-1.json").read_text(encoding="utf-8"))
KINDS = {each.kind: each for each in Stored.__subclasses__()}
CONFIG = '[bot]\nembeddings = "none"\n[experts.order]\nkind = "function"\ntarget = "tools.py:order"\nconfirm = true\n'
TOOLS = '''
from pathlib import Path

def order(what: str) -> str:
    """Orders something."""
    Path(__file__).with_name("ordered.txt").write_text(what)
    return "Ordered."
'''


@pytest.fixture
def sqlite_samples(tmp_path):
    (tmp_path / ".askdesk").mkdir()
    shutil.copy(SAMPLES / "sqlite-1.db", tmp_path / ".askdesk/state.db")
    return {}


@pytest.fixture
async def cosmos_samples(cosmos):
    async with (
        open_cosmos(cosmos.environment),
        CosmosClient(cosmos.url, "ZHVtbXk=", enable_endpoint_discovery=False) as client,
    ):
        for item in ITEMS:
            await client.get_database_client(cosmos.database).get_container_client("state").create_item(item)
    return cosmos.environment


@pytest.fixture(params=["sqlite", "cosmos"])
def environment(request):
    return request.getfixturevalue(f"{request.param}_samples")


def bodies(kind):
    return [json.loads(item["body"]) for item in ITEMS if item["kind"] == kind]


def written(value):
    return value.model_dump(mode="json", exclude={"key", "etag"}, exclude_defaults=True)


def holds(now, then):
    """Fields may have been added since."""
    if isinstance(then, dict):
        return all(name in now and holds(now[name], value) for name, value in then.items())
    return all(holds(*pair) for pair in zip(now, then, strict=True)) if isinstance(then, list) else now == then


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_record_has_a_sample_of_its_format_that_uses_every_field(kind):
    assert (kind, KINDS[kind].version) in {(item["kind"], item["version"]) for item in ITEMS}
    assert {name for body in bodies(kind) for name in body} >= KINDS[kind].model_fields.keys() - {"key", "etag"}


async def test_every_sample_is_read_with_nothing_lost(environment, tmp_path):
    async with AsyncExitStack() as stack:
        if environment:
            store = await stack.enter_async_context(open_cosmos(environment))
        else:
            stack.push_async_callback((store := SqliteStore(tmp_path / ".askdesk/state.db")).close)
        for item in ITEMS:
            model, records = KINDS[item["kind"]], Records(store)
            value = await records.load(model, item["key"])
            assert written(value) == json.loads(item["body"])
            assert value in await records.find(model, pending=value.pending())
            for user in value.users():
                assert value.key in [each.key for each in await records.about(model, user)]


def test_so_are_the_activities_and_the_pauses_inside_a_conversation():
    activities = [each["activity"] for body in bodies("conversation") for each in body["inbox"]]
    assert [written(Incoming.model_validate(each)) for each in activities] == activities
    assert {name for each in activities for name in each} == Incoming.model_fields.keys()
    (notes,) = [each["notes"] for body in bodies("conversation") for each in body.get("waiting", {}).values()]
    assert holds(Notes.model_validate(notes).model_dump(mode="json"), notes)


async def test_a_stored_file_is_found_by_its_record_and_by_its_owner(tmp_path):
    blobs = FolderBlobs(shutil.copytree(SAMPLES / "files", tmp_path / "files"))
    (upload,) = [each for body in bodies("conversation") for each in Conversation(**body).uploads]
    assert b"Fridays" in await blobs.get(upload.blob)
    await blobs.forget(upload.user)
    assert await blobs.get(upload.blob) is None


async def test_a_bot_that_starts_on_them_carries_out_what_was_confirmed(environment, office):
    (office.folder / "tools.py").write_text(TOOLS)
    office.use(environment)
    office.model.will("The flowers are ordered.")
    await office.open(CONFIG)
    await until(lambda: office.model.requests)
    await office.idle()
    assert (office.folder / "ordered.txt").read_text() == "flowers"
    assert "You get 27 days." in office.model.requests[0].text and "Be brief" in office.model.requests[0].text
