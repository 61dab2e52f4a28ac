"""Whether an answer's table holds the rows of the owner's own query."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain

from askdesk.asker import Asker
from askdesk.brain.panel import AnyExpert
from askdesk.errors import Refused
from askdesk.events import Table
from askdesk.expert import Earlier, Turn
from askdesk.markdown import unescape

_Rows = list[tuple[object, ...]]


async def run_query(expert: AnyExpert, sql: str, asker: Asker) -> Table:
    """As when someone types it, and insists: read-only, but past the warnings that are meant for a model's SQL."""
    turn = Turn(sql.strip(), asker, (Earlier(sql.strip(), ""),), frozenset([expert.name]))
    briefing = await expert.brief(turn)
    reply = briefing and (briefing.reply or await expert.quote(turn, briefing))
    if not reply or not reply.tables:
        raise Refused(f"the query of rows gave no table: {unescape(reply.text) if reply else 'it is not a SELECT'}")
    return reply.tables[0]


def same_rows(wanted: Table, found: Table, *, extra_columns: bool = False, tolerance: float = 0) -> bool:
    """Columns may have any names and order. So may rows, unless the wanted query ends in an ORDER BY."""
    if len(found.columns) != len(wanted.columns) and not extra_columns:
        return False
    if wanted.truncated != found.truncated:
        return False
    theirs, ours = _all_rows(wanted), _all_rows(found)
    if len(theirs) != len(ours):
        return False
    ordered = _is_ordered(wanted.query)
    # Rounding can reorder rows by their fractions, so the other columns sort them first.
    keys = sorted(range(len(wanted.columns)), key=lambda at: any(isinstance(row[at], float) for row in theirs))

    def cells(rows: _Rows, places: Sequence[int]) -> Iterator[object]:
        chosen = [[row[places[at]] for at in keys if at < len(places)] for row in rows]
        return chain.from_iterable(chosen if ordered else sorted(chosen, key=lambda row: list(map(_rank, row))))

    def matchings(places: Sequence[int]) -> Iterator[Sequence[int]]:
        """Each way to go on choosing columns for which the rows agree so far."""
        pairs = zip(cells(theirs, range(len(places))), cells(ours, places), strict=True)
        if not all(_agree(*pair, tolerance) for pair in pairs):
            return
        if len(places) == len(wanted.columns):
            yield places
            return
        unlike = {tuple(row[at] for row in ours): at for at in range(len(found.columns)) if at not in places}
        for at in unlike.values():
            yield from matchings([*places, at])

    return next(matchings([]), None) is not None


def _all_rows(table: Table) -> _Rows:
    if not table.truncated:
        return [tuple(map(_comparable, row)) for row in table.rows]
    if table.csv is None:
        raise Refused("there are more rows than max_csv_rows, so they cannot be compared")
    _, *rows = csv.reader(io.StringIO(table.csv.decode("utf-8-sig"), newline=""))
    return [tuple(map(_comparable, row)) for row in rows]


def _comparable(value: object) -> object:
    """One query gives a year as text and another as a number."""
    if isinstance(value, str) and re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value):
        with suppress(ValueError):
            value = float(value) if "." in value else int(value)
    return value


def _rank(value: object) -> tuple[float, str]:
    if isinstance(value, float):
        return float(f"{value:.12g}"), ""
    return (value, "") if isinstance(value, int) else (0, repr(value))


def _agree(wanted: object, found: object, tolerance: float) -> bool:
    if wanted == found or not (isinstance(wanted, int | float) and isinstance(found, int | float)):
        return wanted == found
    if isinstance(wanted, float) or isinstance(found, float):
        # Sums differ in their last bits, and MySQL divides to four decimals.
        tolerance += max(min(5e-5, abs(wanted) * 1e-3), abs(wanted) * 1e-12, 1e-12)
    return abs(wanted - found) <= tolerance


def _is_ordered(sql: str) -> bool:
    depth = 0
    for token in re.findall(r"'[^']*'|--.*|[()]|\border\s+by\b", sql, re.IGNORECASE):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if not depth and token[0] in "oO":
            return True
    return False
