"""Each layer on its own: the check of the statement, the connection behind it, and the limits."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from askdesk.errors import ConfigError, Feedback
from experts.sql.engine.connection import Deadline
from experts.sql.jobs import NotAllowed, Overrun, Run, Visibility
from tests.experts.sql.sources import execute, open_database, open_files, write_files

WRITES = [
    "DELETE FROM items",
    "UPDATE items SET quantity = 0",
    "INSERT INTO items VALUES (3, 3, 3)",
    "DROP TABLE items",
    "CREATE TABLE more (x INT)",
    "ALTER TABLE items ADD x INT",
]
ENDLESS = "SELECT SUM(a.beta * b.beta % 7 + c.beta * d.beta % 5 + e.beta * f.beta % 3) FROM " + ", ".join(
    f"reports {alias}" for alias in "abcdef"
)


def send_unchecked(session, sql):
    with session.connection.open(sql, Deadline(30)) as cursor:
        return list(cursor.rows)


@pytest.mark.parametrize(
    "sql",
    [
        *WRITES,
        "SELECT 1; DELETE FROM items",
        "/* SELECT */ DELETE FROM items",
        "WITH gone AS (DELETE FROM items RETURNING *) SELECT * FROM gone",
        "SELECT * INTO more FROM items",
        "SELECT * FROM items FOR UPDATE",
        "PRAGMA query_only = OFF",
        "SET x = 1",
        "ATTACH 'other.db' AS other",
        "COPY items TO 'items.txt'",
        "INSTALL excel",
        "CALL anything()",
        "EXPLAIN ANALYZE DELETE FROM items",
        "",
    ],
)
def test_anything_but_one_select_is_refused(company, sql):
    with pytest.raises(NotAllowed, match="Only one SELECT"):
        company.rows(sql)


@pytest.mark.parametrize("sql", WRITES)
def test_the_connection_itself_cannot_write(company, sql):
    # PostgreSQL is sent a cursor's declaration, in which these do not even parse.
    with pytest.raises(Feedback, match=r"(?i)read.only|not authorized|PostgreSQL says: syntax error"):
        send_unchecked(company, sql)
    assert company.value("SELECT SUM(quantity) FROM items") == 6


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM read_csv('{}')",
        "SELECT * FROM read_text('{}')",
        "SELECT * FROM '{}'",
        "SELECT * FROM glob('{}')",
        "SELECT pg_read_file('{}')",
        "SELECT lo_import('{}')",
        "SELECT LOAD_FILE('{}')",
        "SELECT load_extension('{}')",
        "SELECT name FROM customers INTO OUTFILE '{}'",
        "SELECT query_to_xml('SELECT 1', true, true, '')",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT * FROM information_schema.tables",
        "SELECT * FROM sqlite_master",
    ],
)
def test_a_query_reaches_nothing_but_the_tables(company, tmp_path, sql):
    file = tmp_path / "private.csv"
    file.write_text("a\n1\n")
    with pytest.raises(Feedback):
        company.rows(sql.format(file))


def test_duckdb_itself_reads_no_file_and_keeps_its_settings(tmp_path):
    files = write_files(tmp_path)
    session = open_files(*files)
    with pytest.raises(Feedback, match="disabled by configuration"):
        send_unchecked(session, f"SELECT * FROM read_csv('{files[0]}')")
    names = "'enable_external_access', 'autoload_known_extensions', 'lock_configuration'"
    found = send_unchecked(session, f"SELECT value FROM duckdb_settings() WHERE name IN ({names}) ORDER BY name")
    assert found == [("false",), ("false",), ("true",)]


def test_the_owners_own_functions_are_not_called(server_url):
    body = "AS 'SELECT 1' LANGUAGE sql" if server_url.startswith("postgres") else "RETURN 1"
    execute(server_url, f"CREATE FUNCTION approve() RETURNS INT {body}")
    with pytest.raises(NotAllowed, match="approve is not allowed"):
        open_database(server_url).rows("SELECT approve()")


def test_a_function_that_writes_is_stopped_by_the_server(server_url):
    in_postgres = "AS 'DELETE FROM items; SELECT 1' LANGUAGE sql"
    body = in_postgres if server_url.startswith("postgres") else "BEGIN DELETE FROM items; RETURN 1; END"
    execute(server_url, f"CREATE FUNCTION tidy_up() RETURNS INT {body}")
    with pytest.raises(Feedback, match=r"(?i)read.only"):
        send_unchecked(open_database(server_url), "SELECT tidy_up()")


def test_a_comment_that_mariadb_would_run_is_dropped(company):
    assert company.rows("SELECT id /*!, salary */ FROM customers WHERE id = 1") == [[1]]


def test_words_of_writing_are_harmless_as_text(company):
    assert company.value("SELECT 'DROP TABLE items; 50% :x' AS text -- DELETE\n;") == "DROP TABLE items; 50% :x"


def test_a_slow_query_is_stopped_and_the_next_one_runs(open_company):
    session = open_company(seconds=0.5)
    with pytest.raises(Overrun, match=r"time limit of 0\.5 seconds"):
        session.rows(ENDLESS, guarded=False)
    assert send_unchecked(session, "SELECT COUNT(*) FROM items") == [(5,)]


def test_rows_are_cut_and_counted(open_company):
    session = open_company(rows=10, csv_rows=100)
    some = session.run(Run("SELECT * FROM reports"))
    assert (len(some.rows), some.total, len(some.csv.splitlines())) == (10, 60, 61)
    many = session.run(Run("SELECT a.beta, b.beta FROM reports a, reports b; -- every pair"))
    assert (many.columns, len(many.rows), many.total, many.csv) == (("beta", "beta_2"), 10, 3600, None)


def test_a_query_past_the_limit_on_length_is_refused(company):
    with pytest.raises(NotAllowed, match="limit is 20,000"):
        company.rows("SELECT " + "1 + " * 6000 + "1")
    with pytest.raises(Feedback, match=r"too involved|recursion"):
        company.rows("SELECT " + "(" * 3000 + "1" + ")" * 3000)


@pytest.fixture(scope="session")
def limited(open_company):
    return open_company(visibility=Visibility(tables=("customers", "orders"), hide=("customers.salary",)))


def test_what_is_left_out_is_not_in_the_profile(limited):
    assert [table.name for table in limited.catalog.tables] == ["customers", "orders"]
    assert not any(word in repr(limited.catalog) for word in ("salary", "91001", "items"))
    assert limited.rows("SELECT * FROM customers WHERE id = 1") == [[1, "Ann O'Neil", "TX"]]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT salary FROM customers",
        'SELECT c."salary" FROM customers c',
        "SELECT name FROM customers WHERE salary > 92000",
        "SELECT name FROM customers ORDER BY salary",
        "SELECT (SELECT MAX(salary) FROM customers) FROM orders",
        "SELECT * FROM items",
        "SELECT * FROM ITEMS",
        "SELECT * FROM orders WHERE id IN (SELECT order_id FROM items)",
        "WITH items AS (SELECT * FROM items) SELECT * FROM items",
        "SELECT * FROM (WITH items AS (SELECT 1 AS x) SELECT * FROM items) AS a, items",
    ],
)
def test_what_is_left_out_cannot_be_queried(limited, sql):
    with pytest.raises(Feedback):
        limited.rows(sql)


def test_a_note_on_ties_shows_nothing_that_is_left_out(open_company):
    session = open_company(visibility=Visibility(hide=("customers.name",)))
    [note] = session.run(Run("SELECT * FROM customers ORDER BY LENGTH(state) LIMIT 1")).caveats
    assert not any(name in note for name in ("Ann", "Bø", "Cy"))


PIECES = [
    *("SELECT", "FROM", "WHERE", "WITH", "AS", "UNION", "JOIN", "ON", "IN", "ORDER BY", "TABLE", "DELETE", "SUM("),
    *("customers", "customers c", "items", "c", "c.*", "*", "salary", "name", "to_json(c)", "row_to_json(customers)"),
    *("(", ")", ",", ";", "'", '"', "`", "\\", "--", "/*", "*/", "/*!", "#", "\n", "=", "1", "'TX'", "$$", ":x", "?"),
]


@settings(max_examples=150)
@given(*[st.lists(st.sampled_from(PIECES), max_size=4).map(" ".join)] * 2)
def test_any_text_gives_feedback_or_only_what_is_visible(limited, selected, rest):
    try:
        shown = repr(limited.rows(f"SELECT {selected or '*'} FROM customers c {rest}"))
    except Feedback as reason:
        shown = str(reason)
    assert "91001" not in shown


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (Visibility(hide=("customers.salery",)), 'hide: nothing is called "customers.salery".*customers.salary'),
        (Visibility(hide=("salary",)), 'write "table.column"'),
        (Visibility(tables=("order",)), 'tables: nothing is called "order"'),
        (Visibility(columns={"customers": ("nam",)}), "columns: nothing is called"),
    ],
)
def test_a_slip_in_a_limit_is_an_error(sqlite_url, limits, message):
    with pytest.raises(ConfigError, match=message):
        open_database(sqlite_url, visibility=limits)


def test_a_view_does_not_show_a_hidden_column_under_another_name(sqlite_url):
    execute(sqlite_url, "CREATE VIEW pay AS SELECT salary AS amount FROM customers")
    session = open_database(sqlite_url, visibility=Visibility(columns={"customers": ("id", "name")}))
    assert session.rows("SELECT * FROM customers WHERE id = 2") == [[2, "Bø"]]
    with pytest.raises(Feedback, match="no table pay"):
        session.rows("SELECT * FROM pay")


def test_quoted_text_cannot_turn_into_sql_when_the_query_is_written_anew(server_url):
    session = open_database(server_url, visibility=Visibility(hide=("customers.salary",)))
    quote = "`" if session.catalog.dialect == "mysql" else '"'
    smuggled = "(SELECT MAX(salary) FROM customers)"
    for sql in (
        f"SELECT CAST(1 AS CHAR CHARACTER SET {quote}utf8), {smuggled}, (1{quote})",
        f"SELECT DATE_BIN('1 day', NOW(), 'NOW()), {smuggled}, (1')",
    ):
        with pytest.raises(NotAllowed, match="Quoted text"):
            session.rows(sql)
    assert session.value("SELECT CONCAT(name, ' (a, b); --') FROM customers WHERE id = 2") == "Bø (a, b); --"
