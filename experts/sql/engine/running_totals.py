"""Telling from the values alone which columns are running totals.

The rows are put into series in each plausible way. In one of them, a running total either moves by just what another
column holds, or rises for far longer than a figure that merely grows would.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from itertools import combinations, islice

import numpy as np
from numpy.typing import NDArray

from askdesk.figures import is_identifier, name_words
from experts.sql.catalog import Column, RunningTotal
from experts.sql.engine import dates
from experts.sql.engine.connection import Row, to_cell

_FEWEST_STEPS = 3
_AGREEMENT = 0.9
"""Real totals get corrected now and then, without their increments."""
_DIPS = 0.15
_DIPS_DEPTH = 0.1
"""Corrections, as shares of the rises: by number, and by size."""
_LONG = 150
"""Rises in one series that no steadily growing figure keeps up: over twelve years of months."""
_LONG_FROM_NOTHING = 60
"""Enough, if the series also starts no higher than its own early steps, as a count from zero does."""
_MOST_ORDERS = 6
_MOST_GROUPINGS = 8
_MOST_FIGURES = 150
_FIGURES = frozenset({int, float, Decimal})
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

Floats = NDArray[np.float64]
Ranks = NDArray[np.int64]


@dataclass(frozen=True)
class _Arrangement:
    over: tuple[int, ...]
    per: tuple[int, ...]
    rows: Ranks
    """Series by series, each in order."""
    series: Ranks
    """Which series each of `rows` is in."""
    timed: bool
    """Whether `over` is surely time, and not just some order."""


def find_running_totals(
    columns: Sequence[Column], rows: Sequence[Row], key: Collection[str] = ()
) -> tuple[dict[str, RunningTotal], tuple[str, ...]]:
    """By their names. Also the columns that seem to part the rows into series, whether or not any total was found."""
    places = [
        place
        for place, each in enumerate(columns)
        if each.kind == "number" and each.name not in key and not is_identifier(each.name) and not each.date_format
    ][:_MOST_FIGURES]
    if not places or len(rows) <= _FEWEST_STEPS:
        return {}, ()
    figures = {place: _floats(rows, place) for place in places}
    confirmed: dict[str, RunningTotal] = {}
    unconfirmed: dict[str, RunningTotal] = {}
    likeliest: tuple[str, ...] | None = None
    for way in _arrangements(columns, rows):
        over, per = (tuple(columns[place].name for place in each) for each in (way.over, way.per))
        likeliest = per if likeliest is None else likeliest
        arranged = {place: each[way.rows] for place, each in figures.items() if place not in way.over + way.per}
        for place, values in arranged.items():
            name = columns[place].name
            if name in confirmed:
                continue
            found = _find_increment(place, arranged, way.series)
            if found and not _may_be_growth(name, columns[found[0]].name, values[0], arranged[found[0]][0]):
                restarts = dict.fromkeys(to_cell(rows[row][way.over[0]]) for row in way.rows[found[1]])
                confirmed[name] = RunningTotal(over, per, columns[found[0]].name, tuple(restarts))
            elif way.timed and _rises_too_long(values, way.series):
                unconfirmed.setdefault(name, RunningTotal(over, per))
    return unconfirmed | confirmed, likeliest or ()


def _floats(rows: Sequence[Row], place: int) -> Floats:
    return np.array([row[place] if type(row[place]) in _FIGURES else None for row in rows], float)


def _find_increment(place: int, figures: dict[int, Floats], series: Ranks) -> tuple[int, Ranks] | None:
    """The column that holds each step of this one, and the rows at which this one starts again."""
    values = figures[place]
    steps = np.diff(values)
    known = np.flatnonzero((series[1:] == series[:-1]) & np.isfinite(steps))
    moves = known[steps[known] != 0]
    if len(moves) < _FEWEST_STEPS or (len(moves) < 12 and np.ptp(steps[moves]) == 0 and steps[moves[0]] == 1):
        return None
    starts = np.flatnonzero(np.diff(series, prepend=-1))
    glance = moves[:: len(moves) // 50 + 1]
    for other, increments in figures.items():
        if other == place or _same(steps[glance], increments[glance + 1]).mean() < 0.5:
            continue
        active = known[(steps[known] != 0) | (np.nan_to_num(increments[known + 1]) != 0)]
        agrees = _same(steps[active], increments[active + 1])
        restarts = ~agrees & _same(values[active + 1], increments[active + 1])
        # Revenue beside its change on last month fits too. But that goes both ways, and does not start from nothing.
        rising = (steps[active][agrees] < 0).mean() <= 0.1 if agrees.any() else False
        adds_up = rising or _same(values[starts], increments[starts]).mean() >= _AGREEMENT
        if agrees.sum() >= max(_FEWEST_STEPS, restarts.sum()) and (agrees | restarts).mean() >= _AGREEMENT and adds_up:
            again = active[restarts & (steps[active] < 0)] + 1
            return other, again if len(again) * 2 >= len(starts) else again[:0]
    return None


def _may_be_growth(name: str, increment: str, first: float, first_increment: float) -> bool:
    """By its values, rising revenue beside its growth is just like a total that began before the first row."""
    flow = re.fullmatch(r"(monthly |net |gross )?(revenue|sales|turnover|income|profit|mrr)", name_words(name))
    growth = re.search(r"\b(change|growth|diff|difference|delta|mom|yoy|vs)\b", name_words(increment))
    return bool(flow and growth and first != first_increment)


def _same(first: Floats, second: Floats) -> NDArray[np.bool_]:
    """To within a cent's rounding, unless the figures themselves are that small."""
    with np.errstate(invalid="ignore"):
        return np.abs(first - second) <= np.minimum(0.011, np.abs(second) / 100) + np.abs(second) * 1e-9


def _rises_too_long(values: Floats, series: Ranks) -> bool:
    known = np.isfinite(values)
    values, series = values[known], series[known]
    steps, within = np.diff(values), series[1:] == series[:-1]
    rises, dips = within & (steps > 0), within & (steps < 0)
    if rises.sum() < _LONG_FROM_NOTHING or dips.sum() > _DIPS * rises.sum():
        return False
    if -steps[dips].sum() > _DIPS_DEPTH * steps[rises].sum():
        return False
    longest = np.bincount(series[1:][rises]).argmax()
    own = steps[rises & (series[1:] == longest)]
    # A row number climbs evenly, and so does revenue in a plan. What is counted up comes in uneven lots.
    if len(own) < _LONG_FROM_NOTHING or np.median(np.abs(np.diff(own)) / own[1:]) < 0.05:
        return False
    return len(own) >= _LONG or bool(abs(values[series == longest][0]) <= 3 * own[:10].mean())


def _arrangements(columns: Sequence[Column], rows: Sequence[Row]) -> Iterator[_Arrangement]:
    ranks = cache(partial(_rank, columns, rows))
    sizes = {place: int(ranks(place).max()) + 1 for place, each in enumerate(columns) if _can_label(each)}
    groups = [place for place, size in sizes.items() if 1 < size <= len(rows) // _FEWEST_STEPS]
    groups.sort(key=lambda place: (columns[place].kind != "text" and not is_identifier(columns[place].name), place))
    groupings = [(), *combinations(groups[:12], 1), *combinations(groups[:5], 2), *combinations(groups[:4], 3)]
    stored = np.arange(len(rows))
    for over, timed in islice(_orders(columns, sizes), _MOST_ORDERS):
        moments = _combine([ranks(place) for place in over], len(rows))
        found: list[tuple[int, ...]] = []
        for per in groupings:
            if len(found) == _MOST_GROUPINGS:
                break
            if set(per) & set(over):
                continue
            series = _combine([ranks(place) for place in per], len(rows))
            distinct = np.count_nonzero(np.diff(np.sort(series * len(rows) + moments))) + 1 >= 0.99 * len(rows)
            if (distinct or len(per) < 2) and series.max() < len(rows) // _FEWEST_STEPS:
                found += [per] if distinct else []
                ties = next((ranks(p) for p in sizes if sizes[p] == len(rows) and p not in over), stored)
                order = np.lexsort((ties, moments, series))
                yield _Arrangement(over, per, order, series[order], timed and bool(distinct))
    # A spreadsheet may have no order but that of its rows.
    label = next((place for place in sizes if columns[place].kind == "text" and sizes[place] > _FEWEST_STEPS), None)
    for per in groupings[:6] if label is not None else ():
        series = _combine([ranks(place) for place in per], len(rows))
        order = np.lexsort((stored, series))
        over = next(((p,) for p in sizes if p not in per and sizes[p] > _FEWEST_STEPS), ())
        if over:
            yield _Arrangement(over, per, order, series[order], False)


def _can_label(column: Column) -> bool:
    return column.kind in ("text", "date") or (isinstance(column.low, int) and isinstance(column.high, int))


def _orders(columns: Sequence[Column], sizes: dict[int, int]) -> Iterator[tuple[tuple[int, ...], bool]]:
    """The columns that could put a series in order, and whether they are surely time."""

    @cache
    def named(pattern: str) -> list[int]:
        return [place for place in sizes if re.search(pattern, name_words(columns[place].name))]

    def counts_up(column: Column, size: int) -> bool:
        return isinstance(column.low, int) and isinstance(column.high, int) and column.high - column.low + 1 == size

    def in_years(column: Column) -> bool:
        return all(isinstance(end, int) and 1800 <= end <= 2200 for end in (column.low, column.high))

    varied = [place for place, size in sizes.items() if size > _FEWEST_STEPS]
    yield from (((place,), True) for place in varied if columns[place].kind == "date" or columns[place].date_format)
    years = [place for place in sizes if in_years(columns[place])][:1]
    parts = [place for place in named(r"\b(month|quarter|week|period)") if place not in years][:1]
    if years and parts:
        yield (*parts,), True
        yield (*years, *parts, *named(r"^day$")[:1]), True
    for place in varied:
        column = columns[place]
        if column.kind == "text" and all(re.match(r"\D{0,2}\d{4}\W?\w?\d", value) for value in column.values):
            yield (place,), True  # 2024-Q1, 2024-W07
        elif column.kind == "text" and all(value[:3].lower() in _MONTHS for value in column.values):
            yield (place,), False
        elif not column.date_format and counts_up(column, sizes[place]):
            yield (place,), place in years + named(r"\b(day|week|month|period|step|time|round)")
        elif not column.date_format and place in years + named(r"\b(time|timestamp|ts|epoch|date|at)\b"):
            yield (place,), column.kind == "number"


def _rank(columns: Sequence[Column], rows: Sequence[Row], place: int) -> Ranks:
    """Each row's place among the column's different values, in order of time where they are dates."""
    form = columns[place].date_format.partition(" or ")[0]

    def order(value: object) -> tuple[int, float, str]:
        if isinstance(value, int | float | Decimal):
            return 0, float(value), ""
        text = str(value)
        month = _MONTHS.index(text[:3].lower()) if text[:3].lower() in _MONTHS and not form else 0
        return 1, month, str(dates.parse(text, form)) if form else text

    values = [row[place] for row in rows]
    different = set(values)
    alike = not form and len(set(map(type, different))) == 1 and str(values[0])[:3].lower() not in _MONTHS
    alike = alike and not isinstance(values[0], Decimal)  # Its NaN refuses to be compared.
    ranks = {value: rank for rank, value in enumerate(sorted(different, key=None if alike else order))}
    return np.array([ranks[value] for value in values], np.int64)


def _combine(ranks: Sequence[Ranks], size: int) -> Ranks:
    combined = ranks[0] if ranks else np.zeros(size, np.int64)
    for each in ranks[1:]:
        combined = np.unique(combined * size + each, return_inverse=True)[1].astype(np.int64)
    return combined
