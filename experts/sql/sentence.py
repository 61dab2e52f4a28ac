"""The sentence that comes with a query: code fills in its figures, so the model never types one."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from askdesk.events import Cell
from askdesk.figures import format_cell, format_number, round_to
from askdesk.markdown import escape

_PLACEHOLDER = re.compile(r"\{\{?\s*([^{}]+?)\s*(?::,?(?:\.(\d))?([fd%]?))?\}\}?")
_NUMBER = re.compile(r"\d{1,3}(?:[,.'’ \u00a0\u202f]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?")
_NAME_WITH_DIGITS = re.compile(r"\b(?:[A-Za-z]{1,2}|[A-Z]+-)\d{1,2}\b(?![.,]\d)")  # Q1, CO2, COVID-19
_FOLLOW_UPS = re.compile(r"<<next:[^<>]*>>")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def placeholders(say: str) -> list[str]:
    return [found[1] for found in _PLACEHOLDER.finditer(say)]


def find_column(name: str, columns: Iterable[str]) -> str | None:
    matches = [each for each in columns if each.casefold() == name.strip('"`').casefold()]
    return name if name in matches else next(iter(matches), None)


def typed_figures(say: str, sql: str, given: str) -> list[str]:
    """The numbers in `say` that come from neither the query's own text nor what the model was `given` by people."""
    known = {_digits(each) for pattern in (_NUMBER, re.compile(r"\d+")) for each in pattern.findall(f"{sql} | {given}")}
    if re.search(r"\d{4}-\d\d", sql):  # date < '2021-01-01' is fairly said as "up to 31 December 2020".
        known |= {*map(str, range(28, 32)), *(str(int(year) - 1) for year in _YEAR.findall(sql))}
    text = _NAME_WITH_DIGITS.sub(" ", _PLACEHOLDER.sub("|", _FOLLOW_UPS.sub("", say)))
    return [each for each in _NUMBER.findall(text) if _digits(each) not in known]


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number).lstrip("0")


def write_value(value: Cell, column: str, locale: str) -> str:
    return escape(" ".join(format_cell(value, column, locale).split()))


def fill(say: str, values: Mapping[str, Cell], locale: str) -> str:
    """Markdown. Each placeholder must name one of `values`."""

    def figure(found: re.Match[str]) -> str:
        name = find_column(found[1], values) or found[1]
        value, places, style = values[name], found[2], found[3]
        if isinstance(value, bool) or not isinstance(value, int | float) or not (places or style == "%"):
            return write_value(value, name, locale)
        number = Decimal(repr(value)) * (100 if style == "%" else 1)
        return format_number(round_to(number, int(places or 0)), locale) + "%" * (style == "%")

    return _PLACEHOLDER.sub(figure, say)
