"""What a column's values say about it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from askdesk.events import Cell
from askdesk.figures import name_words
from experts.sql.catalog import CATEGORY_SIZE, Column
from experts.sql.engine import dates
from experts.sql.engine.connection import to_cell

MOST_VALUES = 5000
_LONGEST_VALUE = 120
_DATES_TRIED = 300
_PERSONAL = re.compile(
    r"\b(e ?mail|(tele|cell ?)?phone|fax|address|street|ssn|social security|passport|iban|password|passwd|secret|token"
    r"|api key|(cell|mobile|card|bank account|national id)(?= n))( (number|num|no|hash|line))?( ?\d)?$|^line ?[123]$"
)
_CONTACT = re.compile(r"[^@\s]+@[^@\s]+\.\w+|\+\d{1,3}[ -][\d ()/-]{7,}|\(?\d{3}\)?[ .-]\d{3}[.-]\d{4}")
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")


def describe_values(column: Column, values: Sequence[Any], *, whole: bool, most: int) -> Column:
    """`whole`: these are all of its rows. Up to `most` different values are kept."""
    if column.kind == "other" and column.type:
        return replace(column, has_nulls=any(value is None for value in values))
    counts: Counter[Any] = Counter(map(to_cell, values)) if column.kind == "other" else Counter(values)
    nulls = counts.pop(None, 0)
    column = replace(column, has_nulls=bool(nulls), unique=whole and len(counts) == len(values) > 0)
    if not counts:
        return column
    texts = [value for value in counts if isinstance(value, str)]
    some = texts[:CATEGORY_SIZE]
    if _PERSONAL.search(name_words(column.name)) or sum(bool(_CONTACT.fullmatch(t)) for t in some) * 2 > len(some):
        return replace(column, personal=True)
    # SQLite goes by the value, whatever the declared type. A server's dates stay dates beside 'infinity' or zeros.
    if len(texts) * 2 >= len(counts) and not any(isinstance(value, date) for value in counts):
        return _describe_text(column, Counter({text: counts[text] for text in texts}), whole, most)
    others = [value for value in counts if not isinstance(value, str | bytes) and _is_finite(value)] or [None]
    column = replace(column, low=to_cell(min(others)), high=to_cell(max(others)))
    if not isinstance(column.low, int | float):
        return column
    column = replace(column, kind="number")
    if re.search(r"\b(date|day|month|period)", name_words(column.name)):
        forms = dates.fitting_formats([str(each) for each in others[:_DATES_TRIED]], ["%Y%m%d", "%Y%m"])
        return replace(column, date_format=forms[0] if forms else "")
    return column


def _is_finite(value: object) -> bool:
    return not isinstance(value, float | Decimal) or math.isfinite(value)


def _describe_text(column: Column, counts: Counter[str], whole: bool, most: int) -> Column:
    filled = [text for text in counts if text]
    if filled and all(map(dates.ISO.fullmatch, filled)):
        return replace(column, kind="date", low=min(filled), high=max(filled))
    tried = filled[:: len(filled) // _DATES_TRIED + 1]
    if forms := dates.fitting_formats(tried, (*dates.DAY_FORMATS, *dates.MONTH_FORMATS)):
        ends = sorted((moment, text) for text in filled if (moment := dates.parse(text, forms[0])))
        either = [form for form in forms if form[:2] in ("%d", "%m") and form[:2] != forms[0][:2]]
        written = " or ".join([forms[0], *either[:1]])
        return replace(column, kind="date", date_format=written, low=ends[0][1], high=ends[-1][1])
    if filled and all(map(_NUMBER.fullmatch, filled)):
        column = replace(column, comment="; ".join(filter(None, [column.comment, "numbers stored as text"])))
    return with_values(replace(column, kind="text"), counts, whole=whole, most=most)


def with_values(column: Column, counts: Counter[str], *, whole: bool, most: int) -> Column:
    ranked = sorted(counts, key=lambda text: (-counts[text], text))
    kept = [text for text in ranked if len(text) <= _LONGEST_VALUE][:most]
    complete = whole and len(kept) == len(ranked)
    values = kept or [text[:_LONGEST_VALUE] for text in ranked[:2]]
    return replace(column, values=tuple(values), complete=complete, caveat=column.caveat or _twins(column, ranked))


def with_range(column: Column, low: object, high: object) -> Column:
    ends: tuple[Cell, Cell] = to_cell(low), to_cell(high)
    return replace(column, low=ends[0], high=ends[1])


def _twins(column: Column, values: Sequence[str]) -> str:
    """A category that is spelled in two ways splits its figures between them."""
    seen: dict[str, str] = {}
    for value in values if len(values) <= CATEGORY_SIZE else ():
        plain = value.casefold().strip(" .")
        if len(plain) > 2 and seen.setdefault(plain, value) != value:
            return (
                f'{column.name} holds both "{seen[plain]}" and "{value}", which may be one value spelled in two ways.'
            )
    return ""
