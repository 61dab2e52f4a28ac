from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from askdesk.figures import format_cell, format_column, format_number


@pytest.mark.parametrize(
    ("value", "column", "locale", "text"),
    [
        (27437, "deaths", "en-US", "27,437"),
        (27437.0, "deaths", "de-DE", "27.437"),
        (-1234.56, "change", "nb-NO", "−1\xa0234,56"),
        (27437, "deaths", "no such locale", "27,437"),
        (2020, "fiscalYear", "en-US", "2020"),
        (2020, "deaths", "en-US", "2,020"),
        (1994, "min(founded)", "en-US", "1994"),
        (52000, "per_year", "en-US", "52,000"),
        (10001, "CustomerId", "en-US", "10001"),
        (10001, "count(id)", "en-US", "10,001"),
        (146372.5, "total", "en-US", "146,372.50"),
        (9.5, "price", "en-US", "9.50"),
        (9.5, "weight", "en-US", "9.5"),
        (200 / 3, "mean", "en-US", "66.67"),
        (1 / 30000, "share", "en-US", "0.00003333"),
        (52631234567.8899, "n", "en-US", "52,631,234,567.89"),
        (1e22, "stars", "en-US", "10,000,000,000,000,000,000,000"),
        (float("inf"), "n", "en-US", "inf"),
        ("01067", "n", "en-US", "01067"),
        ("2024-01-31 00:00:00", "day", "en-US", "Jan 31, 2024"),
        ("2024-02-31", "day", "en-US", "2024-02-31"),
        (True, "paid", "en-US", "true"),
        (None, "n", "en-US", ""),
    ],
)
def test_a_value_is_written_for_its_column_and_the_locale(value, column, locale, text):
    assert format_cell(value, column, locale) == text


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([146372.5, 98000, None, 0], ["146,372.50", "98,000.00", "", "0.00"]),
        ([1.0, 2.0], ["1", "2"]),
        ([7 / 3, 37 / 3], ["2.333", "12.333"]),
        ([1.5, "n/a"], ["1.5", "n/a"]),
        ([], []),
    ],
)
def test_a_column_has_the_same_decimals_throughout(values, texts):
    assert format_column(values, "n", "en-US") == texts


@given(st.integers(0, 10**13), st.sampled_from(["en_US", "de_CH", "fr_FR", "en_IN", "pt_BR"]))
def test_grouping_agrees_with_babel(cents, locale):
    number = (Decimal(cents) / 100).normalize()
    assert format_number(number, locale) == format_decimal(number, locale=locale)


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False) | st.integers(), max_size=4))
def test_what_is_shown_is_the_value_to_at_least_three_digits(values):
    for value, text in zip(values, format_column(values, "n", "en-US"), strict=True):
        assert float(text.replace(",", "")) == pytest.approx(value, rel=1e-3, abs=0)
