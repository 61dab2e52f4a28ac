"""How likely a chunk is to bear on a question, from 0 to 1. At one half, it is as likely as not."""

import math

from askdesk.search.query import Query
from askdesk.search.words import stems_of


def relevance(coverage: float, cosine: float | None = None, codes: float = 0) -> float:
    """It rests on nothing that is relative to other chunks, so that the best of a bad lot still scores low."""
    odds = 9 * (coverage - 0.45) if cosine is None else 11 * cosine + 6 * coverage - 6.2
    return _chance(odds + 3 * codes)


def relevance_by_words(query: Query, text: str) -> float:
    """For a back end that says neither how rare a word is nor how well a hit fits."""
    held = stems_of(text, query.language)
    weights = [weight for word, weight in query.words.items() if stems_of(word, query.language) <= held]
    return relevance(sum(weights) / (sum(query.words.values()) or 1))


def relevance_by_reranker(score: float, threshold: float) -> float:
    """Azure's scores run from 0 to 4."""
    return _chance(2.5 * (score - threshold))


def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
