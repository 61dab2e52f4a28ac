"""Several indexes of Azure AI Search, side by side. With a folder, the first one mirrors it."""

import asyncio
import logging
from collections.abc import Awaitable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from askdesk.asker import Asker
from askdesk.errors import ExpertError
from askdesk.expert import Progress, Refreshed
from askdesk.search.azure import records
from askdesk.search.azure.index import Index
from askdesk.search.azure.mirror import Mirror
from askdesk.search.azure.service import Record, Service
from askdesk.search.azure.settings import AzureSettings
from askdesk.search.collection import Collection, Found, Hit
from askdesk.search.ingest import Intake
from askdesk.search.query import Query
from askdesk.search.relevance import relevance_by_reranker, relevance_by_words
from askdesk.search.words import commonest

_log = logging.getLogger(__name__)
T = TypeVar("T")


class AzureCollection(Collection):
    def __init__(
        self,
        service: Service,
        names: Sequence[str],
        settings: AzureSettings,
        intake: Intake,
        where: str,
        *,
        fills: bool,
    ) -> None:
        self._settings, self._intake, self._shelf = settings, intake, intake.shelf
        self._indexes = [Index(service, name, settings, intake.shelf, intake.embedder) for name in names]
        self._mirror = Mirror(service, names[0], settings, intake.shelf, where) if intake.shelf.root and fills else None
        self._sources: frozenset[str] = frozenset()
        self._languages: Sequence[str] = ()

    async def open(self) -> bool:
        if self._mirror is None:
            return False
        await self._mirror.check()
        with suppress(ExpertError):
            await self._indexes[0].look()
        return self._indexes[0].known

    async def refresh(self, progress: Progress) -> Refreshed:
        own = await self._fill(self._mirror, progress) if self._mirror else Refreshed()
        others = self._indexes[1:] if self._mirror else self._indexes
        warnings, errors = await _side_by_side(index.look() for index in others)
        if len(errors) == len(self._indexes):
            raise errors[0]
        count = len(self._indexes) - len(errors)
        summary = f"{own.summary}, in " * bool(own.summary) + f"{count} index{'es' * (count > 1)} of Azure AI Search"
        return Refreshed(summary, [*own.problems, *(line for lines in warnings for line in lines), *map(str, errors)])

    async def _fill(self, mirror: Mirror, progress: Progress) -> Refreshed:
        async with self._intake.update(progress) as ingested:
            problems = await mirror.update(ingested, self._indexes[0].mark, progress)
        rules = await asyncio.to_thread(lambda: [self._shelf.rules_for(each.source) for each in ingested.entries])
        self._indexes[0].filled({records.limits_of(each) for each in set(rules)})
        self._sources = frozenset(each.source for each in ingested.entries)
        self._languages = commonest(each.language for each, own in zip(ingested.entries, rules, strict=True) if not own)
        return replace(ingested.report, problems=[*ingested.report.problems, *problems])

    async def search(self, query: Query, asker: Asker, limit: int, least: float = 0) -> Found:
        async def ask(index: Index) -> list[tuple[int, Hit]]:
            found = await index.search(query.text, asker, limit)
            return list(enumerate(await asyncio.to_thread(self._hits, found, index.name, query, asker)))

        rankings, errors = await _side_by_side(map(ask, self._indexes))
        merged = sorted((each for ranking in rankings for each in ranking), key=lambda each: (-each[1].score, each[0]))
        hits = [hit for _, hit in merged[:limit]]
        for error in errors:
            # The answer may be in the index that failed, so "not found" could be untrue.
            if not hits or hits[0].score < self.bar:
                raise error
            _log.warning("Answering from the other indexes. %s", error)
        return Found([hit for hit in hits if hit.score >= least])

    def _hits(self, found: Sequence[Record], index: str, query: Query, asker: Asker) -> list[Hit]:
        fields, hits = self._settings.fields, []
        passed = self._shelf.rules_passed(asker)
        for record in found:
            hit = records.to_hit(record, fields, index)
            # A rule or an exclusion that was just added holds at once, before the index has caught up.
            rules = self._shelf.rules_for(hit.source) if records.MARK in record else frozenset()
            barred = not rules <= passed or self._shelf.excludes(hit.source)
            unseen = self._mirror is not None and record.get(records.EDITION) in self._mirror.unseen
            if barred or unseen or str(record.get(fields.deleted)).lower() == "true" or not hit.chunk.text:
                continue
            # The hybrid score only counts places, so it cannot tell a good first hit from a bad one.
            reranked = record["@search.reranker_score"]
            if reranked is None:
                score = relevance_by_words(query, f"{hit.source}\n{hit.chunk.in_context}")
            else:
                score = relevance_by_reranker(reranked, self._settings.min_reranker_score)
            hits.append(replace(hit, score=score, restricted=hit.restricted or bool(rules)))
        return hits

    def holds(self, source: str) -> bool:
        return self._mirror is None or source in self._sources  # What another machine filled in is not listed here.

    def languages(self) -> Sequence[str]:
        return self._languages


async def _side_by_side(jobs: Iterable[Awaitable[T]]) -> tuple[list[T], list[ExpertError]]:
    results, errors = [], []
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, ExpertError):
            errors.append(outcome)
        elif isinstance(outcome, BaseException):
            raise outcome
        else:
            results.append(outcome)
    return results, errors
