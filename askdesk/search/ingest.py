"""Bringing the catalog up to date with the folder. Both back ends start from it."""

import asyncio
import math
import os
import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from askdesk.errors import ExpertError
from askdesk.expert import Progress, Refreshed
from askdesk.models.embeddings import Embedder
from askdesk.search.catalog import Catalog, Entry
from askdesk.search.reading import ocr
from askdesk.search.reading.pool import Reader, ReadLimits
from askdesk.search.shelf import File, Shelf

_BATCH = 64
_MOST_READERS = 16
_BYTES_A_READER = 200_000
"""Less than this is read sooner than another process starts."""


@dataclass(frozen=True)
class Ingested:
    catalog: Catalog
    entries: Sequence[Entry]
    """The files that have chunks, in order."""
    unembedded: frozenset[str]
    state: str
    """Two runs that give the same state would build the same index."""
    report: Refreshed


@dataclass(frozen=True)
class Intake:
    """A folder, and how its files are read, embedded and kept."""

    shelf: Shelf
    home: Path
    limits: ReadLimits
    embedder: Embedder | None
    most_embedded: float = math.inf
    """A folder with more chunks than this is found by keywords alone."""

    @asynccontextmanager
    async def update(self, progress: Progress) -> AsyncIterator[Ingested]:
        """No other process works in `home` until the block ends."""
        try:
            async with _locked(self.home, progress):
                catalog = await asyncio.to_thread(Catalog, self.home / "catalog.db")
                try:
                    yield await _update(catalog, self, progress)
                finally:
                    await asyncio.to_thread(catalog.close)
        except (OSError, sqlite3.Error) as error:
            problem = f"the index in {self.home} cannot be written ({error}): free space, or delete it"
            raise ExpertError(problem) from error


@asynccontextmanager
async def _locked(home: Path, progress: Progress) -> AsyncIterator[None]:
    await asyncio.to_thread(home.mkdir, parents=True, exist_ok=True)
    lock = FileLock(home / "lock")
    while True:
        try:
            lock.acquire(blocking=False)
            break
        except Timeout:
            progress("Waiting for another process that is indexing", 0, 1)
            await asyncio.sleep(0.2)
    try:
        yield
    finally:
        lock.release()


async def _update(catalog: Catalog, intake: Intake, progress: Progress) -> Ingested:
    shelf, limits = intake.shelf, intake.limits
    listing = await asyncio.to_thread(shelf.list)
    before = await asyncio.to_thread(catalog.entries)
    if listing.files or before:
        await asyncio.to_thread(_check_mounted, catalog, shelf, empty=not listing.files)
    # A file that failed is tried again once a limit is raised or OCR is installed.
    conditions = f" {limits} {ocr.installed()}"
    stale = {
        source: file
        for source, file in listing.files.items()
        if source not in before or before[source].stamp not in (file.stamp, file.stamp + conditions)
    }
    gone = [each for each in before if each not in listing.files and not each.startswith(tuple(listing.unreachable))]
    await asyncio.to_thread(catalog.remove, gone)
    await _read(catalog, shelf, stale, limits, conditions, progress)
    entries = await asyncio.to_thread(catalog.entries) if stale or gone else before
    problems = [*listing.problems, *(f"{each.source}: {each.problem}" for each in entries.values() if each.problem)]
    readable = [entry for entry in entries.values() if entry.chunks]
    embedder = intake.embedder if sum(entry.chunks for entry in readable) <= intake.most_embedded else None
    model = embedder.name if embedder else ""
    state = sha256(repr([model, *((each.source, each.content) for each in readable)]).encode()).hexdigest()
    unembedded: list[str] = []
    if await asyncio.to_thread(catalog.note, "embedded") != state:
        await asyncio.to_thread(catalog.set_note, "embedded", "")
        await asyncio.to_thread(catalog.keep_vectors_of, model)
        if embedder and (failure := await _embed(catalog, embedder, progress)):
            unembedded = await asyncio.to_thread(catalog.unembedded_sources)
            problems += [f"{source}: is found by keywords only for now, as {failure}" for source in unembedded]
            state = sha256(repr([state, unembedded]).encode()).hexdigest()
        else:
            await asyncio.to_thread(catalog.set_note, "embedded", state)
    report = Refreshed(_summary(before, entries), sorted(problems))
    return Ingested(catalog, readable, frozenset(unembedded), state, report)


def _check_mounted(catalog: Catalog, shelf: Shelf, *, empty: bool) -> None:
    if (device := shelf.device()) != catalog.note("device"):
        if empty:
            raise ExpertError(f"the folder {shelf.root} is empty, and on another disk than before: mount its share")
        catalog.set_note("device", device)


def _summary(before: Mapping[str, Entry], after: Mapping[str, Entry]) -> str:
    readable = [entry for entry in after.values() if entry.chunks]
    counts = {
        "new": sum(each.source not in before for each in readable),
        "changed": sum(before.get(each.source, each).content != each.content for each in readable),
        "removed": sum(source not in after for source in before),
        "unreadable": len(after) - len(readable),
    }
    total = f"{len(readable):,} file{'s' * (len(readable) != 1)}"
    return ", ".join([total, *(f"{count:,} {what}" for what, count in counts.items() if count)])


async def _read(
    catalog: Catalog, shelf: Shelf, files: Mapping[str, File], limits: ReadLimits, conditions: str, progress: Progress
) -> None:
    waiting = sorted(files, key=lambda source: files[source].size)  # The largest is taken first, so none ends alone.
    done = 0

    async def work(root: Path) -> None:
        nonlocal done
        reader = Reader(limits)
        try:
            while waiting:
                source = waiting.pop()
                reading = await reader.read(root / source, source, files[source].size)
                stamp = "" if reading.passing else files[source].stamp + (conditions if reading.problem else "")
                await asyncio.to_thread(catalog.put, source, stamp, reading)
                done += 1
                progress("Reading files", done, len(files))
        finally:
            await reader.close()

    if not files or shelf.root is None:
        return
    progress("Reading files", 0, len(files))
    worthwhile = sum(file.size + 2000 for file in files.values()) // _BYTES_A_READER + 1
    count = min(os.cpu_count() or 1, _MOST_READERS, worthwhile, len(files))
    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(count):
                group.create_task(work(shelf.root))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _embed(catalog: Catalog, embedder: Embedder, progress: Progress) -> str:
    """Says why, if a provider failed. Its outage passes; a local model that does not load needs the owner."""
    rows = await asyncio.to_thread(catalog.unembedded)
    for start in range(0, len(rows), _BATCH):
        progress("Embedding passages", start, len(rows))
        texts = await asyncio.to_thread(catalog.texts, rows[start : start + _BATCH])
        try:
            vectors = await embedder.passages(texts)
        except ExpertError as error:
            if embedder.local:
                raise
            return str(error)
        if await asyncio.to_thread(catalog.dimensions) not in (0, vectors.shape[1]):
            # The deployment kept its name, and now serves another model.
            await asyncio.to_thread(catalog.set_note, "model", "")
            await asyncio.to_thread(catalog.keep_vectors_of, embedder.name)
            return await _embed(catalog, embedder, progress)
        await asyncio.to_thread(catalog.put_vectors, texts, [vector.tobytes() for vector in vectors])
    if rows:
        progress("Embedding passages", len(rows), len(rows))
    return ""
