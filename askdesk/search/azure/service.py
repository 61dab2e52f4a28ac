"""Talking to Azure AI Search: signing in, retrying, and failures that are fit to show."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from http import HTTPStatus
from json import JSONDecodeError
from typing import Any

from azure.core.credentials import AzureKeyCredential
from azure.core.credentials_async import AsyncTokenCredential
from azure.core.exceptions import AzureError, ClientAuthenticationError, HttpResponseError, ResourceNotFoundError
from azure.search.documents.aio import SearchClient
from azure.search.documents.indexes.aio import SearchIndexClient
from azure.search.documents.indexes.models import SearchIndex
from azure.search.documents.models import IndexAction, IndexDocumentsBatch

from askdesk.errors import ConfigError, ExpertError
from askdesk.markdown import clip
from askdesk.models.endpoints import entra_credential
from askdesk.search.azure.settings import AzureSettings

_log = logging.getLogger(__name__)

Record = dict[str, Any]
"""One of the service's documents. To us it is a chunk."""

ITEM_WAITS: Sequence[float] = (1, 2, 4, 8)
_PASSING = (409, 422, 429, 503)
# The SDK retries a POST that got a 429 only if told to. Each of ours can safely be repeated.
_METHODS = ["GET", "PUT", "POST"]
_ASKING: Mapping[str, Any] = {"retry_total": 2, "retry_on_methods": _METHODS, "read_timeout": 10}
_WRITING: Mapping[str, Any] = {"retry_total": 8, "retry_status": 8, "retry_on_methods": _METHODS, "read_timeout": 120}
_STORAGE_TOKEN = re.compile(r"(?:\?[^\s\"'<>)\]?]*(?:\b|%26|%3F)|&(?:amp;)?)sig(?:=|%3D)[^\s\"'<>)\]]*", re.IGNORECASE)


def without_tokens(text: str) -> str:
    """Drop Azure Storage's signatures, in addresses and connection strings: with one, anyone reads the container."""
    return _STORAGE_TOKEN.sub("", text)


class Service:
    def __init__(self, indexes: SearchIndexClient, searchers: Mapping[str, SearchClient], key: str) -> None:
        self._indexes, self._searchers, self._key = indexes, searchers, key

    async def definition(self, index: str) -> SearchIndex | None:
        with self._explained(index):
            try:
                return await self._indexes.get_index(index, **_WRITING)
            except ResourceNotFoundError:
                return None

    async def define(self, definition: SearchIndex) -> None:
        with self._explained(definition.name):
            await self._indexes.create_or_update_index(definition, **_WRITING)

    async def search(
        self, index: str, text: str, ranking: Mapping[str, Any] | None = None, **options: Any
    ) -> list[Record]:
        """`ranking` holds the semantic ranker's options. They are dropped if its free plan is used up."""

        async def ask(**all_options: Any) -> list[Record]:
            return [record async for record in await self._searchers[index].search(text, **all_options, **_ASKING)]

        with self._explained(index):
            try:
                return await ask(**options, **ranking or {})
            except HttpResponseError as error:
                if not ranking or error.status_code != HTTPStatus.PAYMENT_REQUIRED:
                    raise
            _log.warning('Searching "%s" without the semantic ranker, whose free plan is used up for this month', index)
            return await ask(**options)

    async def count_by(self, index: str, field: str) -> dict[str, int]:
        """How many records have each value of a field."""
        with self._explained(index):
            # Counts are exact only when more values are asked for than there are.
            pages = await self._searchers[index].search("*", facets=[f"{field},count:1000000"], top=0, **_WRITING)
            return {each["value"]: each["count"] for each in (await pages.get_facets() or {}).get(field, ())}

    async def write(self, index: str, action: str, records: Mapping[str, Record]) -> dict[str, str]:
        """Upload or delete records, given by their keys. Gives the reason for each one that failed for good."""
        waiting, failed = list(records), dict[str, str]()
        for wait in (0, *ITEM_WAITS):
            if not waiting:
                break
            await asyncio.sleep(wait)
            batch = await asyncio.to_thread(_batch, action, [records[key] for key in waiting])
            with self._explained(index):
                results = await self._searchers[index].index_documents(batch, **_WRITING)
            failed |= dict.fromkeys(waiting, "the reply left it out")
            # The SDK does not raise on a 207, where some items failed.
            for each in results:
                if each.succeeded:
                    del failed[each.key]
                else:
                    failed[each.key] = f"{each.status_code}: {self._shown(each.error_message or '')}"
            waiting = [each.key for each in results if not each.succeeded and each.status_code in _PASSING]
        return failed

    @contextmanager
    def _explained(self, index: str) -> Iterator[None]:
        try:
            yield
        except (AzureError, TimeoutError, JSONDecodeError) as error:
            raise ExpertError(f'Azure AI Search, index "{index}": {self._cause(error)}') from None

    def _cause(self, error: Exception) -> str:
        status = error.status_code if isinstance(error, HttpResponseError) else None
        if status in (401, 403) or isinstance(error, ClientAuthenticationError):
            return "access was refused: check AZURE_SEARCH_KEY (filling needs an admin key), or the identity's roles"
        if status == 404:
            return "there is no such index: check its name, or run askdesk index where the documents are"
        if isinstance(error, HttpResponseError) and status and status >= 400:
            return f"HTTP {status}: {self._shown(error.error.message or '' if error.error else error.reason or '')}"
        return f"the service gave no usable answer ({type(error).__name__}): check AZURE_SEARCH_ENDPOINT"

    def _shown(self, message: str) -> str:
        message = message.replace(self._key, "…") if self._key else message
        return clip(" ".join(without_tokens(message).split()), 300)


def _batch(action: str, records: Sequence[Record]) -> IndexDocumentsBatch:
    return IndexDocumentsBatch(actions=[IndexAction({"@search.action": action, **record}) for record in records])


@asynccontextmanager
async def open_service(
    settings: AzureSettings, indexes: Sequence[str], environment: Mapping[str, str], where: str
) -> AsyncIterator[Service]:
    endpoint = settings.endpoint or environment.get("AZURE_SEARCH_ENDPOINT", "")
    if not endpoint.startswith(("https://", "http://")):
        raise ConfigError(f"{where}.indexes: set AZURE_SEARCH_ENDPOINT to https://NAME.search.windows.net")
    key = settings.key.get_secret_value() if settings.key else environment.get("AZURE_SEARCH_KEY", "")
    async with AsyncExitStack() as stack:
        credential: AzureKeyCredential | AsyncTokenCredential = (
            AzureKeyCredential(key) if key else await stack.enter_async_context(entra_credential())
        )
        client = SearchIndexClient(endpoint.rstrip("/"), credential, connection_timeout=10)
        searchers = {
            name: SearchClient(endpoint.rstrip("/"), name, credential, connection_timeout=10) for name in indexes
        }
        await stack.enter_async_context(client)
        for each in searchers.values():
            await stack.enter_async_context(each)
        yield Service(client, searchers, key)
