"""Choosing how to read each column of a sheet, from its values."""

import re
from collections import Counter
from collections.abc import Sequence

from experts.sql.engine.files.days import day_orders, read_dates
from experts.sql.engine.files.numbers import decimal_marks, read_numbers
from experts.sql.engine.files.reading import NO_VALUE, Reading
from experts.sql.engine.files.sheet import Sheet
from experts.sql.jobs import Spelling

_WITNESSES = 300
_FAILED_FORMULA = re.compile(r"#(DIV/0!|[A-Z]+!|NAME\?)")
_BOOLEAN = Reading("CASE lower({0}) WHEN 'true' THEN true WHEN 'false' THEN false END", "truth value")


def choose_readings(sheet: Sheet, samples: Sequence[Counter[str]], spelling: Spelling) -> list[Reading]:
    """A column that could be read in two ways follows the owner, or else the other columns of its sheet."""
    filled = [Counter({v: n for v, n in each.items() if _tells_the_type(v)}) for each in samples]
    typed_in = (each for place, each in enumerate(filled) if place not in sheet.stored_fractions)
    witnesses = [value for each in typed_in for value in list(each)[:_WITNESSES]]
    marks, orders = decimal_marks(witnesses), day_orders(witnesses)
    decimal = spelling.decimal or (next(iter(marks)) if len(marks) == 1 else None) or sheet.decimal
    order = spelling.dates or (next(iter(orders)) if len(orders) == 1 else None)
    readings = []
    for place, (name, values) in enumerate(zip(sheet.layout.names, filled, strict=True)):
        reading, mark = None, "." if place in sheet.stored_fractions else decimal
        with_digits = sum(bool(re.search(r"\d", value)) for value in values)
        if values and all(value.lower() in ("true", "false") for value in values):
            reading = _BOOLEAN
        elif values and (with_digits * 3 > len(values) or len(values) < 20):
            reading = read_dates(name, values, order) or read_numbers(name, values, mark, sheet.likely_decimal)
        foreign = not all(map(str.isascii, [name, *values]))
        readings.append(reading or Reading(caveat=sheet.encoding_caveat * foreign))
    return readings


def _tells_the_type(value: str) -> bool:
    return value.lower() not in NO_VALUE and not _FAILED_FORMULA.fullmatch(value)
