"""Ordering chunks by keywords and vectors together, and judging whether they bear on the question at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from askdesk.models.embeddings import Vectors
from askdesk.search.chunking import Chunk
from askdesk.search.query import Query
from askdesk.search.relevance import Evidence, relevance
from askdesk.search.snapshot import Snapshot
from askdesk.search.terms import Terms
from askdesk.search.words import COMPOUNDING, is_code, stem

_CANDIDATES = 100
_CLOSER_LOOK = 30
_VOUCHING = 3
_MOST_GUESSES = 3
_VECTOR_SHARE = 0.6
_FOREIGN_VECTOR_SHARE = 0.1


@dataclass(frozen=True)
class Meaning:
    """The question's vector, and how far to trust it."""

    vector: Vectors
    floor: float = 0.0
    understood: bool = True
    """False when the model does not know the question's language: it then finds all such text alike."""


@dataclass(frozen=True)
class Hidden:
    files: Sequence[int]
    rows: NDArray[np.bool_]


@dataclass(frozen=True)
class Word:
    text: str
    stems: frozenset[str]
    weight: float
    rarity: float
    known: bool
    """Whether any document has it."""


class Ranked(NamedTuple):
    row: int
    chunk: Chunk
    score: float


def weigh(snapshot: Snapshot, query: Query) -> list[Word]:
    words: dict[frozenset[str], Word] = {}
    # As if there were some more chunks without the word: among three files, no word is common yet.
    size = snapshot.size + 50
    unknown = [text for text in query.words if not _counts(snapshot, text)][:_MOST_GUESSES]
    for text, weight in query.words.items():
        meant = snapshot.guess(text) if text in unknown and snapshot.size else [text]
        for each in meant:
            counts = _counts(snapshot, each) or _in_compounds(snapshot, each, query.language)
            rarity = math.log(size / (max(counts.values(), default=0) + 1)) / math.log(size)
            stems = frozenset(counts or [each])
            words.setdefault(stems, Word(each, stems, weight / len(meant), rarity, bool(counts)))
    return list(words.values())


def _counts(snapshot: Snapshot, word: str) -> dict[str, int]:
    """In how many chunks each of its stems occurs, of those that do."""
    stems = {stem(word, language) for language in snapshot.languages}
    return {each: count for each in stems if (count := snapshot.frequency(each))}


def _in_compounds(snapshot: Snapshot, word: str, language: str) -> dict[str, int]:
    """The same for the words that it begins: "Übernachtung" in "Übernachtungskosten"."""
    start = stem(word, language)
    return snapshot.compounds(start) if language in COMPOUNDING and word.isalpha() and len(start) >= 5 else {}


def rank(
    snapshot: Snapshot, words: Sequence[Word], meaning: Meaning | None, hidden: Hidden, limit: int
) -> list[Ranked]:
    pool = max(_CANDIDATES, limit)
    bm25 = snapshot.keyword_scores([(sorted(word.stems), word.weight) for word in words], hidden.files, pool)
    best = max(bm25.values(), default=1.0)
    cosines = _cosines(snapshot, meaning, hidden, list(bm25), pool)
    understood = meaning is not None and meaning.understood
    share = 0.0 if not cosines else _VECTOR_SHARE if understood else _FOREIGN_VECTOR_SHARE
    mixed = {
        row: (1 - share) * bm25.get(row, 0.0) / best + share * 2 * cosines.get(row, 0.0)
        for row in sorted({*bm25, *cosines})
    }
    chosen = sorted(mixed, key=mixed.__getitem__, reverse=True)[: max(_CLOSER_LOOK, limit)]
    # The best keyword matches always get a look: an exact code means nothing to a vector.
    fetched = snapshot.fetch(sorted({*chosen, *list(bm25)[:5]}))
    examiner, ranked = _Examiner(words), []
    for row, (chunk, terms) in sorted(fetched.items()):
        evidence = examiner.examine(terms, max(0.0, cosines[row]) if understood and row in cosines else None)
        order = mixed[row] + 0.45 * evidence.focus + 0.2 * evidence.phrasing + (evidence.codes or 0)
        # A chunk that only repeats its heading matches well, being short, and says nothing.
        order -= 0.5 * (bool(chunk.heading) and terms.repeats_heading)
        ranked.append((order, Ranked(row, chunk, relevance(evidence))))
    return _falling([each for _, each in sorted(ranked, key=lambda each: -each[0])])[:limit]


def _cosines(
    snapshot: Snapshot, meaning: Meaning | None, hidden: Hidden, rows: Sequence[int], count: int
) -> dict[int, float]:
    """Of these rows and the nearest ones, but for those that have no vector yet."""
    if meaning is None or snapshot.vectors is None:
        return {}
    rows = [*rows, *snapshot.vectors.nearest(meaning.vector, hidden.rows, count)]
    cosines = zip(rows, snapshot.vectors.cosines(meaning.vector, rows).tolist(), strict=True)
    embedded = ((row, cosine) for row, cosine in cosines if cosine or snapshot.vectors.all[row].any())
    return {row: (cosine - meaning.floor) / (1 - meaning.floor) for row, cosine in embedded}


def _falling(ranked: Sequence[Ranked]) -> list[Ranked]:
    """Scores that agree with the order: a chunk is as likely to be relevant as those that it outranks.

    Only the first few vouch for the question, since among many chunks one fits by chance.
    """
    most = max((each.score for each in ranked[:_VOUCHING]), default=0.0)
    scores = [*accumulate((each.score for each in reversed(ranked)), max)][::-1]
    return [Ranked(each.row, each.chunk, min(score, most)) for each, score in zip(ranked, scores, strict=True)]


class _Examiner:
    """Knows the question's words by their numbers."""

    def __init__(self, words: Sequence[Word]) -> None:
        self._numbers = {each: number for number, word in enumerate(words) for each in word.stems}
        total = sum(word.weight * word.rarity for word in words) or 1
        self._shares = [word.weight * word.rarity / total for word in words]
        self._codes = {number for number, word in enumerate(words) if is_code(word.text) and word.weight == 1}
        self._unknown = self._share({at for at, word in enumerate(words) if not word.known and word.text.isalpha()})

    def _share(self, numbers: set[int]) -> float:
        return sum(map(self._shares.__getitem__, numbers))

    def examine(self, terms: Terms, cosine: float | None) -> Evidence:
        lines: dict[int, set[int]] = {}
        pairs, last_place, last_number = set(), 0, -2
        for place, line, number in terms.find(self._numbers):
            if number == last_number + 1 and place - last_place <= 3 and line in lines:
                pairs.add(number)
            lines.setdefault(line, set()).add(number)
            last_place, last_number = place, number
        context = lines.pop(0, set())
        everywhere = context.union(*lines.values())
        coverage, gaps = self._share(everywhere), len(self._shares) - 1
        return Evidence(
            cosine,
            coverage=coverage,
            focus=max((self._share(context | each) for each in lines.values()), default=coverage),
            phrasing=len(pairs) / gaps if gaps > 0 else coverage,
            unknown=self._unknown,
            codes=len(self._codes & everywhere) / len(self._codes) if self._codes else None,
        )
