"""Ordering chunks by keywords and vectors together, and judging whether they bear on the question at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from askdesk.models.embeddings import Vectors
from askdesk.search.chunking import Chunk
from askdesk.search.query import Query
from askdesk.search.relevance import relevance
from askdesk.search.snapshot import Snapshot
from askdesk.search.spelling import respellings
from askdesk.search.words import is_code, stem

_CANDIDATES = 200
_CLOSER_LOOK = 30
_MOST_GUESSES = 2
_VECTOR_SHARE = 0.5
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


@dataclass(frozen=True)
class Evidence:
    """What speaks for a chunk. Each figure is from 0 to 1."""

    keywords: float
    """BM25, as a share of the best chunk's."""
    cosine: float | None
    coverage: float
    """How much of the question the chunk and its headings hold, rare words counting for more."""
    focus: float
    """The same for its best sentence."""
    phrasing: float
    """How many of the question's neighbouring words are near each other here too."""
    codes: float | None
    """How many of the question's codes it holds, if there are any."""


@dataclass(frozen=True)
class Ranked:
    row: int
    chunk: Chunk
    evidence: Evidence
    order: float
    score: float


def weigh(snapshot: Snapshot, query: Query) -> list[Word]:
    words: dict[frozenset[str], Word] = {}
    # As if there were some more chunks without the word: among three files, no word is common yet.
    size, guesses = snapshot.size + 50, 0
    for text, weight in query.words.items():
        spelling, counts = text, _counts(snapshot, text)
        if not counts and guesses < _MOST_GUESSES:
            guesses += 1
            known = (each for each in respellings(text) if snapshot.frequency(stem(each, snapshot.languages[0])))
            spelling = next(known, text) if snapshot.size else text
            counts = _counts(snapshot, spelling)
        rarity = math.log(size / (max(counts.values(), default=0) + 1)) / math.log(size)
        stems = frozenset(counts or [text])
        words.setdefault(stems, Word(spelling, stems, weight, rarity))
    return list(words.values())


def _counts(snapshot: Snapshot, word: str) -> dict[str, int]:
    """In how many chunks each of its stems occurs, of those that do."""
    stems = {stem(word, language) for language in snapshot.languages}
    return {each: count for each in stems if (count := snapshot.frequency(each))}


def rank(
    snapshot: Snapshot, words: Sequence[Word], meaning: Meaning | None, hidden: Hidden, limit: int
) -> list[Ranked]:
    pool = max(_CANDIDATES, limit)
    bm25 = snapshot.keyword_scores([(sorted(word.stems), word.weight) for word in words], hidden.files, pool)
    best = max(bm25.values(), default=1.0)
    share, cosines, candidates = 0.0, None, set(bm25)
    if meaning and snapshot.vectors is not None:
        share = _VECTOR_SHARE if meaning.understood else _FOREIGN_VECTOR_SHARE
        cosines = (snapshot.vectors @ meaning.vector - meaning.floor) / (1 - meaning.floor)
        cosines[hidden.rows] = -np.inf
        nearest = np.argpartition(-cosines, min(pool, snapshot.size - 1))[:pool]
        candidates.update(nearest[~hidden.rows[nearest]].tolist())
    mixed = {
        row: (1 - share) * bm25.get(row, 0.0) / best + (share * 2 * float(cosines[row]) if cosines is not None else 0)
        for row in sorted(candidates)
    }
    chosen = sorted(mixed, key=mixed.__getitem__, reverse=True)[: max(_CLOSER_LOOK, limit)]
    # The best keyword matches always get a look: an exact code means nothing to a vector.
    fetched = snapshot.fetch(sorted({*chosen, *list(bm25)[:5]}))
    ranked = []
    for row, (chunk, terms) in sorted(fetched.items()):
        cosine = None
        if cosines is not None and meaning and meaning.understood and snapshot.vectors is not None:
            cosine = max(0.0, float(cosines[row])) if snapshot.vectors[row].any() else None
        evidence = _examine(words, terms, bm25.get(row, 0.0) / best, cosine)
        order = mixed[row] + 0.3 * evidence.focus + 0.1 * evidence.phrasing + (evidence.codes or 0)
        ranked.append(
            Ranked(row, chunk, evidence, order, relevance(evidence.coverage, evidence.cosine, evidence.codes or 0))
        )
    return sorted(ranked, key=lambda each: -each.order)[:limit]


def _examine(words: Sequence[Word], terms: str, keywords: float, cosine: float | None) -> Evidence:
    which = {each: number for number, word in enumerate(words) for each in word.stems}
    lines = [[(at, which[term]) for at, term in enumerate(line.split()) if term in which] for line in terms.split("\n")]
    context, *sentences = [{number for _, number in line} for line in lines]
    weights = [word.weight * word.rarity for word in words]

    def held(numbers: set[int]) -> float:
        return sum(weights[number] for number in numbers) / (sum(weights) or 1)

    everywhere = context.union(*sentences)
    pairs = {one for line in lines for (at, one), (to, other) in pairwise(line) if other == one + 1 and to - at <= 3}
    codes = [number in everywhere for number, word in enumerate(words) if is_code(word.text) and word.weight == 1]
    return Evidence(
        keywords,
        cosine,
        coverage=held(everywhere),
        focus=max((held(context | sentence) for sentence in sentences), default=0.0),
        phrasing=len(pairs) / max(1, len(words) - 1),
        codes=sum(codes) / len(codes) if codes else None,
    )
