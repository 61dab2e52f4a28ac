"""The store for several instances: one Cosmos DB container, with an item a record."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from azure.core import MatchConditions
from azure.core.exceptions import AzureError, ClientAuthenticationError
from azure.cosmos import PartitionKey
from azure.cosmos.aio import ContainerProxy, CosmosClient
from azure.cosmos.exceptions import (
    CosmosAccessConditionFailedError,
    CosmosResourceExistsError,
    CosmosResourceNotFoundError,
)

from askdesk.errors import ConfigError, StoreError
from askdesk.models import endpoints
from askdesk.state.store import Conflict, Record, Store, Unavailable

_REQUEST_SECONDS = 5
_QUERY_SECONDS = 60
_INDEXING: Any = {"includedPaths": [{"path": "/*"}], "excludedPaths": [{"path": "/body/?"}]}
_DENIED = "check AZURE_COSMOSDB_KEY, or give the bot's identity the role Cosmos DB Built-in Data Contributor"


class CosmosStore(Store):
    def __init__(self, container: ContainerProxy) -> None:
        self._container = container

    async def get(self, kind: str, key: str) -> Record | None:
        async with _request():
            item = await self._read(_item_id(kind, key))
        return _record(item) if item and _current(item) else None

    async def put(self, record: Record) -> str:
        item = _item(record)
        async with _request():
            try:
                written = await (self._replace(item, record.etag) if record.etag else self._create(item))
            except (CosmosAccessConditionFailedError, CosmosResourceNotFoundError):
                raise Conflict from None
        return written

    async def delete(self, kind: str, key: str) -> None:
        item_id = _item_id(kind, key)
        async with _request():
            with suppress(CosmosResourceNotFoundError):
                await self._container.delete_item(item_id, item_id)

    async def find(self, kind: str, *, user: str | None = None, pending: bool = False) -> list[Record]:
        query = "SELECT * FROM c WHERE c.kind = @kind" + (" AND c.pending = true" if pending else "")
        if user is None:
            items = await self._query(query, kind=kind)
        else:
            items = await self._query(f"{query} AND ARRAY_CONTAINS(c.users, @user)", kind=kind, user=user)
        return [_record(item) for item in items if _current(item)]

    async def sweep(self) -> None:
        """Cosmos DB does this by itself, but only in a container whose time to live is turned on."""
        for item in await self._query("SELECT c.id, c._etag FROM c WHERE c.expires <= @now", now=time.time()):
            async with _request():
                with suppress(CosmosAccessConditionFailedError, CosmosResourceNotFoundError):
                    await self._container.delete_item(item["id"], item["id"], **_if_unchanged(item["_etag"]))

    async def close(self) -> None:
        """`open_cosmos` owns the client."""

    async def _read(self, item_id: str) -> dict[str, Any] | None:
        try:
            return await self._container.read_item(item_id, item_id)
        except CosmosResourceNotFoundError:
            return None

    async def _create(self, item: dict[str, Any]) -> str:
        try:
            return str((await self._container.create_item(item, no_response=True)).get_response_headers()["etag"])
        except CosmosResourceExistsError:
            if not (old := await self._read(item["id"])) or _current(old):
                raise Conflict from None
        return await self._replace(item, old["_etag"])  # It has expired, and has yet to be erased.

    async def _replace(self, item: dict[str, Any], etag: str) -> str:
        """Not an upsert, which would bring a deleted item back whatever its etag was."""
        reply = await self._container.replace_item(item["id"], item, no_response=True, **_if_unchanged(etag))
        return str(reply.get_response_headers()["etag"])

    async def _query(self, query: str, **values: object) -> list[dict[str, Any]]:
        parameters: list[dict[str, object]] = [{"name": f"@{name}", "value": value} for name, value in values.items()]
        async with _request(_QUERY_SECONDS):
            return [item async for item in self._container.query_items(query, parameters=parameters)]


@asynccontextmanager
async def open_cosmos(environment: Mapping[str, str]) -> AsyncIterator[CosmosStore]:
    endpoint, key = environment["AZURE_COSMOSDB_ENDPOINT"], environment.get("AZURE_COSMOSDB_KEY")
    database = environment.get("AZURE_COSMOSDB_NAME") or "askdesk"
    name = environment.get("AZURE_COSMOSDB_CONTAINER_NAME") or "state"
    if not endpoint.startswith(("https://", "http://")):
        raise ConfigError("AZURE_COSMOSDB_ENDPOINT: should be the account's URI, https://NAME.documents.azure.com")
    options: dict[str, Any] = {"connection_timeout": _REQUEST_SECONDS, "read_timeout": _REQUEST_SECONDS}
    if urlsplit(endpoint).hostname in ("localhost", "127.0.0.1", "::1"):
        # A local server names an address that it does not serve, and answers 500 for 404 without this header.
        options |= {"enable_endpoint_discovery": False}
        options |= {"headers": {"x-ms-documentdb-query-enablecrosspartition": "true"}}
    async with AsyncExitStack() as stack:
        entra = None if key else await stack.enter_async_context(endpoints.entra_credential())
        client = CosmosClient(endpoint, entra or str(key), **options)
        stack.push_async_callback(client.close)  # Also if it cannot be entered.
        try:
            async with _request(30):
                await client.__aenter__()
                container = await _container(client, database, name, may_create=bool(key))
        except ValueError:
            raise ConfigError("AZURE_COSMOSDB_KEY: is not a key: copy the account's primary key whole") from None
        yield CosmosStore(container)


async def _container(client: CosmosClient, database: str, name: str, *, may_create: bool) -> ContainerProxy:
    container = client.get_database_client(database).get_container_client(name)
    try:
        paths = (await container.read())["partitionKey"]["paths"]
    except CosmosResourceNotFoundError:
        if not may_create:
            raise ConfigError(
                f'AZURE_COSMOSDB_CONTAINER_NAME: no container "{name}" in the database "{database}", '
                "and Entra ID may not create one: create it with the partition key /id"
            ) from None
        with suppress(CosmosResourceExistsError):  # Another instance may be starting too.
            await client.create_database(database)
        with suppress(CosmosResourceExistsError):
            await client.get_database_client(database).create_container(
                name, PartitionKey("/id"), indexing_policy=_INDEXING, default_ttl=-1
            )
        return container
    if paths != ["/id"]:
        raise ConfigError(
            f'AZURE_COSMOSDB_CONTAINER_NAME: "{name}" has the partition key {", ".join(paths)}, and askdesk needs /id: '
            "name a new container"
        )
    return container


@asynccontextmanager
async def _request(seconds: float = _REQUEST_SECONDS) -> AsyncIterator[None]:
    """The SDK's own retries go on for longer than a channel waits, and its messages can quote a record."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except (AzureError, TimeoutError) as error:
        status = getattr(error, "status_code", None) or 0
        if status in (401, 403) or isinstance(error, ClientAuthenticationError):
            raise StoreError(f"Cosmos DB did not let the bot in ({status or 'no token'}): {_DENIED}") from None
        if status in (400, 404, 413):
            raise StoreError(f"Cosmos DB refused a request with {status}") from None
        why = f"answered {status}" if status else f"gave no reply ({type(error).__name__})"
        raise Unavailable(f"Cosmos DB {why}") from None


def _if_unchanged(etag: str) -> dict[str, Any]:
    return {"etag": etag, "match_condition": MatchConditions.IfNotModified}


def _item_id(kind: str, key: str) -> str:
    """A key may hold characters that an id may not, and be longer."""
    return sha256(f"{kind} {key}".encode()).hexdigest()


def _item(record: Record) -> dict[str, Any]:
    item = {"id": _item_id(record.kind, record.key), "kind": record.kind, "key": record.key, "version": record.version}
    item |= {"users": sorted(record.users), "pending": record.pending, "body": record.body}
    if record.expires is not None:
        item |= {"expires": record.expires, "ttl": min(max(math.ceil(record.expires - time.time()), 1), 2**31 - 1)}
    return item


def _record(item: dict[str, Any]) -> Record:
    users, expires = frozenset(item["users"]), item.get("expires")
    return Record(
        item["kind"], item["key"], item["version"], item["body"], item["_etag"], users, item["pending"], expires
    )


def _current(item: dict[str, Any]) -> bool:
    return bool(item.get("expires", math.inf) > time.time())
