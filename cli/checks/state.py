"""The store and the place for files: each is written to, read back and tidied."""

import secrets
import time
from dataclasses import replace

from askdesk.errors import StoreError
from askdesk.settings import Settings
from askdesk.state.opening import open_blobs, open_records
from askdesk.state.store import Conflict, Record, Store
from cli.checks.finding import Finding

_KIND = "doctor"
_KEPT_SECONDS = 600
"""Should the check be cut off, what it wrote expires by itself."""


async def store(settings: Settings) -> Finding:
    cosmos = settings.environment.get("AZURE_COSMOSDB_ENDPOINT")
    try:
        async with open_records(settings) as records:
            sound = await _swaps(records.store)
    except StoreError as error:
        reach = "" if ": " in str(error) else "check AZURE_COSMOSDB_ENDPOINT, and the account's firewall"
        return Finding("fail", str(error), reach if cosmos else f"make {settings.data} a folder that can be written")
    if not sound:
        return Finding("fail", "a record was not read back as it was written", "set the consistency level to Strong")
    where = "Cosmos DB" if cosmos else f"SQLite, in {settings.data},"
    return Finding("ok", f"{where} keeps a record, and refuses a stale write")


async def _swaps(store: Store) -> bool:
    key = secrets.token_hex(8)
    record = Record(_KIND, key, 1, "1", users=frozenset([key]), expires=time.time() + _KEPT_SECONDS)
    first = replace(record, etag=await store.put(record))
    try:
        await store.put(replace(first, body="2"))
        await store.put(first)
    except Conflict:
        found = [await store.get(_KIND, key), *await store.find(_KIND, user=key)]
        return [each and each.body for each in found] == ["2", "2"]
    finally:
        await store.delete(_KIND, key)
    return False


async def files(settings: Settings) -> Finding:
    environment = settings.environment
    azure = environment.get("AZURE_STORAGE_CONNECTION_STRING") or environment.get("AZURE_STORAGE_ACCOUNT_URL")
    try:
        async with open_blobs(settings) as blobs:
            name = await blobs.put(b"doctor", user=_KIND, expires=time.time() + _KEPT_SECONDS)
            content = await blobs.get(name)
            await blobs.delete(name)
    except StoreError as error:
        reach = "" if ": " in str(error) else "check the storage account's address, and its firewall"
        return Finding("fail", str(error), reach if azure else f"make {settings.data} a folder that can be written")
    if content != b"doctor":
        return Finding("fail", "a file was not read back as it was written", "check what else deletes or changes them")
    if not azure and environment.get("AZURE_COSMOSDB_ENDPOINT"):
        text = "they are kept on this machine, where a second instance would not find them"
        return Finding("warn", text, "set AZURE_STORAGE_ACCOUNT_URL")
    return Finding("ok", f"{'Blob Storage' if azure else settings.data / 'files'} keeps a file")
