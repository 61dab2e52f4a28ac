"""One worker's connection to its source, and the jobs that it does."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property

from sqlglot import exp
from sqlglot.errors import SqlglotError

from askdesk.errors import ExpertError, Feedback
from experts.sql.catalog import Catalog
from experts.sql.engine.connection import Connection, Deadline, Unreachable, column_of, table_of
from experts.sql.engine.guards import check_meaning
from experts.sql.engine.results import read_rows
from experts.sql.engine.statement import Statement, prepare
from experts.sql.engine.ties import explain_ties
from experts.sql.jobs import FindValue, Job, Overrun, Profile, Rows, Run, Source, Stamp

_QUICK = 1 / 25
"""Of the time limit. To look for ties takes as long as the query did, so a slower one goes without."""


class Session:
    def __init__(self, source: Source, catalog: Catalog | None = None) -> None:
        self.source = source
        self.catalog = catalog or Catalog("", "", "", ())

    @cached_property
    def connection(self) -> Connection:
        if not self.source.url:
            from experts.sql.engine.duck import DuckConnection

            return DuckConnection(self.source)
        if self.source.url.startswith("sqlite:"):
            from experts.sql.engine.sqlite import SqliteConnection

            return SqliteConnection(self.source)
        from experts.sql.engine.server import ServerConnection

        return ServerConnection(self.source)

    def do(self, job: Job[object]) -> object:
        match job:
            case Run():
                return self.run(job)
            case FindValue():
                return self.find_value(job)
            case Profile():
                return self.profile(job)
            case Stamp():
                return self.connection.stamp()
        raise NotImplementedError

    def profile(self, job: Profile) -> Catalog:
        from experts.sql.engine.profiling import profile

        problems = []
        if job.files:
            from experts.sql.engine.files.loading import load_files

            problems = load_files(job.files, self.source, job.spelling)
        with closing(self.connection):
            self.catalog = profile(self.connection, Deadline(job.seconds))
        del self.connection  # Queries get a new one, with nothing left over from profiling.
        for question, (sql, slots) in job.saved.items():
            try:
                prepare(sql, self.catalog, self.connection, slots)
            except Feedback as error:
                problems.append(f'the saved query "{question}" cannot run: {error}')
        self.catalog = replace(self.catalog, problems=(*problems, *self.catalog.problems))
        return self.catalog

    def run(self, job: Run) -> Rows:
        deadline = Deadline(self.source.seconds)
        with self._for_an_asker():
            statement = prepare(job.sql, self.catalog, self.connection, job.parameters)
            notes = []
            if job.guarded:
                notes = check_meaning(statement, self.catalog, self.connection, deadline.share(0.4), job.absent)
            rows = read_rows(self.connection, statement, job.parameters, deadline)
            if job.guarded and deadline.left > deadline.seconds * (1 - _QUICK):
                notes += explain_ties(statement, rows.rows, self.connection, deadline.share(4 * _QUICK))
        return replace(rows, reads_data=bool(statement.tables), caveats=(*notes, *_caveats(statement)))

    def find_value(self, job: FindValue) -> str | None:
        if not (found := self.catalog.column(job.column)):
            return None
        table, column = found
        text = exp.cast(column_of(column.name), "nvarchar(4000)" if self.catalog.dialect == "tsql" else "text")
        same = exp.Lower(this=text).eq(exp.Lower(this=exp.Literal.string(job.text)))
        query = exp.select(column_of(column.name)).from_(table_of(table)).where(same).limit(1)
        with self._for_an_asker():
            rows = self.connection.fetch(query, Deadline(self.source.seconds))
        return str(rows[0][0]) if rows else None

    @contextmanager
    def _for_an_asker(self) -> Iterator[None]:
        try:
            yield
        except Unreachable:
            raise ExpertError("the database cannot be reached") from None
        except (RecursionError, SqlglotError):
            raise Feedback("The query is too involved to be checked. Write it more simply.") from None
        except UnicodeError:
            raise Feedback("The query holds a character that is not valid Unicode.") from None
        except MemoryError:
            raise Overrun.of_memory(self.source.megabytes) from None


def _caveats(statement: Statement) -> list[str]:
    flagged = [column for table in statement.tables for column in table.columns if column.caveat]
    if not flagged:
        return []
    used = {each.name.lower() for each in statement.tree.find_all(exp.Column)}
    everything = any(not isinstance(star.parent, exp.Count) for star in statement.tree.find_all(exp.Star))
    return list(dict.fromkeys(column.caveat for column in flagged if everything or column.name.lower() in used))[:5]
