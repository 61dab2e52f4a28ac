"""Opening the back end that an expert's settings name. This is where the heavy imports begin."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from askdesk.errors import ConfigError
from askdesk.expert import Workplace
from askdesk.models.embeddings import Embedder, EmbeddingChoice, open_embedder
from askdesk.search.catalog import FORMAT
from askdesk.search.collection import Collection
from askdesk.search.ingest import Intake
from askdesk.search.local import LocalCollection
from askdesk.search.reading.pool import ReadLimits
from askdesk.search.shelf import Shelf
from experts.documents.settings import INDEX_ROLE, DocumentsSettings

_ATTACHED_CHUNKS = 200
"""The asker waits while a dropped file is embedded, which for more than this takes too long."""


@asynccontextmanager
async def open_collection(
    name: str, settings: DocumentsSettings, shelf: Shelf, workplace: Workplace
) -> AsyncIterator[tuple[Collection, Embedder | None]]:
    environment = workplace.settings.environment
    limits = ReadLimits(settings.file_megabytes, settings.read_seconds, settings.read_megabytes)
    async with AsyncExitStack() as stack:
        embedder = None
        if settings.embeddings != "none":
            choice = EmbeddingChoice(
                settings.embeddings, settings.embeddings_path, settings.embeddings_url, environment
            )
            embedder = await stack.enter_async_context(open_embedder(choice))
        most_embedded = _ATTACHED_CHUNKS if workplace.attached else math.inf
        intake = Intake(shelf, workplace.cache / f"v{FORMAT}", limits, embedder, most_embedded)
        collection: Collection
        if settings.indexes:
            await asyncio.to_thread(import_module, "askdesk.search.azure.collection")
            from askdesk.search.azure.collection import AzureCollection
            from askdesk.search.azure.service import open_service

            where = f"{workplace.settings.origin}: experts.{name}"
            _refuse_a_rival(name, settings, workplace, where)
            service = await stack.enter_async_context(
                open_service(settings.azure, settings.indexes, environment, where)
            )
            fills = environment.get(INDEX_ROLE) != "read"
            collection = AzureCollection(service, settings.indexes, settings.azure, intake, where, fills=fills)
        else:
            collection = LocalCollection(intake)
        stack.push_async_callback(collection.close)
        yield collection, embedder


def _refuse_a_rival(name: str, settings: DocumentsSettings, workplace: Workplace, where: str) -> None:
    """Two folders that mirror into one index would each delete the other's files from it."""
    filled = settings.indexes[0]
    for other, table in workplace.settings.experts.items():
        if settings.path and other != name and "path" in table and list(table.get("indexes", ()))[:1] == [filled]:
            raise ConfigError(f'{where}.indexes: {other} fills "{filled}" too: give each folder an index of its own')
