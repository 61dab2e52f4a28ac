"""Queries that would run and mislead, in every kind of source."""

import pytest

from experts.sql.jobs import Misleading, Run
from tests.experts.sql.sources import ROWS, execute, open_database, open_files, write_csv

LAST = {state: alpha for day, state, alpha, _ in ROWS["reports"] if day == "2021-01-10"}


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(alpha) FROM reports",
        "SELECT SUM(alpha) FROM reports WHERE state = 'TX' AND dated < '2021-01-01'",
        "SELECT state, SUM(r.alpha) AS n FROM reports r GROUP BY state ORDER BY n DESC",
        "SELECT state, SUM(alpha) FROM reports GROUP BY 1",
        "SELECT state FROM reports GROUP BY state HAVING SUM(alpha) > 5",
        "SELECT ROUND(SUM(COALESCE(alpha, 0)) / 1000.0, 1) FROM reports",
        "SELECT SUM(CAST(alpha AS DECIMAL(10, 0)) * 2) FROM reports",
        "SELECT SUM(CASE WHEN state = 'TX' THEN alpha ELSE 0 END) FROM reports",
        "SELECT SUM(x) FROM (SELECT alpha AS x FROM reports WHERE state = 'CA') AS s",
        "WITH r AS (SELECT * FROM reports) SELECT SUM(alpha) FROM r",
        "WITH d AS (SELECT dated, SUM(alpha) AS n FROM reports GROUP BY dated) SELECT SUM(n) FROM d",
        "SELECT SUM(alpha) FROM reports WHERE dated IN ('2020-12-30', '2020-12-31')",
        "SELECT c.name, SUM(alpha) FROM reports r JOIN customers c ON c.state = r.state GROUP BY c.name",
        "SELECT (SELECT SUM(alpha) FROM reports) AS n",
        "SELECT name, (SELECT SUM(alpha) FROM reports r WHERE r.state = c.state) FROM customers c",
        "SELECT SUM(beta) FROM reports UNION ALL SELECT SUM(alpha) FROM reports",
        "SELECT DISTINCT state, SUM(alpha) OVER (PARTITION BY state) FROM reports",
        "SELECT dated, SUM(alpha) OVER (ORDER BY dated) FROM reports WHERE state = 'TX'",
        "SELECT SUM(DISTINCT alpha) FROM reports",
        "SELECT SUM(alpha) FROM (SELECT DISTINCT state, alpha FROM reports) AS s",
        """SELECT SUM(alpha) FROM (SELECT * FROM reports WHERE state = 'TX'
           UNION SELECT * FROM reports WHERE state = 'CA') AS s""",
        """SELECT SUM(alpha) FROM (SELECT alpha FROM reports WHERE dated = '2020-12-30'
           UNION ALL SELECT alpha FROM reports WHERE dated = '2020-12-31') AS s""",
        """WITH u AS (SELECT 'sold' AS kind, total AS n FROM orders UNION ALL SELECT 'new', beta FROM reports
           UNION ALL SELECT 'all', alpha FROM reports) SELECT kind, SUM(n) FROM u GROUP BY kind""",
        """WITH u (y, n) AS (SELECT 2020, alpha FROM reports WHERE dated < '2021-01-01'
           UNION ALL SELECT 2021, alpha FROM reports WHERE dated >= '2021-01-01') SELECT y, SUM(n) FROM u GROUP BY y""",
    ],
)
def test_summing_a_running_total_across_time_is_sent_back_with_the_fix(company, sql):
    with pytest.raises(Misleading, match=r"alpha is a running total for each state over dated.*SUM\(beta\)"):
        company.rows(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(beta) FROM reports",
        "SELECT SUM(alpha) FROM reports WHERE dated = '2021-01-10'",
        "SELECT SUM(alpha) FROM reports WHERE dated >= '2021-01-10'",
        "SELECT SUM(alpha) FROM reports WHERE dated = (SELECT MAX(dated) FROM reports)",
        "SELECT SUM(alpha) FROM reports GROUP BY dated ORDER BY dated DESC LIMIT 1",
        "SELECT SUM(CASE WHEN dated = '2021-01-10' THEN alpha END) FROM reports",
        "SELECT SUM(n) FROM (SELECT MAX(alpha) AS n FROM reports GROUP BY state) AS s",
        "SELECT SUM(alpha) OVER (PARTITION BY dated) FROM reports ORDER BY dated DESC LIMIT 1",
        """SELECT SUM(alpha) FROM reports r
           WHERE dated = (SELECT MAX(dated) FROM reports x WHERE x.state = r.state)""",
        """SELECT SUM(alpha) FROM (SELECT alpha, ROW_NUMBER() OVER (PARTITION BY state ORDER BY dated DESC) AS n
           FROM reports) AS s WHERE n = 1""",
        """SELECT SUM(alpha - COALESCE(earlier, 0)) FROM
           (SELECT alpha, LAG(alpha) OVER (PARTITION BY state ORDER BY dated) AS earlier FROM reports) AS s""",
        """SELECT SUM(alpha) FROM reports r JOIN (SELECT state, MAX(dated) AS d FROM reports GROUP BY state) AS m
           ON m.state = r.state AND m.d = r.dated""",
        """SELECT SUM(alpha) FROM (SELECT alpha FROM reports WHERE dated = '2021-01-10' AND state = 'TX'
           UNION ALL SELECT MAX(alpha) FROM reports WHERE state <> 'TX' GROUP BY state) AS s""",
        """SELECT SUM(n) FROM (SELECT alpha AS n FROM reports WHERE dated = '2020-12-31'
           UNION ALL SELECT beta FROM reports WHERE dated > '2020-12-31') AS s""",
        """SELECT SUM(n) FROM (SELECT 'then' AS moment, alpha AS n FROM reports WHERE dated = '2020-12-31'
           UNION ALL SELECT 'now', alpha FROM reports WHERE dated = '2021-01-10') AS s
           GROUP BY moment ORDER BY moment LIMIT 1""",
        """SELECT SUM(alpha) FROM (SELECT dated, state, alpha FROM reports
           UNION SELECT dated, state, alpha FROM reports ORDER BY dated DESC LIMIT 3) AS s""",
        """SELECT SUM(alpha) FROM (SELECT dated, state, alpha FROM reports
           EXCEPT SELECT dated, state, alpha FROM reports WHERE dated < '2021-01-10') AS s""",
        """SELECT SUM(n) FROM (SELECT alpha AS n FROM reports WHERE dated = '2021-01-10'
           UNION ALL SELECT alpha * -1 FROM reports WHERE dated = '2020-12-31'
           UNION ALL SELECT beta FROM reports WHERE dated <= '2020-12-31') AS s""",
        """WITH RECURSIVE u AS (SELECT alpha, 1 AS n FROM reports WHERE dated = '2021-01-10'
           UNION ALL SELECT alpha, n + 1 FROM u WHERE n < 1) SELECT SUM(alpha) FROM u""",
    ],
)
def test_right_ways_to_the_total_run(company, sql):
    assert company.value(sql) == sum(LAST.values())


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(DISTINCT alpha) FROM reports WHERE {}",
        "SELECT SUM(alpha) FROM (SELECT alpha FROM reports WHERE {0} UNION SELECT alpha FROM reports WHERE {0}) AS s",
    ],
)
def test_a_total_that_stood_still_and_is_counted_once_runs(sqlite_url, sql):
    execute(sqlite_url, f"INSERT INTO reports VALUES ('2021-01-11', 'TX', {LAST['TX']}, 0)")
    assert open_database(sqlite_url).value(sql.format("state = 'TX' AND dated >= '2021-01-10'")) == LAST["TX"]


def test_an_average_of_a_running_total_runs(company):
    assert company.value("SELECT SUM(alpha) * 1.0 / COUNT(*) FROM reports") > 0


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT SUM(o.total) FROM orders o JOIN items i ON i.order_id = o.id",
        "SELECT SUM(total) FROM orders, items WHERE order_id = id",
        "SELECT customer_id, SUM(total) FROM orders LEFT JOIN items ON order_id = id GROUP BY customer_id",
        "SELECT SUM(total) FROM (SELECT o.total FROM orders o JOIN items i ON i.order_id = o.id) AS s",
        "WITH s AS (SELECT o.* FROM orders o JOIN items i ON i.order_id = o.id) SELECT SUM(total) FROM s",
        "SELECT SUM(o.total) FROM orders o CROSS JOIN products",
    ],
)
def test_a_sum_that_a_join_multiplies_is_sent_back(company, sql):
    with pytest.raises(Misleading, match=r"The join repeats rows of orders.*EXISTS"):
        company.rows(sql)


@pytest.mark.parametrize(
    ("sql", "right"),
    [
        ("SELECT SUM(total) FROM orders o JOIN customers c ON c.id = o.customer_id", 427.5),
        ("SELECT SUM(quantity) FROM orders o JOIN items i ON i.order_id = o.id", 6),
        ("SELECT SUM(quantity * price) FROM items i JOIN products p ON p.id = i.product_id", 427.5),
        ("SELECT SUM(price) FROM items i JOIN products p ON p.id = i.product_id", 327.5),
        ("SELECT SUM(total) FROM orders o JOIN items i ON i.order_id = o.id WHERE i.product_id = 1", 427.5),
        ("SELECT SUM(total) FROM orders WHERE id IN (SELECT order_id FROM items)", 427.5),
        ("SELECT SUM(total) FROM orders o JOIN (SELECT DISTINCT order_id FROM items) AS i ON order_id = id", 427.5),
        ("SELECT SUM(total) FROM orders JOIN items ON order_id = id GROUP BY product_id ORDER BY 1 LIMIT 1", 107),
        ("SELECT SUM(CASE WHEN total > 110 THEN 1 ELSE 0 END) FROM orders JOIN items ON order_id = id", 3),
    ],
)
def test_a_sum_that_no_join_multiplies_runs(company, sql, right):
    assert company.value(sql) == right


@pytest.mark.parametrize(
    "condition",
    [
        "state = 'Texas'",
        "'Texas' = state",
        "state IN ('CA', 'Texas')",
        "state <> 'Texas'",
        "LOWER(state) = 'texas'",
        "state LIKE '%Texas%'",
    ],
)
def test_a_value_that_is_never_held_is_sent_back_with_the_stored_one(company, condition):
    with pytest.raises(Misleading, match=r"reports.state never holds .*nearest stored values: 'TX'"):
        company.rows(f"SELECT SUM(beta) FROM reports WHERE {condition}")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT COUNT(*) FROM customers WHERE state = 'TX' AND name = 'Bø'",
        "SELECT COUNT(*) FROM orders WHERE placed = '2024-12-24'",
        "SELECT COUNT(*) FROM orders WHERE total = 5",
        "SELECT COUNT(*) FROM customers WHERE name LIKE '%Zed%'",
        "SELECT COUNT(*) FROM reports WHERE state IN ('TX', 'Texas') AND beta < 0",
    ],
)
def test_an_honest_zero_gets_through(company, sql):
    assert company.value(sql) == 0


def test_a_value_that_is_known_to_be_absent_gives_its_zero_and_says_why(company):
    found = company.run(Run("SELECT COUNT(*) FROM customers WHERE state = 'NY'", absent=frozenset({"NY"})))
    assert (found.rows, found.caveats) == (((0,),), ('No row has "NY" as its state.',))


def test_a_value_in_the_wrong_letter_case_never_gives_a_zero(sqlite_url):
    with pytest.raises(Misleading, match="'TX'"):
        open_database(sqlite_url).rows("SELECT COUNT(*) FROM customers WHERE state = 'tx'", absent=frozenset({"tx"}))


def test_a_value_added_since_the_profile_is_found_in_the_live_source(server_url):
    session = open_database(server_url)
    execute(server_url, "INSERT INTO customers VALUES (4, 'Di', 'NY', 1)")
    assert session.value("SELECT COUNT(*) FROM customers WHERE state = 'NY'") == 1


def test_a_date_in_another_form_than_the_stored_one_is_sent_back(sqlite_url):
    execute(sqlite_url, "CREATE TABLE visits (day TEXT)", "INSERT INTO visits VALUES ('31/01/2024'), ('05/02/2024')")
    with pytest.raises(Misleading, match="written like '05/02/2024'"):
        open_database(sqlite_url).rows("SELECT COUNT(*) FROM visits WHERE day = '2024-01-31'")


def test_a_total_that_restarts_each_year_may_be_summed_over_the_ends_of_years(tmp_path):
    rows = []
    for year in (2023, 2024):
        sold = [(year * month * month) % 37 + 1 for month in range(1, 13)]
        rows += [(f"{year}-{month:02}-01", sold[month - 1], sum(sold[:month])) for month in range(1, 13)]
    session = open_files(write_csv(tmp_path / "t.csv", [("day", "a", "b"), *rows]))
    assert session.value("SELECT SUM(b) FROM t WHERE month(day) = 12") == sum(row[1] for row in rows)
    with pytest.raises(Misleading, match="running total"):
        session.rows("SELECT SUM(b) FROM t WHERE year(day) = 2024")


@pytest.mark.parametrize("key", ["COUNT(*)", "2", "N"])
def test_rows_that_tie_with_the_one_that_limit_keeps_are_named(company, key):
    found = company.run(Run(f"SELECT order_id, COUNT(*) AS n FROM items GROUP BY order_id ORDER BY {key} DESC LIMIT 1"))
    assert found.caveats == (f"Tied with this one: {3 - found.rows[0][0]} 2.",)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT name FROM products ORDER BY price DESC LIMIT 1",
        "SELECT order_id FROM items GROUP BY order_id ORDER BY COUNT(*) DESC LIMIT 2",
        "SELECT quantity FROM items ORDER BY quantity LIMIT 1",
        "SELECT * FROM items ORDER BY quantity, order_id, product_id LIMIT 1",
        "SELECT * FROM items LIMIT 1",
    ],
)
def test_where_the_cut_hides_no_equal_there_is_no_note(company, sql):
    assert company.run(Run(sql)).caveats == ()


def test_quantity_times_price_is_sent_back_when_another_join_repeats_the_lines(company):
    sold = "SELECT SUM(quantity * price) FROM items i JOIN products p ON p.id = i.product_id"
    joined = f"{sold} JOIN orders o ON o.id = i.order_id JOIN customers c ON c.id = o.customer_id"
    assert company.value(joined) == 427.5
    with pytest.raises(Misleading, match="The join repeats rows of items"):
        company.rows(f"{joined} JOIN reports r ON r.state = c.state")


def test_a_sign_makes_another_value_and_no_misspelling(sqlite_url):
    execute(sqlite_url, "CREATE TABLE marks (grade TEXT)", "INSERT INTO marks VALUES ('A'), ('A-')")
    sql = "SELECT COUNT(*) FROM marks WHERE grade = 'A+'"
    assert open_database(sqlite_url).value(sql, absent=frozenset({"A+"})) == 0
