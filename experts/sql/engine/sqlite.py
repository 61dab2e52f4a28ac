"""A SQLite file, opened afresh for each query, since it may be replaced at any time."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from askdesk.errors import Feedback
from experts.sql.catalog import Relation
from experts.sql.engine.connection import Connection, Cursor, Deadline, Unreachable
from experts.sql.jobs import Overrun, Parameter

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_LONGEST_VALUE = 50_000_000


def _authorise(action: int, first: str | None, *_: str | None) -> int:
    # Virtual tables (json_each, full-text search) ask for these as they open. The file stays read-only regardless.
    opening = (action, first) in ((sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version"))
    return sqlite3.SQLITE_OK if action in _READING or opening else sqlite3.SQLITE_DENY


class SqliteConnection(Connection):
    dialect = "sqlite"
    product = f"SQLite {sqlite3.sqlite_version.rpartition('.')[0]}, where dividing integers drops the fraction"
    default_schema = "main"
    sandboxed = True
    _kept: sqlite3.Connection | None = None

    def _connect(self) -> sqlite3.Connection:
        file = Path(self.source.url.removeprefix("sqlite:///"))
        try:
            database = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=self.source.seconds / 2)
            database.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF; PRAGMA schema_version")
        except sqlite3.Error as error:
            raise Unreachable(f"{file.name} cannot be opened: {error}") from None
        database.text_factory = lambda raw: raw.decode(errors="replace")
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        return database

    @contextmanager
    def open(self, sql: str, deadline: Deadline, parameters: Mapping[str, Parameter] | None = None) -> Iterator[Cursor]:
        deadline.check()
        bound = {name: v.isoformat() if isinstance(v, date) else v for name, v in (parameters or {}).items()}
        database = self._kept or self._connect()
        database.set_authorizer(_authorise)
        database.set_progress_handler(deadline.passed, 10_000)
        try:
            with closing(database.execute(sql, bound)) as cursor:
                yield Cursor(tuple(each[0] for each in cursor.description), cursor)
        except MemoryError:
            raise Overrun.of_memory(self.source.megabytes) from None
        except (sqlite3.Error, OverflowError) as error:
            if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CORRUPT):
                raise Unreachable(f"the database cannot be read: {error}") from None
            raise (deadline.overrun() if deadline.passed() else Feedback(f"SQLite says: {error}")) from None
        finally:
            if database is not self._kept:
                database.close()

    def describe(self) -> list[Relation]:
        import sqlalchemy as sa  # A worker that only runs queries starts sooner without it.

        from experts.sql.engine.reflection import reflect

        engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)
        self.reserved_words = engine.dialect.identifier_preparer.reserved_words
        with engine.connect() as connection:
            tables = reflect(connection, ())
        # Profiling follows, and would otherwise parse a thousand tables' definitions a thousand times.
        self._kept = self._connect()
        return tables

    def close(self) -> None:
        if self._kept:
            self._kept.close()
