import time

import pytest

from askdesk.errors import ConfigError, StoreError
from askdesk.settings import Settings
from askdesk.state.blobs import FolderBlobs
from askdesk.state.opening import open_blobs


@pytest.fixture(params=["folder", "azurite"])
def settings(request, tmp_path):
    environment = request.getfixturevalue("azurite") if request.param == "azurite" else {}
    return Settings().model_copy(update={"data": tmp_path, "environment": environment})


@pytest.fixture
async def blobs(settings):
    async with open_blobs(settings) as blobs:
        yield blobs


async def test_a_file_lasts_until_it_expires_or_its_owner_is_forgotten(blobs):
    later = time.time() + 3600
    kept, expired, forgotten = [
        await blobs.put(b"content", user=user, expires=expires)
        for user, expires in [("ada", later), ("ada", 1), ("ben", later)]
    ]
    await blobs.forget("ben")
    assert [await blobs.get(name) for name in (kept, expired, forgotten)] == [b"content", None, None]
    await blobs.sweep()
    assert await blobs._list() == [kept]
    for _ in range(2):
        await blobs.delete(kept)
    assert await blobs.get(kept) is None


async def test_a_mistake_in_the_storage_account_is_named_without_its_key(azurite):
    name = "AZURE_STORAGE_CONNECTION_STRING"
    mistakes = {
        "is not a connection string": {name: "secret"},
        "did not let the bot in": {name: azurite[name].replace("AccountKey=", "AccountKey=c2VjcmV0")},
        "should be https": {"AZURE_STORAGE_ACCOUNT_URL": "account"},
    }
    for message, environment in mistakes.items():
        with pytest.raises((ConfigError, StoreError), match=message) as raised:
            async with open_blobs(Settings().model_copy(update={"environment": environment})):
                pass
        assert "secret" not in str(raised.value) and "c2VjcmV0" not in str(raised.value)


async def test_a_name_that_it_did_not_give_reaches_no_file(tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "state.db").write_text("private")
    blobs = FolderBlobs(tmp_path / "files")
    await blobs.delete("../state.db")
    assert await blobs.get("../state.db") is None and (tmp_path / "state.db").exists()
