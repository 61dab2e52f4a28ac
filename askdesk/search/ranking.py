"""Ordering chunks by keywords and vectors together, and judging whether they bear on the question at all."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, pairwise

import numpy as np
from numpy.typing import NDArray

from askdesk.models.embeddings import Vectors
from askdesk.search.chunking import Chunk
from askdesk.search.query import Query
from askdesk.search.relevance import Evidence, relevance
from askdesk.search.snapshot import Snapshot
from askdesk.search.spelling import halves, respellings
from askdesk.search.words import is_code, stem

_CANDIDATES = 200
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


@dataclass(frozen=True)
class Ranked:
    row: int
    chunk: Chunk
    score: float


def weigh(snapshot: Snapshot, query: Query) -> list[Word]:
    words: dict[frozenset[str], Word] = {}
    # As if there were some more chunks without the word: among three files, no word is common yet.
    size = snapshot.size + 50
    unknown = [text for text in query.words if not _counts(snapshot, text)][:_MOST_GUESSES]
    for text, weight in query.words.items():
        meant = _guess(snapshot, text) if text in unknown and snapshot.size else [text]
        for each in meant:
            counts = _counts(snapshot, each)
            rarity = math.log(size / (max(counts.values(), default=0) + 1)) / math.log(size)
            stems = frozenset(counts or [each])
            words.setdefault(stems, Word(each, stems, weight / len(meant), rarity, bool(counts)))
    return list(words.values())


def _guess(snapshot: Snapshot, word: str) -> Sequence[str]:
    """What the documents have in place of a word that they lack."""
    guesses = chain(((each,) for each in respellings(word)), halves(word))
    language = snapshot.languages[0]
    return next((guess for guess in guesses if all(snapshot.frequency(stem(each, language)) for each in guess)), [word])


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
        evidence = _examine(words, terms, cosine)
        order = mixed[row] + 0.45 * evidence.focus + 0.2 * evidence.phrasing + (evidence.codes or 0)
        context, _, body = terms.partition("\n")
        # A chunk that only repeats its heading matches well, being short, and says nothing.
        order -= 0.5 * (bool(chunk.heading) and set(context.split()).issuperset(body.split()))
        ranked.append((order, Ranked(row, chunk, relevance(evidence))))
    return _falling([each for _, each in sorted(ranked, key=lambda each: -each[0])])[:limit]


def _falling(ranked: Sequence[Ranked]) -> list[Ranked]:
    """Scores that agree with the order: a chunk is as likely to be relevant as those that it outranks.

    Only the first few vouch for the question, since among many chunks one fits by chance.
    """
    most = max((each.score for each in ranked[:_VOUCHING]), default=0.0)
    scores = [*accumulate((each.score for each in reversed(ranked)), max)][::-1]
    return [replace(each, score=min(score, most)) for each, score in zip(ranked, scores, strict=True)]


def _examine(words: Sequence[Word], terms: str, cosine: float | None) -> Evidence:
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
        cosine,
        coverage=held(everywhere),
        focus=max((held(context | sentence) for sentence in sentences), default=0.0),
        phrasing=len(pairs) / (len(words) - 1) if len(words) > 1 else held(everywhere),
        unknown=held({number for number, word in enumerate(words) if not word.known and word.text.isalpha()}),
        codes=sum(codes) / len(codes) if codes else None,
    )
