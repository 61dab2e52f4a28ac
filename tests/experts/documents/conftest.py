from contextlib import AsyncExitStack

import pytest

from tests.experts.documents.desk import Desk
from tests.fakes.azure_search import FakeSearch
from tests.fakes.embeddings import FakeEmbeddings


@pytest.fixture
async def desk(tmp_path):
    async with AsyncExitStack() as stack:
        yield Desk(tmp_path, stack)


@pytest.fixture
async def provider():
    async with FakeEmbeddings() as fake:
        yield fake


@pytest.fixture
async def azure(monkeypatch):
    monkeypatch.setattr("askdesk.search.azure.service.ITEM_WAITS", (0, 0))
    async with FakeSearch() as fake:
        yield fake
