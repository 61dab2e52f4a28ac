"""What is learnt about a source, and what the model is told of it."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta
from itertools import accumulate
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experts.sql.briefing import Briefer
from experts.sql.catalog import Column, Join, RunningTotal
from experts.sql.engine import profiling
from experts.sql.engine.running_totals import find_running_totals
from experts.sql.engine.session import Session
from experts.sql.engine.statistics import describe_values
from experts.sql.jobs import Profile, Source, Visibility
from tests.experts.sql.sources import execute, fill, new_database, open_database


def briefing(session, question="", budget=12_000):
    return Briefer(session.catalog, budget).write(question, "", [])


def totals(**columns):
    described = [describe_values(Column(n, "", "other"), v, whole=True, most=100) for n, v in columns.items()]
    return find_running_totals(described, list(zip(*columns.values(), strict=True)))[0]


def days(count):
    return [str(date(2020, 1, 1) + timedelta(day)) for day in range(count)]


def months(count):
    return [f"{2015 + month // 12}-{month % 12 + 1:02}-01" for month in range(count)]


def test_types_ranges_categories_joins_and_running_totals_are_known(company):
    assert company.catalog.table("orders").rows == 3
    assert (company.column("orders.placed").kind, company.column("orders.placed").low) == ("date", "2024-01-05")
    assert (company.column("orders.total").low, company.column("orders.total").high) == (107, 200)
    assert set(company.column("reports.state").values) == {"TX", "CA", "OR"}
    assert company.column("reports.alpha").running == RunningTotal(("dated",), ("state",), "beta")
    assert [each.name for table in company.catalog.tables for each in table.columns if each.running] == ["alpha"]
    assert "on customer_id = customers.id" in briefing(company)
    assert "RUNNING TOTAL per state over dated; for a period, SUM(beta)" in briefing(company)


def test_comments_reach_the_briefing(server_url):
    if server_url.startswith("postgres"):
        execute(server_url, "COMMENT ON TABLE orders IS 'Web only'", "COMMENT ON COLUMN orders.total IS 'Net of VAT'")
    else:
        execute(server_url, "ALTER TABLE orders COMMENT 'Web only', MODIFY total DECIMAL(8, 2) COMMENT 'Net of VAT'")
    text = briefing(open_database(server_url))
    assert "(3 rows; key id): Web only" in text
    assert "Net of VAT; 107 to 200" in text


def test_postgres_schemas_and_names_that_need_quotes(postgres):
    url = fill(new_database(postgres))
    execute(url, "CREATE SCHEMA hr", 'CREATE TABLE hr."Staff" ("FullName" TEXT, "order" INT, tags TEXT[], doc JSONB)')
    execute(url, """INSERT INTO hr."Staff" VALUES ('Ann', 1, '{a,b}', '{"k": 1}')""")
    assert not open_database(url).catalog.table("hr.Staff")
    session = open_database(url, visibility=Visibility(tables=("hr.*", "orders")))
    assert all(name in briefing(session) for name in ('hr."Staff"', '"FullName"', '"order"'))
    assert session.rows('SELECT "FullName", tags, doc FROM hr."Staff"') == [["Ann", "a, b", '{"k": 1}']]


def test_a_table_that_the_account_may_not_read_is_not_offered(postgres):
    url = fill(new_database(postgres))
    execute(url, "CREATE ROLE clerk LOGIN", "GRANT SELECT ON orders TO clerk")
    assert [each.name for each in open_database(url.replace("owner@", "clerk@")).catalog.tables] == ["orders"]


def test_dates_stored_as_text_or_numbers_get_their_format(sqlite_url):
    execute(sqlite_url, "CREATE TABLE t (a TEXT, date_key INT)")
    execute(sqlite_url, "INSERT INTO t VALUES ('31/01/2024', 20240131), ('01/02/2024', 20240201)")
    text = briefing(open_database(sqlite_url))
    assert "dates written %d/%m/%Y; '31/01/2024' to '01/02/2024'" in text
    assert "dates written %Y%m%d" in text


def test_an_undeclared_join_needs_values_that_agree(tmp_path):
    url = f"sqlite:///{tmp_path / 'x.db'}"
    execute(url, "CREATE TABLE shops (id INT)", "INSERT INTO shops VALUES (1), (2), (3)")
    execute(url, "CREATE TABLE a (shop_id INT)", "INSERT INTO a VALUES (1), (1), (3)")
    execute(url, "CREATE TABLE b (shop_id INT)", "INSERT INTO b VALUES (70), (70), (90)")
    catalog = open_database(url).catalog
    assert catalog.table("a").joins == (Join(("shop_id",), "shops", ("id",), declared=False),)
    assert catalog.table("b").joins == ()


def test_a_table_larger_than_its_sample_still_gets_true_facts(open_company, monkeypatch):
    monkeypatch.setattr(profiling, "_FEWEST_ROWS", 40)
    monkeypatch.setattr(profiling, "_SAMPLE_ROWS", 40)
    session = open_company()
    assert session.catalog.table("reports").rows == 60
    assert (session.column("reports.dated").low, session.column("reports.dated").high) == ("2020-12-22", "2021-01-10")
    assert session.column("reports.state").complete
    assert session.column("reports.alpha").running.increment == "beta"


def test_with_no_time_left_the_tables_are_known_and_the_owner_is_told(sqlite_url):
    catalog = Session(Source(sqlite_url)).profile(Profile(1e-9))
    assert len(catalog.tables) == 5
    assert "5 of 5 tables were not profiled in time" in catalog.problems[0]


@settings(max_examples=40)
@given(st.randoms(use_true_random=True), st.integers(1, 4), st.integers(6, 40), st.sampled_from([1, 0.01]))
def test_a_running_total_is_found_whatever_the_order_of_rows_and_columns(random, series, length, unit):
    rows = []
    for label in "ABCD"[:series]:
        steps = [random.randint(2, 900) * unit for _ in range(length)]
        noise = [random.randint(0, 900) for _ in steps]
        rows += zip(days(length), [label] * length, accumulate(steps), steps, noise, strict=True)
    random.shuffle(rows)
    columns = list(zip("pqrst", zip(*rows, strict=True), strict=True))
    random.shuffle(columns)
    assert {name: each.increment for name, each in totals(**dict(columns)).items()} == {"r": "s"}


@settings(max_examples=40)
@given(st.randoms(use_true_random=True), st.integers(4, 120))
def test_steadily_growing_monthly_revenue_is_no_running_total(random, length):
    revenue = list(accumulate((random.randint(100, 3000) for _ in range(length)), initial=50_000))[1:]
    costs = [round(each * random.uniform(0.5, 0.7)) for each in revenue]
    assert totals(month=months(length), cumulative_revenue=revenue, costs=costs) == {}


def test_revenue_beside_its_ups_and_downs_is_no_running_total():
    random = Random(1)
    changes = [random.randint(-900, 1200) for _ in range(36)]
    assert totals(month=months(36), revenue=list(accumulate(changes, initial=50_000))[1:], change=changes) == {}


def test_rising_revenue_beside_its_growth_is_no_running_total():
    growth = [None, 900, 1200, 400, 750, 1800, 300, 950]
    revenue = list(accumulate(growth[1:], initial=50_000))
    assert totals(month=months(8), revenue=revenue, growth=growth) == {}
    assert totals(month=months(8), meter=revenue, used=growth)["meter"].increment == "used"


def test_a_series_far_too_long_to_rise_by_chance_needs_no_increment():
    random = Random(1)
    steps = [random.randint(0, 90) if day % 15 else -2 for day in range(300)]  # With small corrections.
    found = totals(day=days(300), a=list(accumulate(steps)), serial=list(range(7, 307)))
    assert found == {"a": RunningTotal(("day",), ())}


def test_a_balance_is_a_running_total_of_its_payments():
    payments = [500, -120, 80, -300, 45, 900, -75]
    assert totals(day=days(7), a=payments, b=list(accumulate(payments)))["b"].increment == "a"


@pytest.fixture(scope="module")
def thousand(tmp_path_factory):
    file = tmp_path_factory.mktemp("thousand") / "big.db"
    with closing(sqlite3.connect(file)) as database:
        script = [f"CREATE TABLE ledger_{n} (id INT PRIMARY KEY, entry_{n} TEXT, amount INT);" for n in range(998)]
        script.append("""
            CREATE TABLE vessels (id INT PRIMARY KEY, name TEXT); INSERT INTO vessels VALUES (1, 'Nordlys II');
            CREATE TABLE voyages (id INT PRIMARY KEY, vessel_id INT REFERENCES vessels, fuel_tonnes REAL);""")
        database.executescript(f"BEGIN; {''.join(script)} COMMIT;")
    return open_database(f"sqlite:///{file}")


@pytest.mark.parametrize("budget", [1000, 12_000])
@pytest.mark.parametrize("question", ["How much fuel did each vessel use?", "How far did nordlys ii go?"])
def test_among_a_thousand_tables_the_fitting_ones_are_picked_within_the_budget(thousand, question, budget):
    """https://github.com/Canner/WrenAI/issues/1301"""
    text = briefing(thousand, question, budget)
    assert len(text) <= budget
    assert "Table vessels" in text
    assert "Table voyages" in text


def test_stored_values_that_match_the_question_are_pointed_out(company):
    assert "- customers.name = 'Ann O''Neil'" in briefing(company, "what did ann o'neil order?")
    assert "= 'OR'" not in briefing(company, "tents or stoves?")


def test_values_are_found_without_their_spaces_and_as_adjectives(sqlite_url):
    execute(sqlite_url, "CREATE TABLE t (place TEXT)", "INSERT INTO t VALUES ('NorthCarolina'), ('Asia')")
    text = briefing(open_database(sqlite_url), "Do Asian shops sell more than those in North Carolina?")
    assert "- t.place = 'NorthCarolina'\n- t.place = 'Asia'" in text


def test_personal_details_are_not_sent_with_every_question(sqlite_url):
    execute(sqlite_url, "CREATE TABLE staff (HomePhone TEXT, ssn INT, email_address TEXT, phone_brand TEXT)")
    execute(sqlite_url, "INSERT INTO staff VALUES ('555-0100', 123456789, 'ann@example.com', 'Nokia')")
    session = open_database(sqlite_url)
    assert [each in repr(session.catalog) for each in ("555", "123456", "ann@", "Nokia")] == [False] * 3 + [True]
    assert session.value("SELECT HomePhone FROM staff WHERE email_address = 'ann@example.com'") == "555-0100"


def test_contact_details_are_known_by_their_values_and_codes_are_not_listed(sqlite_url):
    rows = ", ".join(f"('+49 30 5550{n}', 'p{n}@example.com', '010{n}', '+{n} 000')" for n in range(10, 30))
    execute(sqlite_url, "CREATE TABLE t (tel TEXT, kontakt TEXT, zip TEXT, gain TEXT)", f"INSERT INTO t VALUES {rows}")
    text = briefing(open_database(sqlite_url), "Who is there?")
    assert "  tel TEXT\n  kontakt TEXT\n  zip TEXT: 20 values, such as '01010', " in text
    assert "'01029'" not in text
    assert "'+10 000'" in text


def test_a_table_that_needs_an_extension_of_sqlite_does_not_hide_the_rest(sqlite_url):
    table = "'table', 'vectors', 'vectors', 0, 'CREATE VIRTUAL TABLE vectors USING vec0(embedding)'"
    execute(sqlite_url, "PRAGMA writable_schema = ON", f"INSERT INTO sqlite_master VALUES ({table})")
    assert open_database(sqlite_url).value("SELECT COUNT(*) FROM orders") == 3


def test_a_column_that_is_filled_only_in_later_rows_is_not_taken_for_empty(sqlite_url, monkeypatch):
    monkeypatch.setattr("experts.sql.engine.profiling._SAMPLE_ROWS", 0)
    execute(
        sqlite_url,
        "CREATE TABLE sales (id INT, channel TEXT, discount INT, unused INT)",
        """WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
           INSERT INTO sales SELECT i, IIF(i > 500, 'web', NULL), IIF(i > 500, i, NULL), NULL FROM n""",
    )
    _, channel, discount, unused = open_database(sqlite_url).catalog.table("sales").columns
    assert (channel.values, channel.has_nulls, discount.low, discount.high) == (("web",), True, 501, 1000)
    assert (unused.low, unused.has_nulls) == (None, True)


def test_text_dates_whose_range_is_unknown_are_not_described_as_empty(sqlite_url, monkeypatch):
    monkeypatch.setattr("experts.sql.engine.profiling._SAMPLE_ROWS", 0)
    execute(
        sqlite_url,
        "CREATE TABLE sales (id INT, shipped TEXT)",
        """WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
           INSERT INTO sales SELECT i, IIF(i % 3, (10 + i % 18) || '.03.2024', NULL) FROM n""",
    )
    briefing = Briefer(open_database(sqlite_url).catalog, 12_000).write("sales", "", [])
    assert "dates written" in briefing and "some NULL" in briefing
