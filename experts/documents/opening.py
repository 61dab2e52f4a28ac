"""Opening the back end that an expert's settings name. This is where the heavy imports begin."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module

from askdesk.expert import Workplace
from askdesk.models.embeddings import Embedder, EmbeddingChoice, open_embedder
from askdesk.search.catalog import FORMAT
from askdesk.search.collection import Collection
from askdesk.search.local import LocalCollection
from askdesk.search.reading.pool import ReadLimits
from askdesk.search.shelf import Shelf
from experts.documents.settings import DocumentsSettings


@asynccontextmanager
async def open_collection(
    name: str, settings: DocumentsSettings, shelf: Shelf, workplace: Workplace
) -> AsyncIterator[tuple[Collection, Embedder | None]]:
    environment = workplace.settings.environment
    home = workplace.cache / f"v{FORMAT}"
    limits = ReadLimits(settings.file_megabytes, settings.read_seconds, settings.read_megabytes)
    async with AsyncExitStack() as stack:
        embedder = None
        if settings.embeddings != "none" and settings.path:
            choice = EmbeddingChoice(
                settings.embeddings, settings.embeddings_path, settings.embeddings_url, environment
            )
            embedder = await stack.enter_async_context(open_embedder(choice))
        collection: Collection
        if settings.indexes:
            await asyncio.to_thread(import_module, "askdesk.search.azure.collection")
            from askdesk.search.azure.collection import AzureCollection
            from askdesk.search.azure.service import Service

            where = f"{workplace.settings.origin}: experts.{name}"
            service = await stack.enter_async_context(Service(settings.azure, environment, where))
            collection = AzureCollection(service, settings.indexes, shelf, home, limits, embedder)
        else:
            collection = LocalCollection(shelf, home, limits, embedder)
        stack.push_async_callback(collection.close)
        yield collection, embedder
