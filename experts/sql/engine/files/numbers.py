"""Figures as people write them: 1.234,50 €, (89.90), 12 %."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from askdesk.figures import is_identifier
from experts.sql.engine.files.reading import MOST, Reading
from experts.sql.engine.files.sheet import text_literal

# These patterns are run by Python on a sample, and by DuckDB on every row.
_ODD, _USUAL = "０１２３４５６７８９．，−–－\u00a0\u202f\u2009’", "0123456789.,---   '"
_OTHER = {".": ",", ",": "."}
_TO_USUAL = str.maketrans(_ODD, _USUAL)
_PLAIN_WHOLE = r"-?(?:0|[1-9]\d{0,14})"
_PLAIN = _PLAIN_WHOLE + r"(?:\.\d+)?"
_SIGNS = r"[A-Z]{0,2}[$€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|NOK|SEK|DKK|PLN|CZK|JPY|CNY|CAD|AUD|INR|kr\.?|Fr\."
_UNIT = re.compile(
    rf"^[-+( ]*({_SIGNS})|\d(?: ?({_SIGNS}|[%‰]|°[CF]?|k?g|[kcm]m|ml|lbs?)| ([^\W\d_][^\s\d()]{{0,7}}))[-)]?$"
)
_MONTH = re.compile(r"(?i)(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*|[ap]m")
_CODE = re.compile(r"0\d+|\d{16,}|\+\d{8,}")
_FOOTNOTE = r" ?(?:[*†‡]+|(?:\[\w{1,2}\])+)$"
_EITHER_WAY = r"\D*[1-9]\d?\d?[.,]\d\d\d\D*"
_LOST_DIGITS = re.compile(r"\d[.,]\d+E\+\d\d")


def _digits(decimal: str) -> str:
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{mark}\d{{3}})+" for mark in (group, " ", "'"))
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" * (decimal == ".")
    return rf"(?:(?:{grouped}{indian}|0|[1-9]\d{{0,14}})(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d\d?)?"


@cache
def _pattern(decimal: str) -> re.Pattern[str]:
    digits = _digits(decimal)
    return re.compile(rf"[-+]? ?{digits}|{digits} ?-|\( ?{digits} ?\)", re.ASCII)


def _bare(value: str) -> tuple[str, str]:
    """The figure and its unit."""
    if value.isascii() and value.isdecimal():
        return value, ""
    text = re.sub(_FOOTNOTE, "", value).translate(_TO_USUAL)
    found = _UNIT.search(text)
    unit = found and (found[1] or found[2] or found[3])
    return (text.replace(unit, "").strip(), unit) if unit and not _MONTH.fullmatch(unit) else (text, "")


def _only_with(decimal: str, figure: str) -> bool:
    return bool(_pattern(decimal).fullmatch(figure)) and not _pattern(_OTHER[decimal]).fullmatch(figure)


def decimal_marks(values: Iterable[str]) -> Counter[str]:
    """How many of these can be read with only one of the two marks."""
    figures = (_bare(value)[0] for value in values if value[-1] != "." and not value.isdecimal())
    return Counter(mark for figure in figures for mark in ".," if _only_with(mark, figure))


def read_numbers(name: str, values: Counter[str], decimal: str | None, likely: str) -> Reading | None:
    """`decimal` is the file's decimal mark, if that is known. The column's own values come before it."""
    if any(map(_CODE.fullmatch, values)):
        return None
    if is_identifier(name):
        return _read_identifiers(name, values)
    bare = {value: _bare(value) for value in values}
    own = decimal_marks(values)
    mark = max(".,", key=lambda each: (own[each], each == (decimal or likely)))
    units = Counter(unit for figure, unit in bare.values() if unit and _pattern(mark).fullmatch(figure))
    unit = units.most_common(1)[0][0] if units else ""
    fitting = [v for v, (figure, its) in bare.items() if its in ("", unit) and _pattern(mark).fullmatch(figure)]
    # "5 million" among plain figures is not a 5.
    if unit.isalpha() and not re.fullmatch(_SIGNS, unit) and any(not bare[value][1] for value in fitting):
        unit, fitting = "", [value for value in fitting if not bare[value][1]]
    either = next((value for value in fitting if re.fullmatch(_EITHER_WAY, bare[value][0])), "")
    other = _OTHER[mark]
    # 12.7 among 1,5 and 2,25 has only one reading.
    strays = [v for v, (figure, its) in bare.items() if its in ("", unit) and _only_with(other, figure) and not either]
    if sum(values[each] for each in fitting + strays) < MOST * values.total():
        return _explain_mixture(name, values, bare)
    unclear = either if len(own) > 1 or not (own or decimal) else ""
    caveat = unclear and (
        f'In {name}, "{unclear}" could be read in two ways. "{mark}" was taken as the decimal mark. '
        "If that is wrong, store the figures as numbers in an .xlsx file, or set decimal."
    )
    sql = _sql(
        [bare[value][0] for value in fitting], mark, unit, plain=all(re.fullmatch(_PLAIN, v, re.ASCII) for v in fitting)
    )
    if strays:
        also = _sql([bare[value][0] for value in strays], other, unit, plain=False)
        sql = f"CASE WHEN NOT regexp_full_match({{0}}, '{_EITHER_WAY}') THEN coalesce({sql}, {also}) END"
        fitting += strays
    if unit == "%" and (share := next((v for v in fitting if re.fullmatch(r"-?0[.,]\d*[1-9]\d*", v)), "")):
        caveat = f'In {name}, "{share}" has no % sign, unlike other values. It was read as {share}%.'
    if marked := any(re.search(_FOOTNOTE, value) for value in fitting):
        sql = sql.replace("{0}", f"regexp_replace({{0}}, '{_FOOTNOTE}', '')")
    return Reading(sql, "number", unit and f"in {unit}", caveat, misfits=marked or len(fitting) < len(values))


def _read_identifiers(name: str, values: Counter[str]) -> Reading | None:
    if lost := next(filter(_LOST_DIGITS.fullmatch, values), None):
        return Reading(
            caveat=f'{name} holds codes that a spreadsheet has rounded, such as "{lost}". Export it as text.'
        )
    if all(re.fullmatch(_PLAIN_WHOLE + r"(\.0)?", value, re.ASCII) for value in values):
        return Reading(f"CASE WHEN regexp_full_match({{0}}, '{_PLAIN_WHOLE}(\\.0)?') THEN {{0}}::BIGINT END", "number")
    return None


def _explain_mixture(name: str, values: Counter[str], bare: dict[str, tuple[str, str]]) -> Reading | None:
    kinds = {}
    for value, (figure, unit) in bare.items():
        marks = [mark for mark in ".," if _pattern(mark).fullmatch(figure)]
        if not marks or (unit.isalpha() and not re.fullmatch(_SIGNS, unit)):
            return None
        kinds[unit, marks[0]] = value
    examples = " and ".join(f'"{each}"' for each in list(kinds.values())[:2])
    return Reading(caveat=f"{name} mixes units or decimal marks, as in {examples}, so it was read as text.")


def _sql(figures: list[str], decimal: str, unit: str, *, plain: bool) -> str:
    whole = not any(re.search(rf"\{decimal}\d*[1-9]|[eE]", each) for each in figures)
    if plain and decimal == ".":
        pattern, kind = (_PLAIN_WHOLE + r"(?:\.0+)?", "BIGINT") if whole else (_PLAIN, "DOUBLE")
        return f"CASE WHEN regexp_full_match({{0}}, '{pattern}') THEN {{0}}::{kind} END"
    usual = f"translate({{0}}, '{_ODD}', {text_literal(_USUAL)})"
    text = f"CASE WHEN strlen({{0}}) = length({{0}}) THEN {{0}} ELSE {usual} END"
    text = f"trim(replace({text}, {text_literal(unit)}, ''))" if unit else text
    fits = f"regexp_full_match(x, {text_literal(_pattern(decimal).pattern)})"
    fits += f" AND NOT regexp_matches(x, '\\{decimal}\\d*[1-9]|[eE]')" * whole
    digits = "trim(x, '-+() ')"
    for mark in (_OTHER[decimal], " ", "'"):
        digits = f"replace({digits}, {text_literal(mark)}, '')"
    value = f"replace({digits}, ',', '.')::DOUBLE * CASE WHEN x[1] IN ('-', '(') OR suffix(x, '-') THEN -1 ELSE 1 END"
    typed = f"TRY_CAST({value} AS BIGINT)" if whole else value
    return f"list_transform([{text}], lambda x: CASE WHEN {fits} THEN {typed} END)[1]"
