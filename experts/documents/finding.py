"""Which searches a message calls for, and which of their hits count."""

import asyncio
from dataclasses import replace
from itertools import zip_longest

from askdesk.asker import Asker
from askdesk.expert import Turn
from askdesk.search.collection import Collection, Found, Hit
from askdesk.search.query import Query
from askdesk.search.selection import without_copies
from askdesk.search.versions import current_first
from askdesk.search.words import stems_of
from experts.documents.settings import DocumentsSettings

_LOWER_BAR = 0.3
"""A share of the bar. It holds beside a hit that clears the bar itself, and when the model chose to search."""
_PAST_COPIES = 200


class Finder:
    def __init__(self, collection: Collection, settings: DocumentsSettings) -> None:
        self._collection, self._top = collection, settings.top
        self._bar = collection.bar if settings.min_score is None else settings.min_score
        self._lower_bar = self._bar * (_LOWER_BAR if settings.min_score is None and not settings.indexes else 1)

    async def for_model(self, query: Query, asker: Asker) -> Found:
        return await self._relevant(query, asker, self._lower_bar)

    async def for_turn(self, query: Query, turn: Turn) -> tuple[Query, Found]:
        """Search for the message as it stands, or as the sequel to an earlier question. Gives the query that held."""
        leans_back = bool(turn.earlier) and query.leans_back
        alone = (query, Found()) if leans_back else await self._with_parts(query, turn.asker)
        if alone[1].hits or not turn.earlier or not (leans_back or len(query.words) <= 2):
            return alone
        sequel = query.after([each.question for each in turn.earlier], self._collection.languages())
        found = await self._relevant(sequel, turn.asker, self._bar)
        if sequel.fresh is None or any(takes_up(hit, sequel) for hit in found.hits):
            return sequel, replace(found, hits=sorted(found.hits, key=lambda hit: not takes_up(hit, sequel)))
        if not leans_back:
            return alone
        # Nothing on the old subject has the new words, so the subject may have changed.
        alone = await self._with_parts(query, turn.asker)
        return alone if alone[1].hits else (sequel, found)

    async def _with_parts(self, whole: Query, asker: Asker) -> tuple[Query, Found]:
        """Of two questions in one message, each gets its passages, even if the other is for another expert."""
        queries = [whole, *whole.parts()]
        results = await asyncio.gather(*(self._relevant(query, asker, self._bar) for query in queries))
        answered = [(query, found) for query, found in zip(queries, results, strict=True) if found.hits]
        if len(answered) < 2:
            return answered[0] if answered else (whole, Found())
        # One part often names the document that the other is about too.
        (query, first), *others = answered
        rankings = [sorted(found.hits, key=lambda hit: hit.source != first.hits[0].source) for _, found in others]
        hits = [hit for place in zip_longest(first.hits, *rankings) for hit in place if hit]
        return query, replace(first, hits=without_copies(hits)[: self._top + len(others)])

    async def _relevant(self, query: Query, asker: Asker, bar: float) -> Found:
        limit = max(20, 3 * self._top)
        found = await self._collection.search(query, asker, limit, self._lower_bar) if query.words else Found()
        if not found.hits or found.hits[0].score < bar:
            return Found()
        distinct = await asyncio.to_thread(_distinct, found, query)
        if len(found.hits) == limit and len(distinct) < self._top:
            found = await self._collection.search(query, asker, _PAST_COPIES, self._lower_bar)
            distinct = await asyncio.to_thread(_distinct, found, query)
        return replace(found, hits=distinct[: self._top])


def _distinct(found: Found, query: Query) -> list[Hit]:
    return without_copies(current_first(found.hits, query))


def takes_up(hit: Hit, query: Query) -> bool:
    """Whether it has any of the words that a follow-up added."""
    fresh = stems_of(" ".join(query.fresh or ()), query.language)
    return not fresh or not fresh.isdisjoint(stems_of(f"{hit.source}\n{hit.chunk.in_context}", query.language))
