"""Reading a number as people write it."""

import re
from decimal import Decimal

from babel.numbers import get_decimal_symbol

from askdesk.figures import find_locale

LEAD = r"(?:(?<![\w)])[-−][€$£]?)?(?:(?<![^\s€$£−-])[.,])?"
"""What belongs to a number before its first digit: the minus of -€5 but not of 10-15, the point of .5 but not kr.5."""


def read_number(written: str, locale: str) -> int | float | None:
    """The locale decides only what "1.200" and "1,200" mean: "12,5" and "1,200.50" have one reading."""
    written = re.sub(r"^(-?)(?=[.,])", r"\g<1>0", re.sub(r"^[-−][€$£]?", "-", written))
    point = get_decimal_symbol(find_locale(locale))
    for mark in (point, *{".", ","} - {point}):
        whole, _, decimals = written.partition(mark)
        if re.fullmatch(r"-?(\d{1,18}|[1-9]\d{0,2}(\D\d{3}){1,5})", whole) and re.fullmatch(r"\d{0,18}", decimals):
            number = Decimal(re.sub(r"[^-\d]", "", whole) + f".{decimals}")
            return int(number) if number == int(number) else float(number)
    return None
