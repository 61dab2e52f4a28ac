"""The owner's saved queries."""

import sqlite3
import tomllib
from contextlib import closing
from dataclasses import replace

import pytest
from pydantic import ValidationError

from askdesk.markdown import unescape
from askdesk.sample import unpack_sample
from experts.sql.saved import SavedQueries
from experts.sql.settings import SavedQuery
from tests.desk import ADA
from tests.experts.sql.sources import execute, open_database

SPENT = SavedQuery(
    question="What did {customer} spend in {year}?",
    also=("How much did {customer} spend in {year}?",),
    slots={"customer": "customers.name"},
    sql="""SELECT SUM(total) AS spent FROM orders o JOIN customers c ON c.id = customer_id
           WHERE c.name = :customer AND CAST(placed AS CHAR(10)) LIKE :year || '%'""",
)
OVER = SavedQuery(question="Top {integer} orders over {number} since {date}", sql="SELECT :integer, :number, :date")
FIND = SavedQuery(question="Find {text}", sql="SELECT :text")


@pytest.fixture
def match(company):
    async def find(job):
        return company.find_value(job)

    async def match(question, asker=ADA):
        found = await SavedQueries([SPENT, OVER, FIND], company.catalog).sure(question, asker, find)
        return found and [str(value) for value in found.values.values()]

    return match


async def test_a_sure_match_has_a_value_of_the_right_type_in_each_slot(match):
    assert await match("please, how much did ANN O’NEIL spend in 2024") == ["Ann O'Neil", "2024"]
    assert await match("What did Bø spend last year?") == ["Bø", str(ADA.today().year - 1)]
    assert await match("top five orders over 1,000.5 since 2024-01-31") == ["5", "1000.5", "2024-01-31"]
    german = replace(ADA, locale="de-DE")
    assert await match("top 5 orders over 1.000,5 since 2024-01-31", german) == ["5", "1000.5", "2024-01-31"]
    assert await match('Find "salt and pepper"') == ["salt and pepper"]


async def test_anything_more_or_else_is_no_sure_match(match):
    for question in [
        "What did Zed spend in 2024?",
        "What did Bø and Cy 100% spend in 2024?",
        "What did Bø spend in 2024 on tents?",
        "What did Bø not spend in 2024?",
        "What did Bø spend in March?",
        "top 5 orders over 10 since 2024-02-31",
        "Find tents but not stoves",
    ]:
        assert await match(question) is None, question


def test_values_are_bound_in_every_source(company):
    sql = "SELECT id, ':name' FROM customers WHERE name = :name OR name LIKE 'Z%' ORDER BY id LIMIT :most"
    for name, rows in [("Ann O'Neil", [[1, ":name"]]), ("x' OR '1' = '1", []), ("\\' OR 1 = 1 -- ", [])]:
        assert company.rows(sql, parameters={"name": name, "most": 5}, guarded=False) == rows


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sql": "SELECT 1"}, "write :a"),
        ({"slots": {"b": "text"}}, "has no slot"),
        ({"slots": {"a": "colour"}}, "is no type"),
        ({"also": ["Who?"]}, "must hold each"),
    ],
)
def test_a_mistake_in_a_saved_query_is_named(keys, message):
    with pytest.raises(ValidationError, match=message):
        SavedQuery(**{"question": "Who is {a}?", "sql": "SELECT :a"} | keys)


@pytest.fixture
def sample(desk):
    """The sample's config, with its database alone."""
    config = unpack_sample(desk.folder / "sample")
    text = config.read_text(encoding="utf-8")
    (config.parent / "sales.db").rename(desk.folder / "sales.db")
    return text[text.index("[experts.sqlsearch]") : text.index("[experts.calculator]")]


async def test_the_samples_questions_are_answered_with_no_model_call(desk, sample):
    await desk.open(sample)
    assert not desk.refreshed["sqlsearch"].problems
    for question in [*tomllib.loads(sample)["experts"]["sqlsearch"]["examples"], "How many repairs were there in 2024"]:
        done = await desk.ask(question)
        assert (done.model_calls, bool(done.tables[0].rows)) == (0, True)
    with closing(sqlite3.connect(desk.folder / "sales.db")) as database:
        alps = "SELECT id FROM customers WHERE country IN ('Austria', 'Switzerland')"
        [(sold,)] = database.execute(
            f"SELECT SUM(total) FROM orders WHERE ordered_on LIKE '2024%' AND customer_id IN ({alps})"
        )
    text = unescape((await desk.ask("how much did the alps sell in 2024")).text)
    assert f"€{sold:,.2f}".removesuffix(".00") in text
    assert "Saved question: What did Alps sell in 2024?" in text
    assert "holds nothing" in (await desk.ask("What did the Alps sell in 1999?")).text
    assert "running total" in (await desk.ask("SELECT SUM(repairs) FROM repairs")).text


async def test_a_near_match_is_an_example_for_the_model_and_a_suggestion_without_one(desk, model, sample):
    question = "What did the Alps sell through trade fairs in 2024?"
    await desk.open(sample)
    model.will("I would have to look.")
    await desk.ask(question)
    assert 'The owner answers "What did {region} sell in {year}?" with' in model.requests[0].last
    await desk.open(sample, model=None)
    done = await desk.ask(question)
    assert (done.tables, done.suggestions[0]) == ((), "What did Alps sell in 2024?")


async def test_a_database_that_is_asked_by_name_says_that_it_needs_a_model(desk, sample):
    await desk.open(sample, model=None)
    done = await desk.ask("sqlsearch, which tent is the heaviest?")
    assert "need a language model" in done.text and done.suggestions and done.unanswered


async def test_values_that_differ_in_a_sign_are_not_taken_for_each_other(sqlite_url):
    execute(sqlite_url, "CREATE TABLE t (skill TEXT)", "INSERT INTO t VALUES ('C'), ('C'), ('C#'), ('C++')")
    session = open_database(sqlite_url)
    query = SavedQuery(question="Who knows {skill}?", slots={"skill": "t.skill"}, sql="SELECT :skill")

    async def find(job):
        return session.find_value(job)

    saved = SavedQueries([query], session.catalog)
    assert (await saved.sure("who knows c++?", ADA, find)).values == {"skill": "C++"}
    assert await saved.sure("who knows C--?", ADA, find) is None
