"""Opening the store and the place for files that the settings describe."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from askdesk.settings import Settings
from askdesk.state.blobs import Blobs, FolderBlobs
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from askdesk.state.store import Store


@asynccontextmanager
async def open_records(settings: Settings) -> AsyncIterator[Records]:
    store: Store
    async with AsyncExitStack() as stack:
        if settings.environment.get("AZURE_COSMOSDB_ENDPOINT"):
            from askdesk.state.cosmos import open_cosmos

            store = await stack.enter_async_context(open_cosmos(settings.environment))
        else:
            store = SqliteStore(settings.data / "state.db")
        stack.push_async_callback(store.close)
        yield Records(store, retention_days=settings.store.retention_days)


@asynccontextmanager
async def open_blobs(settings: Settings) -> AsyncIterator[Blobs]:
    if any(map(settings.environment.get, ("AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGE_ACCOUNT_URL"))):
        from askdesk.state.azure_blobs import open_azure_blobs

        async with open_azure_blobs(settings.environment) as blobs:
            yield blobs
    else:
        yield FolderBlobs(settings.data / "files")
