"""Finding the tables and the stored values that a question is about."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from experts.sql.catalog import Catalog, Column, Relation
from experts.sql.words import COMMON_WORDS, singular, terms, words

_MOST_MENTIONS = 20
_MOST_PER_WORD = 4
_LONGEST_VALUE = 8
_MOST_WORDS = 200
_ENDINGS = ("", "s", "n", "an", "ian", "ese")  # Tents, Asian, European.


@dataclass(frozen=True)
class Mention:
    table: Relation
    column: Column
    value: str


class Lookup:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._weights: dict[str, dict[str, float]] = defaultdict(dict)
        self._whole: dict[str, list[Mention]] = defaultdict(list)
        self._parts: dict[str, list[Mention]] = defaultdict(list)
        self._neighbours: dict[str, list[str]] = defaultdict(list)
        for table in catalog.tables:
            self._index(table)

    def _index(self, table: Relation) -> None:
        comments = " ".join([table.comment, *(column.comment for column in table.columns)])
        own = terms(table.name)
        names = terms(" ".join(column.name for column in table.columns))
        # A question about orders means `orders` sooner than `order_import_errors`.
        for found, weight in ((terms(comments), 0.7), (names, 1), (own, 2 + 2 / max(len(own), 1))):
            for term in found:
                self._weights[term][table.name] = weight
        for join in table.joins:
            self._neighbours[table.name].insert(0, join.table)
            self._neighbours[join.table].append(table.name)
        for column in table.columns:
            for value in column.values:
                mention, parts = Mention(table, column, value), words(value)
                self._whole["".join(parts)].append(mention)
                for part in set(parts) if len(parts) > 1 else ():
                    if len(self._parts[part]) <= _MOST_PER_WORD:
                        self._parts[part].append(mention)

    def mentions(self, question: str) -> list[Mention]:
        """Values that the question holds whole, the longest first, then those that share a rare word with it."""
        asked = words(question)[:_MOST_WORDS]
        found: list[Mention] = []
        covered: set[str] = set()
        for length in range(_LONGEST_VALUE, 0, -1):
            for start in range(len(asked) - length + 1):
                phrase = "".join(asked[start : start + length])  # "North Carolina" may be stored as NorthCarolina.
                for each in self._spelled_like(phrase):
                    # "in" and "or" are no states, unless they are written IN and OR.
                    if phrase not in COMMON_WORDS or (len(phrase) > 1 and phrase.upper() in question.split()):
                        found.append(each)
                        covered.update(asked[start : start + length])
        for word in asked:
            sharing = self._parts.get(word, ())
            explained = word in covered or word in COMMON_WORDS or singular(word) in self._weights
            if len(word) > 2 and len(sharing) <= _MOST_PER_WORD and not explained:
                found += sharing
        return list({id(each): each for each in found}.values())[:_MOST_MENTIONS]

    def _spelled_like(self, phrase: str) -> list[Mention]:
        stems = (phrase.removesuffix(ending) for ending in _ENDINGS if len(phrase) > len(ending) + 2 or not ending)
        return next(filter(None, map(self._whole.get, stems)), [])

    def rank(self, question: str, earlier: str, mentions: list[Mention]) -> list[Relation]:
        """The tables that have to do with the question, the best first, with those that join them."""
        scores: dict[str, float] = defaultdict(float)
        for text, share in ((question, 1), (earlier, 0.5)):
            for term in sorted(terms(text)):
                holders = self._weights.get(term, {})
                for name, weight in holders.items():
                    scores[name] += share * weight * math.log(1 + len(self._catalog.tables) / len(holders))
        spread = Counter(each.value for each in mentions)
        for name, value in dict.fromkeys((each.table.name, each.value) for each in mentions):
            scores[name] += 2 * math.log(1 + len(self._catalog.tables) / spread[value]) / spread[value] ** 0.5
        for name, score in sorted(scores.items(), key=lambda pair: -pair[1])[:5]:
            for neighbour in list(dict.fromkeys(self._neighbours.get(name, ())))[:8]:
                scores[neighbour] += score * 0.4 * (neighbour != name)
        ranked = sorted(scores, key=lambda name: (-scores[name], name))
        return [table for name in ranked if (table := self._catalog.table(name))]
