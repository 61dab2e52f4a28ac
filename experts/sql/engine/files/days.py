"""Columns of dates, however they are spelled."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from askdesk.figures import name_words
from experts.sql.engine import dates
from experts.sql.engine.files.reading import MOST, Reading

_ORDERS = {"day-first": "%d", "month-first": "%m"}
_DATE_NAME = re.compile(r"\b(date|datum|dato|fecha|data|day|dob)\b|(datum|dato)$|\bon$|日付|日期")
_SERIAL = r"[2-6]\d{4}(?:\.\d+)?"
_DATE_LIKE = re.compile(r"(?=.{6,32}$)(?=.*\d\d)\w+[-/. 年,]+\w+[-/. 月,]+\d.*")
_IN_FIGURES = re.compile(r"%[dm][-/]%[dm]")


@cache
def _formats_like(outline: str) -> list[str]:
    return [form for form in dates.DAY_FORMATS if re.fullmatch(dates.shape(form), outline)]


def _formats(value: str) -> list[str]:
    if dates.ISO.fullmatch(value):
        return ["iso"]
    if not _DATE_LIKE.fullmatch(value):
        return []
    return [form for form in _formats_like(re.sub(r"\d", "1", value)) if dates.parse(value, form)]


def day_orders(values: Iterable[str]) -> Counter[str]:
    """How many of these can be read in only one order of day and month."""
    fits = ([form for form in _formats(value) if _IN_FIGURES.match(form)] for value in values)
    return Counter(
        order for forms in fits if len(forms) == 1 for order, first in _ORDERS.items() if forms[0][:2] == first
    )


def read_dates(name: str, values: Counter[str], order: str | None) -> Reading | None:
    """`order` is the file's order of day and month, if that is known. The column's own values come before it."""
    named = bool(_DATE_NAME.search(name_words(name)))
    if named and all(re.fullmatch(_SERIAL, value) for value in values) and not name_words(name).startswith("data"):
        return _read_serials(values)
    found = {value: forms for value in values if (forms := _formats(value))}
    if sum(values[each] for each in found) < MOST * values.total():
        return None
    short = [value for value, forms in found.items() if re.match(r"%[dm][-./]%[dm].%y", forms[0])]
    if short and not named and any(len(value) < 8 and "/" not in value for value in short):
        return None  # Scores and version numbers.
    own = day_orders(values)
    unclear = next((value for value, forms in found.items() if len(forms) > 1 and _IN_FIGURES.match(forms[0])), "")
    doubt = ""
    if len(own) > 1:
        doubt = "mixes dates that have the day first with dates that have the month first"
    elif not order and ((unclear and not own) or _may_start_with_year(short)):
        doubt = f'holds dates such as "{unclear or short[0]}", whose order of day, month and year is not clear'
    if doubt:
        return Reading(caveat=f"{name} {doubt}, so it was read as text. Write them like 2024-01-31, or set dates.")
    first = _ORDERS[next(iter(own), order or "day-first")]
    chosen = ([f for f in forms if not _IN_FIGURES.match(f) or f[:2] == first] for forms in found.values())
    formats = sorted({forms[0] for forms in chosen if forms})
    timed = any(re.search(r"\d:\d\d", value) and not re.search(r"[ T]00:00(:00)?$", value) for value in found)
    zoned = any(re.search(r":\d\d[\d.]*(Z|[+-]\d)", value) for value in found)
    sql = _sql(formats, timed=timed or any(":" in value for value in found), zoned=zoned)
    return Reading(sql, "date", "in UTC" * zoned, misfits=len(found) < len(values))


def _may_start_with_year(values: list[str]) -> bool:
    """24/01/05, 24/01/17, 24/02/03: the year is the part that varies least."""
    parts = [re.split(r"[-/ ]", value) for value in values if "." not in value]
    fits = all(int(each[1]) <= 12 and 1 <= int(each[2][:2]) <= 31 and len(each[0]) == 2 for each in parts)
    return fits and len({each[0] for each in parts}) < len({each[2] for each in parts})


def _read_serials(values: Counter[str]) -> Reading:
    timed = any("." in value for value in values)
    moment = "TIMESTAMP '1899-12-30' + to_seconds(round({0}::DOUBLE * 86400))"
    fits = f"regexp_full_match({{0}}, '{_SERIAL}')" + " AND NOT contains({0}, '.')" * (not timed)
    sql = f"CASE WHEN {fits} THEN ({moment})::{'TIMESTAMP' if timed else 'DATE'} END"
    return Reading(sql, "date", "read from spreadsheet day numbers")


def _sql(formats: list[str], *, timed: bool, zoned: bool) -> str:
    kind = "TIMESTAMP" if timed else "DATE"
    iso = dates.ISO.pattern if timed else r"\d{4}-\d\d-\d\d"
    readings = [
        (iso, f"TRY_CAST({{0}} AS {'TIMESTAMPTZ' if zoned else kind})")
        if form == "iso"
        else (dates.shape(form), f"try_strptime({{0}}, '{form}')")
        for form in formats
    ]
    cases = (f"CASE WHEN regexp_full_match({{0}}, '{shape}') THEN {value}::{kind} END" for shape, value in readings)
    return f"coalesce({', '.join(cases)})"
