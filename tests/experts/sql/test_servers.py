"""What is sent to a server is written anew from the parsed query. It must still mean the same."""

from pathlib import Path

import pytest

from askdesk.errors import ExpertError
from experts.sql.engine.connection import to_cell
from experts.sql.jobs import Visibility
from tests.experts.sql.sources import execute, fill, new_database, open_database

QUERIES = Path(__file__).with_name("queries")


@pytest.mark.parametrize("limits", [Visibility(), Visibility(hide=("customers.salary",))], ids=["whole", "limited"])
@pytest.mark.parametrize("product", ["postgres", "mariadb"])
def test_everyday_queries_give_what_the_server_gives(request, product, limits):
    url = fill(new_database(request.getfixturevalue(product)))
    session = open_database(url, visibility=limits)
    queries = [sql for name in ("standard", product) for sql in (QUERIES / f"{name}.sql").read_text().splitlines()]
    direct = {sql: [list(map(to_cell, row)) for row in execute(url, sql)] for sql in queries}
    assert {sql: session.rows(sql) for sql in queries} == direct


def test_a_change_to_the_tables_changes_the_stamp(server_url):
    connection = open_database(server_url).connection
    before = connection.stamp()
    execute(server_url, "ALTER TABLE orders ADD note TEXT")
    assert connection.stamp() != before


def test_a_dropped_connection_is_made_again(postgres):
    url = fill(new_database(postgres))
    session, name = open_database(url), url.rpartition("/")[2]
    assert session.value("SELECT COUNT(*) FROM orders") == 3
    execute(postgres, f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{name}'")
    assert session.value("SELECT COUNT(*) FROM orders") == 3
    execute(postgres, f"DROP DATABASE {name} WITH (FORCE)")
    with pytest.raises(ExpertError, match=r"^the database cannot be reached$"):
        session.value("SELECT COUNT(*) FROM orders")
