"""Writing a value the way the asker's locale does."""

import math
import re
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import pairwise

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol, get_minus_sign_symbol

from askdesk.events import Cell

_YEAR = re.compile(
    r"\b(years?|yr|fy|jahr|år|aar|année|annee|año|ano|anno|jaar|vuosi|rok|год)\b|(jahr|år)$|年"
    r"|\b(founded|established|built|born|season|vintage)$"
)
_IDENTIFIER = re.compile(
    r"\b(id|ids|key|code|zip|zipcode|postcode|plz|sku|ean|isbn|fips|phone|ref|rowid)$|^id\b|(nummer|nr)$"
    r"|\b(order|invoice|account|customer|employee|serial|phone|part|item|ticket|case|flight|card) ?(no|num|number|id)$"
)
_MONEY = re.compile(r"\b(amount|price|cost|sales|revenue|spent|paid|salary|fee|balance|profit|eur|usd|gbp|chf)s?\b")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_EXACT_PLACES = 4


def name_words(name: str) -> str:
    """A column's or table's name as words: "deathIncrease" is "death increase"."""
    return _WORD_BREAK.sub(" ", name).strip().lower()


@lru_cache(maxsize=4096)
def is_identifier(column: str) -> bool:
    """Whether the numbers in a column of this name label things, and do not measure them."""
    words = name_words(column)
    return bool(_IDENTIFIER.search(words)) and not re.match(r"(count|sum|avg|total|number of)\b", words)


def is_year(value: Cell, column: str) -> bool:
    return isinstance(value, int | float) and 1000 <= value < 3000 and bool(_YEAR.search(name_words(column)))


@lru_cache(maxsize=256)
def find_locale(name: str) -> Locale:
    """The nearest known locale. The client chose the name, so it may be anything."""
    for candidate in (name.replace("-", "_"), re.split("[-_]", name)[0]):
        try:
            return Locale.parse({"no": "nb"}.get(candidate, candidate))
        except (UnknownLocaleError, ValueError, TypeError):
            continue
    return Locale("en", "US")


def format_number(number: Decimal, locale: str, *, grouped: bool = True) -> str:
    """Every digit of `number`. Babel's own formatting rounds to 28 of them."""
    where = find_locale(locale)
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    if grouped:
        first, later = where.decimal_formats[None].grouping
        cuts = [len(whole), *range(len(whole) - first, 0, -later), 0][::-1]
        whole = get_group_symbol(where).join(whole[start:end] for start, end in pairwise(cuts))
    sign = get_minus_sign_symbol(where) if number < 0 else ""
    return f"{sign}{whole}{get_decimal_symbol(where) if fraction else ''}{fraction}"


def round_to(number: Decimal, places: int) -> Decimal:
    """Rounded as people do it: 2.5 gives 3."""
    digits = max(number.adjusted(), 0) + places + 2
    return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP, Context(prec=digits))


def format_cell(value: Cell, column: str, locale: str) -> str:
    """Plain text for a value of the named column."""
    return format_column([value], column, locale)[0]


def format_column(values: Sequence[Cell], column: str, locale: str) -> list[str]:
    """Plain text for each value. The figures get the same number of decimals, so that they line up."""
    numbers = [_as_number(value) for value in values]
    places = max((min(_count_places(number), _EXACT_PLACES) for number in numbers if number), default=0)
    if places == 1 and (_MONEY.search(name_words(column)) or any(n and abs(n) >= 1000 for n in numbers)):
        places = 2  # Money is never written 146,372.5.

    def write(value: Cell, number: Decimal | None) -> str:
        if number is None:
            return _format_other(value, locale)
        if number == number.to_integral_value() and (is_identifier(column) or is_year(value, column)):
            return format_number(number, locale, grouped=False)
        return format_number(round_to(Decimal(repr(value)), max(places, _count_places(number))), locale)

    return [write(value, number) for value, number in zip(values, numbers, strict=True)]


def _count_places(number: Decimal) -> int:
    return max(0, -int(number.as_tuple().exponent))


def _as_number(value: Cell) -> Decimal | None:
    if isinstance(value, float):
        return _shorten(value) if math.isfinite(value) else None
    return Decimal(value) if type(value) is int else None


def _format_other(value: Cell, locale: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    return _format_text(value, locale) if isinstance(value, str) else str(value)


def _shorten(value: float) -> Decimal:
    """A stored figure keeps its decimals. The endless ones of an average are rounded, but never to zero."""
    number = Decimal(repr(value)).normalize()
    # In a figure of more than 13 digits, the last ones are what adding up doubles has left.
    if number == round_to(number, _EXACT_PLACES) and len(number.as_tuple().digits) <= 13:
        return number
    return round_to(number, max(2, 3 - number.adjusted())).normalize()


def _format_text(text: str, locale: str) -> str:
    found = re.fullmatch(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d[\d:.+Z-]*))?", text, re.ASCII)
    if not found:
        return text
    from babel.dates import format_date  # Loads every time zone's name.

    try:
        day: str = format_date(date.fromisoformat(found[1]), locale=find_locale(locale))
    except ValueError:
        return text
    return day if found[2] in (None, "00:00:00") else f"{day} {found[2]}"
