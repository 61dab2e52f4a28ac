"""The ways in which people write dates."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cache

_DAYS = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%Y年%m月%d日"),
    *(mark.join([*order, year]) for mark in "/-" for year in ("%Y", "%y") for order in (("%d", "%m"), ("%m", "%d"))),
    *(
        form.replace("%b", month)
        for form in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d %b %y", "%b %d, %Y", "%b %d %Y", "%d. %b %Y", "%d %b, %Y")
        for month in ("%b", "%B")
    ),
]
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", "T%H:%M", "T%H:%M:%S", "T%H:%M:%S.%f")
DAY_FORMATS = [day + time for time in _TIMES for day in _DAYS]
MONTH_FORMATS = ["%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%y", "%b-%Y", "%Y%m%d", "%Y%m"]
ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-]\d\d(:?\d\d)?)?)?")

_FIELDS = {
    "%Y": r"[12]\d{3}",
    "%y": r"\d\d",
    "%b": "[A-Za-z]{3}",
    "%B": "[A-Za-z]{3,9}",
    "%p": "[AaPp][Mm]",
    "%f": r"\d{1,6}",
}


def shape(form: str) -> str:
    """A regular expression for a format. `strptime` alone takes "24" for the year 24, and "202411" for a day."""
    digits = r"\d\d" if "%Y%m" in form else r"\d\d?"
    return re.sub(r"%\w|\.", lambda found: r"\." if found[0] == "." else _FIELDS.get(found[0], digits), form)


@cache
def _compiled(form: str) -> re.Pattern[str]:
    return re.compile(shape(form), re.ASCII)


def parse(text: str, form: str) -> datetime | None:
    try:
        return datetime.strptime(text, form) if _compiled(form).fullmatch(text) else None
    except ValueError:
        return None


def fitting_formats(values: Collection[str], formats: Collection[str]) -> list[str]:
    """Those that read every value."""
    if not values or not all(re.search(r"\d\d", value) for value in values):
        return []
    return [form for form in formats if all(parse(value, form) for value in values)]
