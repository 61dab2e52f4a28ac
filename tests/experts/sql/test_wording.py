"""The sentence and the chart that go with a result."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askdesk.events import Chart, Table
from askdesk.markdown import escape
from experts.sql.charts import choose_chart
from experts.sql.sentence import fill, typed_figures


@pytest.mark.parametrize(
    ("say", "locale", "text"),
    [
        ("{n} in {Year}", "en-US", "1,234,567 in 2020"),
        ("{n} in {year}", "de-DE", "1.234.567 in 2020"),
        ("{{n}} or {n:,}", "en-IN", "12,34,567 or 12,34,567"),
        ("{share:.1%}, {share:.2f}, {share}", "en-US", "12.5%, 0.13, 0.125"),
        ("{day}", "de-DE", "31.01.2024"),
    ],
)
def test_placeholders_are_filled_for_the_locale(say, locale, text):
    values = {"n": 1234567, "year": 2020, "share": 0.125, "day": "2024-01-31"}
    assert fill(say, values, locale).replace("\\", "") == text


@given(st.text("ab{}[]()<>*_`!#|\\ \n"))
def test_a_stored_text_stays_text(value):
    assert fill("{a}", {"a": value, "b": 1}, "en-US") == escape(" ".join(value.split()))


@pytest.mark.parametrize(
    ("say", "typed"),
    [
        ("In 2020, {n} of the top 5 had COVID-19 in Q3.", []),
        ("Up to 31 December 2020, {n:.1f} were over 1,000.", []),
        ("27,437 died, or 12.5%.", ["27,437", "12.5"]),
    ],
)
def test_only_figures_of_the_question_or_the_query_may_be_typed(say, typed):
    assert typed_figures(say, "SELECT n FROM t WHERE day < '2021-01-01' AND n > 1000", "the top 5") == typed


MONTHS = [("2024-01", 5), ("2024-02", 7), ("2024-03", 6)]
SHOPS = [("A", 5), ("B", 7), ("C", 6)]


@pytest.mark.parametrize(
    ("columns", "rows", "asked", "kind"),
    [
        (("month", "n"), MONTHS, None, "line"),
        (("year", "n"), [(2022, 1), (2023, 2), (2024, 3)], None, "line"),
        (("month", "n"), MONTHS, "none", None),
        (("month", "n"), sorted(MONTHS, key=lambda row: row[1]), None, None),
        (("shop", "n"), SHOPS, None, None),
        (("shop", "n"), SHOPS, "pie", "pie"),
        (("shop", "n"), [*SHOPS, ("D", -1)], "pie", "bar"),
        (("shop", "order_id"), SHOPS, "bar", None),
        (("shop", "n"), SHOPS[:1], "bar", None),
    ],
)
def test_a_chart_is_drawn_when_asked_for_or_for_a_series(columns, rows, asked, kind):
    chart = choose_chart(Table("data", "", columns, tuple(rows)), asked)
    assert chart == (kind and Chart(kind, columns[0], columns[1:]))
