"""Which chart, if any, goes with a result."""

import re

from askdesk.events import Cell, Chart, Table
from askdesk.figures import is_identifier, is_year, name_words
from experts.sql.settings import ChartKind

_PERIOD = re.compile(r"\d{4}[-/ ]?(\d\d|Q\d|W\d\d?)\b.*|(1[89]|20)\d\d")
_PERIOD_NAME = re.compile(r"\b(month|week|quarter|day|hour)$")
_MOST_LINES = 6
_MOST_SLICES = 12


def choose_chart(table: Table, asked: ChartKind | None) -> Chart | None:
    """The one asked for if the result allows it, or else a line if the result is a series."""
    if asked == "none" or len(table.rows) < 2 or len(table.columns) < 2:
        return None
    figures = [place for place in range(1, len(table.columns)) if _holds_figures(table, place)]
    others = [place for place in range(len(table.columns)) if place not in figures]
    labels = [place for place in others if len({row[place] for row in table.rows}) == len(table.rows)]
    if not figures or not labels:
        return None
    x = next((place for place in labels if not is_identifier(table.columns[place])), labels[0])
    y = tuple(table.columns[place] for place in figures[:_MOST_LINES])
    if asked == "pie":
        shares = [row[figures[0]] for row in table.rows]
        whole = not table.truncated and all(isinstance(each, int | float) and each >= 0 for each in shares)
        return Chart("pie" if whole and len(shares) <= _MOST_SLICES else "bar", table.columns[x], y[:1])
    if asked:
        return Chart(asked, table.columns[x], y)
    return Chart("line", table.columns[x], y) if len(figures) <= _MOST_LINES and _is_series(table, x) else None


def _holds_figures(table: Table, place: int) -> bool:
    name, values = table.columns[place], [row[place] for row in table.rows if row[place] is not None]
    labels = is_identifier(name) or all(_is_period(value, name) for value in values)
    return table.is_numeric(place) and not labels


def _is_period(value: Cell, column: str) -> bool:
    if isinstance(value, str) and _PERIOD.fullmatch(value) and not is_identifier(column):
        return True
    return is_year(value, column) or bool(
        re.fullmatch(r"\d\d?", str(value)) and _PERIOD_NAME.search(name_words(column))
    )


def _is_series(table: Table, x: int) -> bool:
    """Periods in order, and nothing else that varies: not a list of orders that happen to have dates."""
    periods = [row[x] for row in table.rows]
    if table.truncated or len(periods) < 3 or not all(_is_period(each, table.columns[x]) for each in periods):
        return False
    rest = (place for place in range(len(table.columns)) if place != x and not _holds_figures(table, place))
    order = [str(each).zfill(2) for each in periods]
    in_order = order in (sorted(order), sorted(order, reverse=True))
    return in_order and all(len({row[place] for row in table.rows}) == 1 for place in rest)
