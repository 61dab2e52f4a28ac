from functools import partial

import pytest

from tests.experts.sql import servers
from tests.experts.sql.sources import fill, new_database, open_database, open_files, write_files


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def mariadb():
    with servers.mariadb() as url:
        yield url


@pytest.fixture(scope="session", params=["sqlite", "postgres", "mariadb", "files"])
def open_company(request, tmp_path_factory):
    """Opens the company's data, under the given limits. Tests must leave the data as it is."""
    folder = tmp_path_factory.mktemp("company")
    if request.param == "files":
        return partial(open_files, *write_files(folder))
    if request.param == "sqlite":
        return partial(open_database, fill(f"sqlite:///{folder / 'company.db'}"))
    return partial(open_database, fill(new_database(request.getfixturevalue(request.param))))


@pytest.fixture(scope="session")
def company(open_company):
    return open_company()


@pytest.fixture(params=["postgres", "mariadb"])
def server_url(request):
    """The company on a server, in a database of this test's own."""
    return fill(new_database(request.getfixturevalue(request.param)))


@pytest.fixture
def sqlite_url(tmp_path):
    return fill(f"sqlite:///{tmp_path / 'company.db'}")
