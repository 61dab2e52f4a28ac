"""Whole turns, with a scripted model or none, and real worker processes."""

import asyncio
import os

import psutil
import pytest

from askdesk.asker import Asker
from askdesk.errors import ConfigError
from askdesk.events import Chart
from askdesk.markdown import unescape
from askdesk.state.conversation import Conversation
from tests.desk import ADA, BEN
from tests.experts.sql.sources import ROWS, execute, fill, write_csv
from tests.fakes.model import call
from tests.needs import free_port, shared_data

COMPANY = '[experts.data]\nkind = "sql"\nurl = "sqlite:///company.db"\n'
FILE = '[experts.data]\nkind = "table"\npath = "sales.csv"\n'
TEXAS = sum(beta for day, state, _, beta in ROWS["reports"] if state == "TX" and day < "2021")
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT COUNT(*) FROM n"


@pytest.fixture
async def company(desk, sqlite_url):
    await desk.open(COMPANY + 'notes = "Totals are in euros."\nmax_rows = 20')
    return desk


def workers():
    return [each for each in psutil.Process().children() if "experts.sql.engine" in each.cmdline()]


async def test_one_call_gives_the_sentence_the_table_the_query_and_a_file(company, model):
    sql = "SELECT 2024 AS year, 10001 AS customer_id, SUM(total) * 100 AS spent FROM orders"
    model.will(call("data", sql=sql, say="In {year}, {customer_id} spent {spent}."))
    done = await company.ask("Wie viel?", Asker("ada", member=True, locale="de-CH"))
    assert (done.text, done.model_calls) == ("In 2024, 10001 spent 42’750.", 1)
    [table] = done.tables
    assert (table.query, table.rows) == (sql, ((2024, 10001, 42750),))
    assert table.csv.decode("utf-8-sig").splitlines() == ["year,customer_id,spent", "2024,10001,42750.0"]
    assert "Totals are in euros." in model.requests[0].last


async def test_each_guard_goes_back_to_the_model_and_only_the_right_result_is_shown(company, model):
    query, say = "SELECT SUM({}) AS n FROM reports WHERE state = '{}' AND dated < '2021-01-01'", "{n} in 2020."
    model.will(*(call("data", sql=query.format(*each), say=say) for each in [("alpha", "Texas"), ("alpha", "TX")]))
    model.will(call("data", sql=query.format("beta", "TX"), say=say))
    done = await company.ask("How many in Texas in 2020?")
    assert "'TX'" in model.requests[1].last
    assert "SUM(beta)" in model.requests[2].last
    assert (done.text, [table.rows for table in done.tables]) == (f"{TEXAS} in 2020.", [((TEXAS,),)])


async def test_a_zero_for_an_absent_value_comes_once_the_model_has_been_told_in_this_turn(company, model):
    count = call("data", sql="SELECT COUNT(*) AS n FROM customers WHERE state = 'NY'", say="We have {n}.")
    for _ in range(2):
        model.will(count, count)
        done = await company.ask("How many customers are in NY?")
        assert (unescape(done.text), done.model_calls) == ('We have 0.\n\nNote: No row has "NY" as its state.', 2)


async def test_what_does_not_fit_the_sentence_goes_back_to_the_model(company, model):
    for sql, say, feedback in [
        ("SELECT SUM(total) AS n FROM orders", "We sold 999.", "say holds the figure 999"),
        ("SELECT SUM(total) AS n FROM orders", "We sold {sum}.", "the result's columns are n"),
        ("SELECT total AS n FROM orders", "We sold {n}.", "placeholders need exactly one row"),
        ("SELECT SUM(total) AS n FROM orders WHERE id > 9", "We sold {n}.", "Do not report a NULL as zero"),
        ("SELECT total AS n FROM orders WHERE id > 9", "Orders:", "Nothing matched"),
        ("SELECT id, NULL AS n FROM orders WHERE id = 1", "We sold {n}.", "n is NULL"),
    ]:
        model.will(call("data", sql=sql, say=say), "I could not tell.")
        assert (await company.ask("What did we sell?")).text == "I could not tell."
        assert feedback in model.requests[-1].last


async def test_a_series_gets_a_chart_and_a_lone_value_joins_its_introduction(company, model):
    model.will(call("data", sql="SELECT substr(placed, 1, 7) AS month, total FROM orders", say="By month:"))
    assert (await company.ask("Sales by month?")).tables[0].chart == Chart("line", "month", ("total",))
    model.will(call("data", sql="SELECT name FROM products WHERE price > 50", say="Dearer than 50:"))
    assert (await company.ask("What is dear?")).text == "Dearer than 50: Tent"


async def test_the_sentence_may_offer_follow_ups(company, model):
    model.will(call("data", sql="SELECT COUNT(*) AS n FROM orders", say="{n} orders. <<next: And in 1999?>>"))
    done = await company.ask("How many orders?")
    assert (done.text.strip(), done.suggestions) == ("3 orders.", ("And in 1999?",))


async def test_a_cut_result_says_how_many_rows_there_are(company, model):
    """https://github.com/Canner/WrenAI/issues/1684"""
    model.will(call("data", sql="SELECT * FROM reports"), "Here they are.")
    [table] = (await company.ask("Show the reports")).tables
    assert "60 rows, of which these are the first 20" in model.requests[1].last
    assert (table.describe_cut(20), len(table.csv.splitlines())) == ("Showing 20 of 60 rows.", 61)


async def test_an_error_in_the_query_is_for_the_model_to_mend(company, model):
    """https://github.com/Canner/WrenAI/issues/1450"""
    model.will(*(call("data", sql=f'SELECT SUM("{c}") AS n FROM items', say="{n} items.") for c in ("qty", "quantity")))
    assert (await company.ask("How many items?")).text == "6 items."
    assert 'There is no column "qty"' in model.requests[1].last


async def test_each_server_is_queried_in_its_own_dialect(desk, model, server_url):
    """https://github.com/Canner/wren-engine/issues/1170"""
    product, month = ("PostgreSQL", "to_char(placed, 'YYYY-MM')")
    if server_url.startswith("mysql"):
        product, month = ("MariaDB", "DATE_FORMAT(`placed`, '%Y-%m')")
    url = server_url.replace("+psycopg", "").replace("mysql+pymysql", "mariadb")
    await desk.open(f'[experts.data]\nkind = "sql"\nurl = "{url}"')
    model.will(call("data", sql=f"SELECT {month} AS m FROM orders ORDER BY total DESC LIMIT 1", say="It was {m}."))
    assert unescape((await desk.ask("Which was the best month?")).text) == "It was 2024-03."
    assert f"Write SQL for {product}" in model.requests[0].last


async def test_a_follow_up_must_query_again(company, model):
    """https://github.com/vanna-ai/vanna/issues/754"""
    spent = call("data", sql="SELECT SUM(total) AS n FROM orders", say="It is {n}.")
    model.will(spent, call("data", sql="SELECT 427.5 AS n", say="It is {n}."), spent)
    await company.ask("What did we sell?")
    execute(f"sqlite:///{company.folder / 'company.db'}", "INSERT INTO orders VALUES (4, 1, '2024-04-01', 72.5)")
    assert (await company.ask("And now?")).text == "It is 500."
    assert "This query reads no table" in model.requests[-1].last


async def test_neither_the_model_nor_the_asker_can_write(company, model, sqlite_url):
    """https://github.com/vanna-ai/vanna/issues/1078"""
    model.will(call("data", sql="DELETE FROM orders"), "I can only read.")
    await company.ask("Tidy up the orders")
    assert "read-only" in model.requests[1].last
    assert "read-only" in unescape((await company.ask("DELETE FROM orders")).text)
    assert execute(sqlite_url, "SELECT COUNT(*) FROM orders") == [(3,)]


async def test_nothing_that_the_model_writes_runs_as_python(company, model):
    """https://github.com/vanna-ai/vanna/issues/1062"""
    sql, code = "SELECT COUNT(*) AS n FROM orders", f"open({str(company.folder / 'ran')!r}, 'w')"
    model.will(call("data", sql=sql, chart=code), call("data", sql=sql, say="{n.__class__}"), "No.")
    await company.ask("Chart it")
    assert "bad arguments. chart" in model.requests[1].last
    assert "say has {n.__class__}" in model.requests[2].last
    assert not (company.folder / "ran").exists()


async def test_each_tenants_rows_and_examples_are_kept_apart(desk, model):
    """https://github.com/vanna-ai/vanna/issues/731"""
    config = ""
    for name, secret in (("ada", "Heron"), ("ben", "Walrus")):
        execute(fill(f"sqlite:///{desk.folder / name}.db"), f"UPDATE products SET name = '{secret}' WHERE id = 1")
        config += f"""
            [experts.{name}]
            kind = "sql"
            url = "sqlite:///{name}.db"
            users = ["{name}-id"]
            queries = [{{ question = "What is the {secret} price?", sql = "SELECT MAX(price) FROM products" }}]"""
    await desk.open(config)
    for asker, own, other in ((ADA, "Heron", "Walrus"), (BEN, "Walrus", "Heron")):
        model.requests.clear()
        model.will(call("ben" if asker is ADA else "ada", sql="SELECT name FROM products"), "No.")
        done = await desk.ask("Which price is highest?", asker, await desk.records.load(Conversation, asker.id))
        assert f"What is the {own} price?" in model.requests[0].last
        assert other not in str([each.body for each in model.requests]) + repr(done)


async def test_the_covid_figures(desk, model):
    await desk.open(f"[experts.data]\nkind = 'table'\npath = '{shared_data('covid/all-states-history.csv')}'")
    texas = "SELECT SUM({}) AS deaths FROM all_states_history WHERE state = 'TX' AND year(date) = 2020"
    say = "In 2020, {deaths} people died in Texas."
    model.will(*(call("data", sql=texas.format(column), say=say) for column in ("death", "deathIncrease")))
    assert (await desk.ask("How many people died in Texas in 2020?")).text == "In 2020, 27,437 people died in Texas."
    assert "RUNNING TOTAL per state over date; for a period, SUM(deathIncrease)" in model.requests[0].last
    assert not any("2841253" in each.text for each in model.requests)


async def test_with_no_model_typed_sql_and_the_overview_work(desk, sqlite_url):
    await desk.open(COMPANY, model=None)
    assert (await desk.ask("```sql\nselect count(*) from orders\n```")).tables[0].rows == ((3,),)
    assert "**orders** (3 rows): id, customer_id, placed, total" in unescape(
        (await desk.ask("What data do you have?")).text
    )
    assert "no such column: nope" in unescape((await desk.ask("SELECT nope FROM orders")).text)
    assert (await desk.ask("Select the best plan for me")).unanswered
    warned = await desk.ask("SELECT SUM(alpha) FROM reports")
    assert ("running total" in warned.text, warned.tables) == (True, ())
    assert (await desk.ask("SELECT SUM(alpha) FROM reports")).tables


async def test_a_profile_is_kept_until_the_source_changes(desk, sqlite_url):
    def kept():
        return {file: file.stat().st_mtime_ns for file in (desk.folder / ".askdesk").rglob("v*.json")}

    await desk.open(COMPANY, model=None)
    before = kept()
    await desk.restart()
    assert kept() == before != {}
    execute(sqlite_url, "CREATE TABLE returns (id INT)")
    [expert] = desk.brain.panel.experts
    assert (await expert.refresh(lambda *_: None)).summary == "6 tables"
    assert (await desk.ask("SELECT COUNT(*) FROM returns")).tables[0].rows == ((0,),)


async def test_a_file_that_was_just_saved_gives_its_new_figures(desk):
    write_csv(desk.folder / "sales.csv", [("shop", "n"), ("A", 1)])
    await desk.open(FILE, model=None)
    assert (await desk.ask("SELECT SUM(n) FROM sales")).tables[0].rows == ((1,),)
    write_csv(desk.folder / "sales.csv", [("shop", "n"), ("A", 1), ("B", 20)])
    assert (await desk.ask("SELECT SUM(n) FROM sales")).tables[0].rows == ((21,),)


async def test_an_overrun_or_a_crash_costs_only_that_query(desk):
    write_csv(desk.folder / "sales.csv", [("shop", "n"), ("A", 1)])
    await desk.open(FILE + "max_megabytes = 256\nmax_seconds = 60", model=None)
    done = await desk.ask("SELECT length(md5(repeat(shop, 900000000))) FROM sales")
    assert "memory limit of 256 MB" in done.text
    assert (await desk.ask("SELECT n FROM sales")).tables[0].rows == ((1,),)
    [worker] = workers()
    worker.kill()
    while worker.is_running():
        await asyncio.sleep(0.01)
    assert (await desk.ask("SELECT n FROM sales")).tables[0].rows == ((1,),)


async def test_a_query_that_the_engine_cannot_interrupt_is_killed(desk, sqlite_url):
    await desk.open(COMPANY + "max_seconds = 0.2", model=None)
    text = "replace(hex(zeroblob({})), '0', 'a')"
    done = await desk.ask(f"SELECT instr({text.format(10**7)}, {text.format(10**6)} || 'b') FROM orders")
    assert "time limit of 0.2 seconds" in unescape(done.text)
    assert workers() == []


async def test_stopping_the_turn_stops_its_query(desk, sqlite_url):
    await desk.open(COMPANY + "max_seconds = 600", model=None)
    [worker] = workers()
    idle = worker.cpu_times().user
    turn = asyncio.create_task(desk.ask(f"data, {ENDLESS}"))
    while worker.cpu_times().user < idle + 0.2:
        await asyncio.sleep(0.02)
    turn.cancel()
    await asyncio.gather(turn, return_exceptions=True)
    assert workers() == []


async def test_a_server_that_is_down_is_reported_without_its_password(desk):
    await desk.open(f'[experts.data]\nkind = "sql"\nurl = "postgresql://a:hunter2@127.0.0.1:{free_port()}/x"', None)
    [problem] = desk.refreshed["data"].problems
    assert "cannot connect" in problem
    assert "hunter2" not in problem + (await desk.ask("What data do you have?")).text


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('kind = "sql"\nurl = "sqlite:///compny.db"', r'url: no file "compny.db".*company.db'),
        ('kind = "sql"\nurl = "oracle://x"', "should start with sqlite:///"),
        ('kind = "table"\npath = "company.db"', "is no spreadsheet"),
        ('kind = "sql"\nurl = "sqlite:///company.db"\nhide = ["customers.pay"]', r"experts\.data\.hide: nothing is"),
    ],
)
async def test_a_mistake_in_the_config_names_the_key(desk, sqlite_url, keys, message):
    with pytest.raises(ConfigError, match=message):
        await desk.open(f"[experts.data]\n{keys}", model=None)


@pytest.mark.skipif(os.name == "nt", reason="needs a symbolic link")
async def test_a_folder_gives_its_own_spreadsheets_only(desk):
    folder = desk.folder / "files"
    (folder / "2024").mkdir(parents=True)
    for name in ("files/2024/sales.csv", "files/~$sales.csv", "files/.hidden.csv", "outside.csv"):
        write_csv(desk.folder / name, [("n",), (1,)])
    (folder / "link.csv").symlink_to(desk.folder / "outside.csv")
    await desk.open('[experts.data]\nkind = "table"\npath = "files"', model=None)
    assert desk.refreshed["data"].summary == "1 table"
