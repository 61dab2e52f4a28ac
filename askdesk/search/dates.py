"""When a document was written or came into force, as far as it says."""

import re
from collections.abc import Mapping
from datetime import date

# In English, German and the Scandinavian languages. In full, as "Marketing 2026" names no month.
_MONTHS = [
    *("jan(?:uary?|uari)?", "feb(?:ruary?|ruari)?", "m[aä]r(?:ch|z|s|ts)?", "apr(?:il)?", "ma[yij]", "jun[ei]?"),
    *("jul[yi]?", "aug(?:usti?)?", "sep(?:t|tember)?", "o[ck]t(?:ober)?", "nov(?:ember)?", "de[czs](?:ember)?"),
]
_YEAR = r"(?<![\d])((?:19[89]|20[0-4])\d)"
_NUMERIC = re.compile(rf"{_YEAR}(?:([-_./]?)(0[1-9]|1[0-2])\2(0[1-9]|[12]\d|3[01])|-(0[1-9]|1[0-2])\b)")
_DOTTED = re.compile(rf"\b(\d\d?)\.(\d\d?)\.{_YEAR}\b")
_SLASHED = re.compile(rf"\b(\d\d?)/(\d\d?)/{_YEAR}\b")
_SPELLED = re.compile(rf"(?:\b(\d\d?)\w{{0,2}}\.? )?\b({'|'.join(_MONTHS)})\.? (?:(\d\d?)\w{{0,2}},? )?{_YEAR}\b")
_STATED = re.compile(
    r"\b(?:effective|valid from|in force|updated|revised|reviewed|published|issued|edition|version|dated|"
    r"(?:date|stand)(?=:)|gültig ab|gjelder fra|oppdatert|mise à jour|actualizado)\b[^\n]{0,40}"
)
_DECLARED = ("effective", "updated", "last_updated", "date")


def date_in(text: str) -> str:
    """ISO 8601, as exact as the text is: "2026", "2026-03" or "2026-03-01". Of 01/02/2026, only the year is sure."""
    text = text.lower()
    if found := _NUMERIC.search(text):
        return _iso(found[1], found[3] or found[5], found[4])
    if found := _DOTTED.search(text):
        return _iso(found[3], found[2], found[1])
    if found := _SLASHED.search(text):
        month, day = sorted([found[1], found[2]], key=int)
        return _iso(found[3], month, day) if int(day) > 12 or int(day) == int(month) else found[3]
    if found := _SPELLED.search(text):
        month = next(number for number, name in enumerate(_MONTHS, 1) if re.match(name, found[2]))
        return _iso(found[4], str(month), found[1] or found[3])
    return max(re.findall(rf"{_YEAR}(?!\d)", text), default="")


def without_dates(name: str) -> str:
    name = name.lower()
    for pattern in (_NUMERIC, _DOTTED, _SLASHED):
        name = pattern.sub(" ", name)
    return re.sub(rf"{_YEAR}(?:-\d\d)?(?!\d)", " ", _SPELLED.sub(" ", re.sub(r"_|-(?!\d\d\b)", " ", name)))


def is_dateline(text: str) -> bool:
    """Whether it says when the document was written, and nothing else."""
    return len(text) <= 40 and _STATED.match(text.lower().removeprefix("last ")) is not None and bool(date_in(text))


def _iso(year: str, month: str, day: str | None) -> str:
    try:
        return date(int(year), int(month), int(day or 1)).isoformat()[: 10 if day else 7]
    except ValueError:
        return year


def date_of(source: str, title: str, opening: str, facts: Mapping[str, str], properties: str) -> str:
    """The file system's time is never used: copying a folder resets it."""
    declared = (date_in(facts.get(key, "")) for key in _DECLARED)
    stated = (date_in(found) for found in _STATED.findall(opening.lower()))
    in_text = next(filter(None, [*declared, *stated]), "")
    named = next(filter(None, map(date_in, [source.rpartition("/")[2], title, source])), "")
    return in_text if in_text and in_text.startswith(named) else named or date_in(properties)
