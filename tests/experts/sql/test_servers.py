"""What is sent to a server is written anew from the parsed query. It must still mean the same."""

from pathlib import Path

import pytest

from askdesk.errors import ConfigError, ExpertError
from experts.sql.engine.connection import to_cell
from experts.sql.jobs import Misleading, Visibility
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


def test_a_number_that_is_none_and_an_endless_date_do_not_hide_a_running_total(postgres):
    url = fill(new_database(postgres))
    execute(
        url,
        "CREATE DOMAIN amount AS INT",
        "ALTER TABLE reports ALTER alpha TYPE amount, ADD share NUMERIC DEFAULT 1, ADD until DATE DEFAULT 'infinity'",
        "UPDATE reports SET share = 'NaN', until = dated WHERE state = 'TX'",
    )
    session = open_database(url)
    assert (session.column("reports.share").high, session.catalog.problems) == (1, ())
    with pytest.raises(Misleading, match="running total"):
        session.rows("SELECT SUM(alpha) FROM reports")


def test_a_table_that_cannot_be_profiled_is_named(postgres):
    url = fill(new_database(postgres))
    execute(url, "CREATE VIEW shares AS SELECT 1 / (id - id) AS share FROM orders")
    [problem] = open_database(url).catalog.problems
    assert problem.startswith("shares was not profiled") and "division by zero" in problem


def test_an_interval_keeps_its_years_and_months(postgres):
    session = open_database(fill(new_database(postgres)))
    assert session.value("SELECT AGE(placed, DATE '1983-11-02') FROM orders WHERE id = 1") == "40 years 2 mons 3 days"


def test_bits_times_and_years_of_mysql_read_as_the_server_shows_them(mariadb):
    url = new_database(mariadb)
    execute(
        url,
        "CREATE TABLE shifts (paid BIT(1), overtime TIME, season YEAR)",
        "INSERT INTO shifts VALUES (1, '-01:30:00', 2023), (0, '26:00:05', 2024)",
    )
    session = open_database(url)
    assert session.rows("SELECT paid, overtime FROM shifts") == [[1, "-01:30:00"], [0, "26:00:05"]]
    assert session.column("shifts.season").high == 2024


def test_a_table_that_is_granted_only_in_part_does_not_hide_the_rest(mariadb):
    url = fill(new_database(mariadb))
    reader = url.rpartition("/")[2][:16]
    execute(
        url,
        f"CREATE USER {reader}@'127.0.0.1'",
        f"GRANT SELECT ON products TO {reader}@'127.0.0.1'",
        f"GRANT SELECT (id) ON customers TO {reader}@'127.0.0.1'",
    )
    assert [table.name for table in open_database(url.replace("root@", f"{reader}@")).catalog.tables] == ["products"]


@pytest.mark.parametrize(
    ("written", "error", "message"),
    [
        ("mysql+pymysql://{}/mysql?sslmode=require", ExpertError, r"cannot use the url's options \(sslmode\)"),
        ("mysql+pymysql://{}/mysql?ssl_ca=absent.pem", ExpertError, r"\(ssl_ca\): .*No such file"),
        ("mysql+pymysql://{}", ConfigError, "names no database"),
        ("mysql+aiomysql://{}/mysql", ConfigError, r'asynchronous driver .* leave out "\+aiomysql"'),
        ("mysql+cymysql://{}/mysql", ConfigError, r'needs the driver cymysql: install it, or leave out "\+cymysql"'),
    ],
)
def test_an_address_that_the_driver_cannot_use_is_explained(mariadb, written, error, message):
    with pytest.raises(error, match=message):
        open_database(written.format(f"root@{mariadb.host}:{mariadb.port}"))
