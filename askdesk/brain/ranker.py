"""Which of some hundreds of short texts fit a question: tools, an API's operations, the parts of a page."""

import asyncio
import logging
import math
import re
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from askdesk.errors import AskdeskError
from askdesk.settings import Settings

if TYPE_CHECKING:
    from askdesk.models.embeddings import Embedder, Vectors

log = logging.getLogger(__name__)

_WAIT_SECONDS = 10
_RETRY_SECONDS = 300
_RELATED = 0.25
_MEANING = 0.7
"""The weight of meaning against keywords. A one-line description seldom has the asker's own words."""


def as_words(name: str) -> str:
    """get_coinPrice reads as "get coin Price"."""
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip()


def keyword_scores(question: str, texts: Sequence[str]) -> list[float]:
    """BM25, scaled so that the best is 1."""
    counted = [_terms(text) for text in texts]
    usual = sum(each.total() for each in counted) / max(1, len(counted)) or 1
    scores = [0.0] * len(texts)
    for term in _terms(question):
        holders = [place for place, each in enumerate(counted) if term in each]
        rarity = math.log(1 + (len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for place in holders:
            times = counted[place][term]
            scores[place] += rarity * times / (times + 0.3 + 0.9 * counted[place].total() / usual)
    best = max(scores, default=0) or 1
    return [score / best for score in scores]


def shared_words(question: str, text: str) -> int:
    """For a text that is seen once, and so is not worth remembering."""
    return len(_terms(question).keys() & _terms.__wrapped__(text).keys())


def best_first(scores: Sequence[float]) -> list[int]:
    return sorted(range(len(scores)), key=lambda place: -scores[place])


@lru_cache(maxsize=5000)
def _terms(text: str) -> Counter[str]:
    from askdesk.search.words import ENGLISH, content_words, stem

    return Counter(stem(word, ENGLISH) for word in content_words(text, ENGLISH))


class Ranker:
    """Keywords and meaning together. While the embedding model is loading or out, keywords alone."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stack = AsyncExitStack()
        self._embedder: Embedder | None = None
        self._vectors: dict[str, Vectors] = {}
        self._learning: asyncio.Task[None] | None = None
        self._not_before = math.inf if settings.bot.embeddings == "none" else -math.inf

    async def learn(self, texts: Sequence[str], seconds: float | None = None) -> bool:
        """Embed those that are new, and say whether all are known. Past `seconds`, the work goes on unwatched."""
        new = [text for text in dict.fromkeys(texts) if text not in self._vectors]
        if new and time.monotonic() >= self._not_before:
            if not self._learning or self._learning.done():
                self._learning = asyncio.create_task(self._embed(new))
            await asyncio.wait([self._learning], timeout=seconds)
        return all(text in self._vectors for text in new)

    async def order(self, question: str, texts: Sequence[str], *, related_only: bool = False) -> list[int]:
        """The places of the texts, best fit first. With `related_only`, none if the question is about other things."""
        scores = await asyncio.to_thread(keyword_scores, question, texts)
        related = any(scores)
        if texts and await self.learn(texts, _WAIT_SECONDS) and self._embedder:
            from askdesk.models.embeddings import question_or_none

            if (asked := await question_or_none(self._embedder, question)) is not None:
                cosines = [float(self._vectors[text] @ asked) for text in texts]
                related = related or max(cosines) > max(_RELATED, self._embedder.floor)
                low, span = min(cosines), max(cosines) - min(cosines) or 1
                scores = [
                    (1 - _MEANING) * s + _MEANING * (c - low) / span for s, c in zip(scores, cosines, strict=True)
                ]
        return best_first(scores) if related or not related_only else []

    async def _embed(self, texts: Sequence[str]) -> None:
        await asyncio.to_thread(import_module, "askdesk.models.embeddings")
        from askdesk.models.embeddings import EmbeddingChoice, open_embedder

        try:
            if not self._embedder:
                choice = EmbeddingChoice(self._settings.bot.embeddings, environment=self._settings.environment)
                self._embedder = await self._stack.enter_async_context(open_embedder(choice))
            for start in range(0, len(texts), 100):
                batch = texts[start : start + 100]
                self._vectors.update(zip(batch, await self._embedder.passages(batch), strict=True))
        except AskdeskError as error:
            self._not_before = time.monotonic() + _RETRY_SECONDS
            log.warning("bot.embeddings: choosing tools by keywords only, as %s", error)

    async def close(self) -> None:
        if self._learning:
            self._learning.cancel()
        await self._stack.aclose()
