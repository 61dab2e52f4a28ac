import pytest

from tests.fakes.api import FakeApi
from tests.fakes.web import FakeSearch, FakeSite, pretend_public
from tests.mediawiki import mediawiki


@pytest.fixture
async def api():
    async with FakeApi() as fake:
        yield fake


@pytest.fixture
async def search():
    async with FakeSearch() as fake:
        yield fake


@pytest.fixture
async def site(monkeypatch):
    pretend_public(monkeypatch)
    async with FakeSite() as fake:
        yield fake


@pytest.fixture(scope="session")
def wiki(tmp_path_factory):
    with mediawiki(tmp_path_factory.mktemp("wiki")) as address:
        yield address
