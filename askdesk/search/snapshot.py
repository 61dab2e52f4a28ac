"""A finished local index. It is built out of sight, never changes, and replaces the last in one step."""

import json
import shutil
import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import tantivy
from cachetools import LRUCache
from numpy.typing import NDArray
from tantivy import Occur

from askdesk.search.catalog import parse_chunk
from askdesk.search.chunking import Chunk
from askdesk.search.ingest import Ingested
from askdesk.search.spelling import guess
from askdesk.search.terms import Terms
from askdesk.search.vectors import VectorFile, write_sketches
from askdesk.search.words import ENGLISH, commonest

_POINTER = "current"
_KEPT_ROWS = 2000
_KEPT_TERMS = 20_000
_KEPT_GUESSES = 5000
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_unsigned_field("row", indexed=True, fast=True)
    .add_unsigned_field("file", indexed=True)
    .add_text_field("terms", stored=True, tokenizer_name="whitespace", index_option="freq")
    .add_bytes_field("chunk", stored=True)
    .build()
)


def current_name(home: Path) -> str:
    try:
        return (home / _POINTER).read_text(encoding="ascii", errors="replace")
    except FileNotFoundError:
        return ""


def publish(home: Path, ingested: Ingested, model: str, root: str) -> str:
    """Write the catalog as a new snapshot, and give its name."""
    folder = home / f"snapshot-{uuid4().hex[:12]}"
    (folder / "keywords").mkdir(parents=True)
    writer = tantivy.Index(_SCHEMA, str(folder / "keywords")).writer(heap_size=50_000_000, num_threads=1)
    dimensions, row = ingested.catalog.dimensions(), 0
    with (folder / "vectors").open("wb") as vectors:
        for file, entry in enumerate(ingested.entries):
            for stored in ingested.catalog.stored(entry.source):
                document = tantivy.Document()
                document.add_unsigned("row", row)
                document.add_unsigned("file", file)
                document.add_text("terms", stored.terms)
                document.add_bytes("chunk", stored.chunk.encode())
                writer.add_document(document)
                vectors.write(stored.vector or bytes(4 * dimensions))
                row += 1
    if dimensions and row:
        write_sketches(folder / "vectors", row, dimensions)
    writer.commit()
    writer.wait_merging_threads()
    files = [(entry.source, entry.chunks, entry.language) for entry in ingested.entries]
    manifest = {"state": ingested.state, "root": root, "model": model, "dimensions": dimensions, "files": files}
    (folder / "manifest.json").write_text(json.dumps(manifest), encoding="ascii")
    (folder / _POINTER).write_text(folder.name, encoding="ascii")
    (folder / _POINTER).replace(home / _POINTER)
    return folder.name


def sweep(home: Path, keep: str) -> None:
    """A process that has an old snapshot open keeps reading it. Windows then refuses, and a later sweep succeeds."""
    for folder in home.glob("snapshot-*"):
        if folder.name != keep:
            shutil.rmtree(folder, ignore_errors=True)


class Snapshot:
    """Chunks are rows, numbered through the files in order. Raises OSError, EOFError or ValueError if it is damaged."""

    def __init__(self, folder: Path) -> None:
        manifest = json.loads((folder / "manifest.json").read_bytes())
        self.name = folder.name
        self.state: str = manifest["state"]
        self.root: str = manifest["root"]
        self.model: str = manifest["model"]
        self.sources: list[str] = [source for source, _, _ in manifest["files"]]
        self.file_languages: list[str] = [language for _, _, language in manifest["files"]]
        self.languages = commonest(self.file_languages)
        counts = np.array([count for _, count, _ in manifest["files"]], dtype=np.int64)
        self.starts: list[int] = [0, *np.cumsum(counts).tolist()]
        self.file_of: NDArray[np.int64] = np.repeat(np.arange(len(counts)), counts)
        self.size = len(self.file_of)
        dimensions = manifest["dimensions"] if self.size else 0
        self.vectors = VectorFile(folder / "vectors", self.size, dimensions) if dimensions else None
        index = tantivy.Index.open(str(folder / "keywords"))
        index.config_reader("manual")
        self._searcher = index.searcher()
        self._fetched: LRUCache[int, tuple[Chunk, Terms]] = LRUCache(_KEPT_ROWS)
        self._lock = threading.Lock()
        count = partial(self._searcher.doc_freq, "terms")
        self.frequency = lru_cache(_KEPT_TERMS)(count)
        """In how many chunks a term occurs."""
        self.guess = lru_cache(_KEPT_GUESSES)(partial(guess, language=(*self.languages, ENGLISH)[0], count=count))
        """What the documents have in place of a word that they lack."""

    def compounds(self, start: str) -> dict[str, int]:
        """The commonest terms that start so, each with its frequency."""
        return dict(self._searcher.terms_with_prefix("terms", start, limit=5))

    def keyword_scores(
        self, words: Sequence[tuple[Sequence[str], float]], hidden: Sequence[int], limit: int
    ) -> dict[int, float]:
        """BM25 by row, leaving out the `hidden` files. A word has a weight, and a stem for each language."""
        clauses = []
        for stems, weight in words:
            forms = [tantivy.Query.term_query(_SCHEMA, "terms", each, "freq") for each in stems]
            either = forms[0] if len(forms) == 1 else tantivy.Query.disjunction_max_query(forms)
            clauses.append((Occur.Should, tantivy.Query.boost_query(either, weight)))
        if hidden:
            clauses.append((Occur.MustNot, tantivy.Query.term_set_query(_SCHEMA, "file", hidden)))
        return {row: score for row, score, _ in self._search(tantivy.Query.boolean_query(clauses), limit)}

    def fetch(self, rows: Sequence[int]) -> dict[int, tuple[Chunk, Terms]]:
        """Each row's chunk and keywords."""
        with self._lock:
            kept = {row: self._fetched[row] for row in rows if row in self._fetched}
        rows = [row for row in rows if row not in kept]
        found = self._search(tantivy.Query.term_set_query(_SCHEMA, "row", rows), len(rows)) if rows else []
        documents = ((row, self._searcher.doc(address)) for row, _, address in found)
        read = {row: (parse_chunk(document["chunk"][0]), Terms(document["terms"][0])) for row, document in documents}
        with self._lock:
            self._fetched.update(read)
        return kept | read

    def _search(self, query: tantivy.Query, limit: int) -> list[tuple[int, float, tantivy.DocAddress]]:
        hits = self._searcher.search(query, limit, count=False).hits
        rows = self._searcher.fast_field_values("row", [address for _, address in hits])
        return [(int(row or 0), score, address) for row, (score, address) in zip(rows, hits, strict=True)]
