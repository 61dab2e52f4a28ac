"""Opening the store that the settings describe."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from askdesk.settings import Settings
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore


@asynccontextmanager
async def open_records(settings: Settings) -> AsyncIterator[Records]:
    store = SqliteStore(settings.data / "state.db")
    try:
        yield Records(store)
    finally:
        await store.close()
