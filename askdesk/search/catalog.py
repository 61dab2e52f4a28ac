"""What has been read and embedded so far. It is saved as the work goes, so an interrupted run resumes."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from askdesk.search.chunking import Chunk
from askdesk.search.reading.pool import Reading

FORMAT = 3
"""Part of the index folder's name. Raise it when what is stored changes, or how files are read, cut or stemmed."""

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS files (
    source TEXT PRIMARY KEY, stamp TEXT, language TEXT, problem TEXT, chunks INTEGER, content TEXT);
CREATE TABLE IF NOT EXISTS chunks (
    source TEXT REFERENCES files ON DELETE CASCADE, number INTEGER, digest BLOB, chunk TEXT, terms TEXT,
    PRIMARY KEY (source, number));
CREATE INDEX IF NOT EXISTS chunks_by_digest ON chunks (digest);
CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
"""
_UNEMBEDDED = "FROM chunks WHERE digest NOT IN (SELECT digest FROM vectors)"


@dataclass(frozen=True)
class Entry:
    source: str
    stamp: str
    language: str
    problem: str
    chunks: int
    content: str
    """A digest of its chunks. A file that was only touched keeps it."""


@dataclass(frozen=True)
class Stored:
    source: str
    number: int
    chunk: str
    """As JSON."""
    terms: str
    vector: bytes | None


def parse_chunk(stored: str | bytes) -> Chunk:
    return Chunk(**json.loads(stored))


class Catalog:
    """Its methods block, and may be called from any thread."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.RLock()
        try:
            self._connection = _connect(path)
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:  # Damaged. Everything in it can be read again.
            path.unlink()
            self._connection = _connect(path)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection as connection:
            yield connection

    def entries(self) -> dict[str, Entry]:
        with self._transaction() as db:
            return {row[0]: Entry(*row) for row in db.execute("SELECT * FROM files ORDER BY source")}

    def put(self, source: str, stamp: str, reading: Reading) -> None:
        rows = [
            (source, number, _digest(chunk.in_context), json.dumps(vars(chunk), ensure_ascii=False), terms)
            for number, (chunk, terms) in enumerate(reading.chunks)
        ]
        content = _digest("".join(row[3] for row in rows)).hex()
        with self._transaction() as db:
            db.execute("DELETE FROM files WHERE source = ?", [source])
            entry = (source, stamp, reading.language, reading.problem, len(rows), content)
            db.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?)", entry)
            db.executemany("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", rows)

    def remove(self, sources: Sequence[str]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM files WHERE source = ?", [(source,) for source in sources])

    def note(self, name: str) -> str:
        with self._transaction() as db:
            return str((db.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone() or [""])[0])

    def set_note(self, name: str, value: str) -> None:
        with self._transaction() as db:
            db.execute("REPLACE INTO notes VALUES (?, ?)", [name, value])

    def keep_vectors_of(self, model: str) -> None:
        """Drop another model's vectors, and those of text that is gone. Unchanged text keeps its own, in any file."""
        with self._transaction() as db:
            unused = "WHERE digest NOT IN (SELECT digest FROM chunks)" if self.note("model") == model else ""
            db.execute(f"DELETE FROM vectors {unused}")
            self.set_note("model", model)

    def unembedded(self) -> list[int]:
        with self._transaction() as db:
            return [row[0] for row in db.execute(f"SELECT min(rowid) {_UNEMBEDDED} GROUP BY digest ORDER BY 1")]

    def unembedded_sources(self) -> list[str]:
        with self._transaction() as db:
            return [row[0] for row in db.execute(f"SELECT DISTINCT source {_UNEMBEDDED} ORDER BY 1")]

    def texts(self, rows: Sequence[int]) -> list[str]:
        with self._transaction() as db:
            found = (db.execute("SELECT chunk FROM chunks WHERE rowid = ?", [row]).fetchone() for row in rows)
            return [parse_chunk(chunk).in_context for (chunk,) in found]

    def put_vectors(self, texts: Sequence[str], vectors: Sequence[bytes]) -> None:
        with self._transaction() as db:
            db.executemany("REPLACE INTO vectors VALUES (?, ?)", zip(map(_digest, texts), vectors, strict=True))

    def dimensions(self) -> int:
        with self._transaction() as db:
            return int((db.execute("SELECT length(vector) / 4 FROM vectors LIMIT 1").fetchone() or [0])[0])

    def stored(self, source: str) -> list[Stored]:
        query = "SELECT source, number, chunk, terms, vector FROM chunks LEFT JOIN vectors USING (digest)"
        with (
            self._transaction() as db,
            closing(db.execute(f"{query} WHERE source = ? ORDER BY number", [source])) as rows,
        ):
            return [Stored(*row) for row in rows]

    def close(self) -> None:
        with self._lock:
            self._connection.close()


def _connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    try:
        connection.executescript(_SCHEMA)
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()
