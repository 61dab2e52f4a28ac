"""Matching a question to the owner's saved queries."""

import re
import unicodedata
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from babel.numbers import parse_decimal

from askdesk.asker import Asker
from askdesk.figures import find_locale
from experts.sql.catalog import Catalog
from experts.sql.jobs import FindValue, Parameter
from experts.sql.lookup import Mention
from experts.sql.settings import SLOT, SavedQuery
from experts.sql.words import fold_value, terms

_LONGEST_QUESTION = 300
_NEAR = 0.5
_MOST_NEAR = 3
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SHAPES = {
    "integer": rf"\d{{1,15}}|{'|'.join(_NUMBER_WORDS)}",
    "number": r"-?\d[\d.,]{0,20}",
    "year": r"[12]\d{3}|this year|last year",
    "date": r"\d{4}-\d\d-\d\d|today|yesterday",
}
# Free text that holds one of these is likely to hold a second condition, which the query would pass over.
_MORE_THAN_A_VALUE = re.compile(r",|\b(and|or|not|except|without|but|in|by|per|for|since|before|after|last)\b", re.I)


@dataclass(frozen=True)
class Match:
    query: SavedQuery
    values: Mapping[str, Parameter]

    @property
    def question(self) -> str:
        return SLOT.sub(lambda slot: str(self.values[slot[1]]), self.query.question)


class SavedQueries:
    def __init__(self, queries: Sequence[SavedQuery], catalog: Catalog) -> None:
        self._queries = queries
        self._catalog = catalog
        self._patterns = [(each, _pattern(text, each)) for each in queries for text in (each.question, *each.also)]
        columns = {kind: catalog.column(kind) for each in queries for kind in each.slots.values()}
        self._values = {
            path: {fold_value(v): v for v in found[1].values[::-1]} for path, found in columns.items() if found
        }
        dates = (str(c.high)[:4] for table in catalog.tables for c in table.columns if c.kind == "date")
        self._last_year = max((int(year) for year in dates if year.isdecimal()), default=None)

    async def sure(
        self, question: str, asker: Asker, find: Callable[[FindValue], Awaitable[str | None]]
    ) -> Match | None:
        """The saved query that asks just this, with a value of the right type in each slot."""
        if len(question) > _LONGEST_QUESTION:
            return None
        for query, pattern in self._patterns:
            if not (found := pattern.fullmatch(_tidy(question))):
                continue
            values: dict[str, Parameter | None] = {}
            for slot, text in found.groupdict().items():
                kind = query.type_of(slot)
                values[slot] = await self._stored(kind, text, find) if "." in kind else _read(kind, text, asker)
            if None not in values.values():
                return Match(query, {slot: value for slot, value in values.items() if value is not None})
        return None

    def near(self, question: str) -> list[SavedQuery]:
        asked = terms(question)

        def likeness(query: SavedQuery) -> float:
            wordings = (terms(SLOT.sub(" ", each)) for each in (query.question, *query.also))
            return max(len(asked & own) / len(own) + len(asked & own) / 100 if own else 0 for own in wordings)

        return [q for q in sorted(self._queries, key=likeness, reverse=True)[:_MOST_NEAR] if likeness(q) >= _NEAR]

    def example(self, query: SavedQuery, question: str = "", mentions: Sequence[Mention] = ()) -> str | None:
        """Its question with each slot filled, from the asker's own words where they hold a value."""
        values: dict[str, Parameter] = {}
        for slot in SLOT.findall(query.question):
            kind = query.type_of(slot)
            if found := self._catalog.column(kind):
                choices = [*(m.value for m in mentions if m.column is found[1]), *found[1].values[:1], found[1].high]
            else:
                shape = r"\d{1,3}" if kind == "integer" else _SHAPES.get(kind, "(?!)")
                usual = {"integer": 5, "number": 100, "year": self._last_year, "date": "yesterday"}.get(kind)
                choices = [*re.findall(rf"\b(?:{shape})\b", question), usual]
            if choices[0] is None:
                return None
            values[slot] = choices[0]
        return Match(query, values).question

    async def _stored(self, path: str, text: str, find: Callable[[FindValue], Awaitable[str | None]]) -> str | None:
        found = self._catalog.column(path)
        if found and text in found[1].values:
            return text
        known = self._values.get(path, {})
        bare = re.sub(r"(?i)^the ", "", text)
        return known.get(fold_value(text)) or known.get(fold_value(bare)) or await find(FindValue(path, bare))


def _tidy(question: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", question).replace("’", "'").split()).strip("?!.？。¿ ")
    return re.sub(r"(?i)^please,? |,? please$", "", text)


def _pattern(wording: str, query: SavedQuery) -> re.Pattern[str]:
    pattern = ""
    for place, part in enumerate(SLOT.split(_tidy(wording))):
        if place % 2:
            pattern += f"(?P<{part}>{_SHAPES.get(query.type_of(part), '.{1,100}?')})"
        else:
            text = re.sub(r"(?i)\bthe\\ ", "(?:the )?", re.escape(part))
            pattern += re.sub(r"\b(in|during|on)\\ $", r"(?:\1 |(?=(?:this|last) year|today|yesterday))", text)
    return re.compile(pattern, re.IGNORECASE)


def _read(kind: str, text: str, asker: Asker) -> Parameter | None:
    word, today = text.lower(), asker.today()
    with suppress(ValueError):
        match kind:
            case "integer":
                return _NUMBER_WORDS.index(word) + 1 if word in _NUMBER_WORDS else int(text)
            case "number":
                return float(parse_decimal(text, find_locale(asker.locale), strict=True))
            case "year":
                return {"this year": today.year, "last year": today.year - 1}.get(word) or int(text)
            case "date":
                days = {"today": today, "yesterday": date.fromordinal(today.toordinal() - 1)}
                return days.get(word) or date.fromisoformat(text)
        if quoted := re.fullmatch(r'["“](.+)["”]', text):
            return quoted[1]
        return None if _MORE_THAN_A_VALUE.search(text) else text
    return None
