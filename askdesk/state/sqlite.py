"""The default store: one SQLite file."""

import asyncio
import json
import secrets
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from askdesk.errors import StoreError
from askdesk.state.store import Conflict, Record, Store, Unavailable

T = TypeVar("T")

_FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    kind TEXT NOT NULL, key TEXT NOT NULL, version INTEGER NOT NULL, etag TEXT NOT NULL, users TEXT NOT NULL,
    pending INTEGER NOT NULL, expires REAL, body TEXT NOT NULL, PRIMARY KEY (kind, key)
);
CREATE INDEX IF NOT EXISTS pending_records ON records (kind) WHERE pending;
CREATE INDEX IF NOT EXISTS expiring_records ON records (expires) WHERE expires IS NOT NULL;
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_SELECT = """SELECT kind, key, version, body, etag, users, pending, expires FROM records
    WHERE kind = :kind AND (expires IS NULL OR expires > :now)"""
_VALUES = "version = :version, body = :body, etag = :etag, users = :users, pending = :pending, expires = :expires"
_CREATE = f"""INSERT INTO records VALUES (:kind, :key, :version, :etag, :users, :pending, :expires, :body)
    ON CONFLICT DO UPDATE SET {_VALUES} WHERE expires <= :now"""
_REPLACE = f"UPDATE records SET {_VALUES} WHERE kind = :kind AND key = :key AND etag = :read"


class SqliteStore(Store):
    """With no path it lives in memory, for a terminal's conversation."""

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        # One thread owns the connection, and keeps the disk off the event loop.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")

    async def get(self, kind: str, key: str) -> Record | None:
        found = await self._select(" AND key = :key", kind=kind, key=key)
        return found[0] if found else None

    async def find(self, kind: str, *, user: str | None = None, pending: bool = False) -> list[Record]:
        about = " AND :user IN (SELECT value FROM json_each(users))" if user is not None else ""
        return await self._select(about + (" AND pending" if pending else ""), kind=kind, user=user)

    async def put(self, record: Record) -> str:
        etag = secrets.token_hex(8)
        users = json.dumps(sorted(record.users))
        values = vars(record) | {"etag": etag, "read": record.etag, "users": users, "now": time.time()}
        if not await self._run(lambda db: db.execute(_REPLACE if record.etag else _CREATE, values).rowcount):
            raise Conflict
        return etag

    async def delete(self, kind: str, key: str) -> None:
        await self._run(lambda db: db.execute("DELETE FROM records WHERE kind = ? AND key = ?", (kind, key)).rowcount)

    async def sweep(self) -> None:
        def erase(db: sqlite3.Connection) -> None:
            db.execute("DELETE FROM records WHERE expires <= ?", (time.time(),))
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()  # The log still holds deleted text.

        await self._run(erase)

    async def close(self) -> None:
        if self._connection:
            await self._run(sqlite3.Connection.close)
        self._thread.shutdown(wait=False)

    async def _select(self, condition: str, **values: Any) -> list[Record]:
        rows = await self._run(lambda db: db.execute(_SELECT + condition, values | {"now": time.time()}).fetchall())
        return [
            Record(kind, key, version, body, etag, frozenset(json.loads(users)), bool(pending), expires)
            for kind, key, version, body, etag, users, pending, expires in rows
        ]

    async def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, lambda: work(self._connect()))
        except (sqlite3.Error, OSError) as error:
            passing = getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_IOERR"))
            raise (Unavailable if passing else StoreError)(f"{self._path}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                if not self._path.exists():
                    self._path.touch(mode=0o600)  # It holds conversations and the signing key.
            db = sqlite3.connect(self._path or ":memory:", isolation_level=None)
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                db.close()
                raise StoreError(f"{self._path} has format {found}, from a newer askdesk: upgrade askdesk")
            db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;")
            db.executescript(_SCHEMA)
            self._connection = db
        return self._connection
