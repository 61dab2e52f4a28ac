"""The numbers that Word prints before clauses, steps and headings. The file holds only the rules for counting."""

import re
from typing import Any

from docx.oxml.ns import qn

_VALUE = qn("w:val")
_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


class Numbering:
    """It counts as it goes, so it must be shown every paragraph, once and in order."""

    def __init__(self, numbering: Any, styles: dict[str, Any]) -> None:
        self._lists = _by(numbering, "w:num", "w:numId")
        self._schemes = _by(numbering, "w:abstractNum", "w:abstractNumId")
        self._styles = styles
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def label(self, paragraph: Any) -> str:
        """Such as "4.2" or "(b)". It is empty for a bullet, and for a kind of numeral that is not known here."""
        name, level = self._setting(paragraph, "w:numId"), int(self._setting(paragraph, "w:ilvl") or 0)
        own = self._lists.get(name)
        if (scheme := _value(own, "w:abstractNumId")) not in self._schemes:
            return ""
        overrides = _by(own, "w:lvlOverride", "w:ilvl")
        rules = _by(self._schemes[scheme], "w:lvl", "w:ilvl")
        rules |= {at: rule for at, each in overrides.items() if (rule := each.find(qn("w:lvl"))) is not None}
        # Lists on one scheme count on from each other, unless one says where it starts.
        counts = {at: count for at, count in self._counts.get(scheme, {}).items() if at <= level}
        restart = "" if (name, level) in self._begun else _value(overrides.get(str(level)), "w:startOverride")
        if level in counts:
            counts[level] += 1
        for at in range(min(level, 8) + 1):
            counts.setdefault(at, int(_value(rules.get(str(at)), "w:start") or 0))
        self._counts[scheme] = counts = counts | ({level: int(restart)} if restart else {})
        self._begun.add((name, level))
        pieces = re.split(r"%([1-9])", _value(rules.get(str(level)), "w:lvlText"))
        shown = [int(each) - 1 for each in pieces[1::2]]
        pieces[1::2] = [_numeral(counts.get(at, 0), _value(rules.get(str(at)), "w:numFmt")) for at in shown]
        return "".join(pieces).strip() if shown and all(pieces[1::2]) else ""

    def _setting(self, paragraph: Any, tag: str) -> str:
        holder, style = paragraph, paragraph.style
        for _ in range(10):  # Styles inherit, in a damaged file from themselves.
            if value := _value(holder, "w:pPr", "w:numPr", tag):
                return value
            holder = self._styles.get(style)
            style = _value(holder, "w:basedOn")
        return ""


def _by(parent: Any, tag: str, key: str) -> dict[str, Any]:
    return {} if parent is None else {each.get(qn(key)): each for each in parent.findall(qn(tag))}


def _value(parent: Any, *path: str) -> str:
    found = None if parent is None else parent.find("/".join(map(qn, path)))
    return "" if found is None else str(found.get(_VALUE, ""))


def _numeral(count: int, kind: str) -> str:
    numerals = {"": str(count), "decimal": str(count), "decimalZero": f"{count:02}"}
    if 0 < count < 100:
        letter, roman = chr(ord("a") + (count - 1) % 26) * ((count + 25) // 26), _TENS[count // 10] + _ONES[count % 10]
        numerals |= {"lowerLetter": letter, "upperLetter": letter.upper()}
        numerals |= {"lowerRoman": roman, "upperRoman": roman.upper()}
    return numerals.get(kind, "")
