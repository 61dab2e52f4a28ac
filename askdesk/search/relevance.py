"""How likely a chunk is to bear on a question, from 0 to 1. At one half, it is as likely as not."""

import math
from dataclasses import dataclass

from askdesk.search.query import Query
from askdesk.search.words import stems_of


@dataclass(frozen=True)
class Evidence:
    """What speaks for a chunk. Each figure is from 0 to 1."""

    cosine: float | None
    coverage: float
    """How much of the question the chunk and its headings hold, rare words counting for more."""
    focus: float
    """The same for its best sentence."""
    phrasing: float
    """How many of the question's neighbouring words are near each other here too."""
    unknown: float
    """How much of the question is in words that no document uses. Only the vectors can judge those."""
    codes: float | None
    """How many of the question's codes it holds, if there are any."""


def relevance(found: Evidence) -> float:
    """It rests on nothing that is relative to other chunks, so that the best of a bad lot still scores low.

    The weights are a logistic regression's, rounded, on the questions of benchmarks/documents/answers.py.
    """
    if found.cosine is None:
        odds = 5 * found.coverage + 3.5 * found.focus + 4 * found.phrasing - 4.1
    else:
        odds = 12.5 * found.cosine + 4.2 * found.coverage + 2 * found.focus + 3 * found.phrasing - 7.7
        odds += 1.5 * found.unknown
    return _chance(odds + (0 if found.codes is None else 3 * found.codes or -2))


def relevance_by_words(query: Query, text: str) -> float:
    """For a back end that says neither how rare a word is nor how well a hit fits."""
    held = stems_of(text, query.language)
    weights = [weight for word, weight in query.words.items() if stems_of(word, query.language) <= held]
    return _chance(9 * (sum(weights) / (sum(query.words.values()) or 1) - 0.45))


def relevance_by_reranker(score: float, threshold: float) -> float:
    """Azure's scores run from 0 to 4."""
    return _chance(2.5 * (score - threshold))


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
