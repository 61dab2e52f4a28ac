"""The index on this machine."""

import asyncio
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from askdesk.asker import Asker
from askdesk.errors import ExpertError
from askdesk.expert import Progress, Refreshed
from askdesk.models.embeddings import question_or_none
from askdesk.search.collection import Collection, Found, Hit
from askdesk.search.ingest import Intake
from askdesk.search.query import Query
from askdesk.search.ranking import Hidden, Meaning, rank, weigh
from askdesk.search.sentences import tokens_in
from askdesk.search.shelf import Rule, Shelf
from askdesk.search.snapshot import Snapshot, current_name, publish, sweep
from askdesk.search.words import ENGLISH, commonest

_WITH_NEIGHBOURS = 5


class _View:
    """A snapshot under today's settings. Rules and exclusions are not stored, so a change holds at once."""

    def __init__(self, snapshot: Snapshot, shelf: Shelf) -> None:
        self.snapshot = snapshot
        self.rules = [shelf.rules_for(source) for source in snapshot.sources]
        self._excluded = [shelf.excludes(source) for source in snapshot.sources]
        self.sources = frozenset(snapshot.sources)
        public = (each for each, rules in zip(snapshot.file_languages, self.rules, strict=True) if not rules)
        self.languages = commonest(public)
        self._hidden: LRUCache[frozenset[Rule], Hidden] = LRUCache(64)

    def hidden(self, passed: frozenset[Rule]) -> Hidden:
        if passed not in self._hidden:
            files = [file for file, rules in enumerate(self.rules) if self._excluded[file] or not rules <= passed]
            self._hidden[passed] = Hidden(files, np.isin(self.snapshot.file_of, files))
        return self._hidden[passed]

    def search(self, query: Query, meaning: Meaning | None, hidden: Hidden, limit: int, least: float) -> Found:
        snapshot = self.snapshot
        words = weigh(snapshot, query)
        ranked = [each for each in rank(snapshot, words, meaning, hidden, limit) if each.score >= least]
        beside = {row for each in ranked[:_WITH_NEIGHBOURS] for row in (each.row - 1, each.row + 1)}
        neighbours = snapshot.fetch(sorted(beside - {-1, snapshot.size}))
        hits = []
        for each in ranked:
            file = snapshot.file_of[each.row]
            start, end = snapshot.starts[file : file + 2]
            rows = [row for row in (each.row - 1, each.row + 1) if start <= row < end and row in neighbours]
            around = {row - start: neighbours[row][0] for row in rows}
            hits.append(
                Hit(snapshot.sources[file], each.row - start, each.chunk, each.score, bool(self.rules[file]), around)
            )
        return Found(hits, {word.text: word.rarity for word in words})

    def openings(self, hidden: Hidden, tokens: int) -> list[Hit]:
        snapshot, hits = self.snapshot, []
        files = sorted(set(range(len(snapshot.sources))) - set(hidden.files))
        # Shortest first, so that what a short file leaves of its share goes to the long ones.
        files.sort(key=lambda file: snapshot.starts[file + 1] - snapshot.starts[file])
        for done, file in enumerate(files):
            start, end = snapshot.starts[file : file + 2]
            share = tokens // (len(files) - done)
            for row, (chunk, _) in sorted(snapshot.fetch(range(start, min(end, start + share // 5 + 1))).items()):
                if (size := tokens_in(chunk.in_context)) > share:
                    break
                share, tokens = share - size, tokens - size
                hits.append(Hit(snapshot.sources[file], row - start, chunk, 0.0, bool(self.rules[file])))
        return hits


class LocalCollection(Collection):
    def __init__(self, intake: Intake) -> None:
        self._intake, self._shelf, self._home, self._embedder = intake, intake.shelf, intake.home, intake.embedder
        self._view: _View | None = None

    async def open(self) -> bool:
        await asyncio.to_thread(self._load)
        return self._view is not None

    def _load(self) -> bool:
        """Switch to the snapshot that was published last, by any process. False if there is none fit to use."""
        try:
            name = current_name(self._home)
            if self._view is None or self._view.snapshot.name != name:
                snapshot = Snapshot(self._home / name)
                if snapshot.root != str(self._shelf.root):
                    return False
                self._view = _View(snapshot, self._shelf)
        except (OSError, EOFError, ValueError):
            return False
        return True

    async def refresh(self, progress: Progress) -> Refreshed:
        async with self._intake.update(progress) as ingested:
            if not (await asyncio.to_thread(self._load) and self._view and self._view.snapshot.state == ingested.state):
                progress("Writing the index", 0, 1)
                model = self._embedder.name if self._embedder else ""
                name = await asyncio.to_thread(publish, self._home, ingested, model, str(self._shelf.root))
                self._view = await asyncio.to_thread(lambda: _View(Snapshot(self._home / name), self._shelf))
                progress("Writing the index", 1, 1)
            assert self._view
            await asyncio.to_thread(sweep, self._home, self._view.snapshot.name)
            return ingested.report

    async def search(self, query: Query, asker: Asker, limit: int, least: float = 0) -> Found:
        view = self._ready()
        meaning = await self._meaning(query, view.snapshot)
        hidden = view.hidden(self._shelf.rules_passed(asker))
        return await asyncio.to_thread(view.search, query, meaning, hidden, limit, least)

    async def _meaning(self, query: Query, snapshot: Snapshot) -> Meaning | None:
        embedder = self._embedder
        if embedder is None or snapshot.vectors is None or snapshot.model != embedder.name or not query.text.strip():
            return None
        vector = await question_or_none(embedder, query.text)
        if vector is None or len(vector) != snapshot.vectors.dimensions:
            return None
        return Meaning(vector, embedder.floor, understood=query.language == ENGLISH or not embedder.english_only)

    async def openings(self, asker: Asker, tokens: int) -> list[Hit]:
        view = self._ready()
        return await asyncio.to_thread(view.openings, view.hidden(self._shelf.rules_passed(asker)), tokens)

    def _ready(self) -> _View:
        if self._view is None:
            raise ExpertError("the documents are not indexed yet")
        return self._view

    def holds(self, source: str) -> bool:
        return self._view is not None and source in self._view.sources

    def languages(self) -> Sequence[str]:
        return self._view.languages if self._view else ()

    async def close(self) -> None:
        self._view = None  # Windows cannot delete a file that is still mapped.
