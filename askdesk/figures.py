"""Writing a value the way the asker's locale does."""

import math
import re
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from itertools import pairwise

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol, get_minus_sign_symbol

from askdesk.events import Cell

_YEAR = re.compile(r"\b(years?|yr|fy|jahr|år|aar|année|annee|año|ano|anno|jaar|vuosi|rok|год)\b|(jahr|år)$|年")
_IDENTIFIER = re.compile(
    r"\b(id|ids|key|code|zip|zipcode|postcode|plz|sku|ean|isbn|fips|phone|ref|rowid)$|^id\b|(nummer|nr)$"
    r"|\b(order|invoice|account|customer|employee|serial|phone|part|item|ticket|case|flight|card) ?(no|num|number|id)$"
)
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
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        return _format_text(value, locale)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    number = Decimal(value) if isinstance(value, int) else _shorten(value)
    whole = number == number.to_integral_value()
    return format_number(number, locale, grouped=not (whole and (is_identifier(column) or is_year(value, column))))


def _shorten(value: float) -> Decimal:
    """A stored figure keeps its decimals. The endless ones of an average are rounded, but never to zero."""
    number = Decimal(repr(value)).normalize()
    if number == round_to(number, _EXACT_PLACES):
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
