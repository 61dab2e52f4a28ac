"""Rows as a CSV file that is safe to open in Excel."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from askdesk.events import Cell

# Excel runs a cell that starts with one of these as a formula. Where the list separator is a semicolon it also starts
# a new cell after each semicolon or line break, whatever the quotes say.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@＝＋－＠])")


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """UTF-8 with a byte order mark, without which Excel reads it in the machine's code page."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, columns))
    writer.writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", errors="replace")


def _as_text(value: Cell) -> Cell:
    return _FORMULA.sub(r"\1'", value) if isinstance(value, str) else value
