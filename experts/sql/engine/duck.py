"""DuckDB, which holds what was loaded from spreadsheets."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, groupby
from pathlib import Path

import duckdb
from duckdb.sqltypes import INTERVAL
from sqlglot import TokenType, tokenize

from askdesk.errors import ExpertError, Feedback
from experts.sql.catalog import Column, Kind, Relation
from experts.sql.engine.connection import Connection, Cursor, Deadline
from experts.sql.jobs import NotAllowed, Overrun, Parameter, Source

_NO_EXTENSIONS = (
    "autoinstall_known_extensions",
    "autoload_known_extensions",
    "allow_community_extensions",
    "python_enable_replacements",
)
_COLUMNS = """
SELECT t.table_name, t.comment, c.column_name, c.data_type, c.comment
FROM duckdb_tables() t JOIN duckdb_columns() c ON c.table_oid = t.table_oid AND c.database_oid = t.database_oid
WHERE t.database_name = current_database() ORDER BY t.table_name, c.column_index"""
CAVEAT = "\n"
"""In a column's comment, what follows this is its caveat."""


def connect(file: Path, *, megabytes: int, read_only: bool) -> duckdb.DuckDBPyConnection:
    config = dict.fromkeys(_NO_EXTENSIONS, "false") | {"memory_limit": f"{megabytes}MB"}
    database = duckdb.connect(file, read_only=read_only, config={**config})
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


class DuckConnection(Connection):
    dialect = "duckdb"
    product = "DuckDB. Tables keep the order of their files' rows: rowid counts them from 0"
    default_schema = "main"
    sandboxed = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        try:
            # The rest of the limit is for Python, and for what DuckDB does not count.
            self._database = connect(source.file, megabytes=source.megabytes * 2 // 3, read_only=True)
        except duckdb.Error:
            raise ExpertError("its loaded copy of the files cannot be opened") from None
        self._database.execute(
            "SET temp_directory = ''; SET enable_external_access = false; SET lock_configuration = true"
        )

    @contextmanager
    def open(self, sql: str, deadline: Deadline, parameters: Mapping[str, Parameter] | None = None) -> Iterator[Cursor]:
        deadline.check()
        alarm = threading.Timer(deadline.left, self._database.interrupt)
        alarm.start()
        try:
            statements = self._database.extract_statements(sql)
            if [each.type for each in statements] != [duckdb.StatementType.SELECT]:
                raise NotAllowed("Only one SELECT is allowed: the data is read-only.")
            result = self._database.execute(statements[0], parameters or None)
            names, types = tuple(each[0] for each in result.description), [each[1] for each in result.description]
            if INTERVAL in types:  # As a timedelta, a month would become 30 days, and a year 360.
                columns = (f"#{place}{'::VARCHAR' * (kind == INTERVAL)}" for place, kind in enumerate(types, 1))
                result = self._database.execute(f"SELECT {', '.join(columns)} FROM ({_bare(sql)})", parameters or None)
            yield Cursor(names, chain.from_iterable(iter(lambda: result.fetchmany(500), [])))
        except duckdb.OutOfMemoryException:
            raise Overrun.of_memory(self.source.megabytes) from None
        except (duckdb.Error, OverflowError) as error:
            raise (deadline.overrun() if deadline.passed() else Feedback(explain(error))) from None
        finally:
            alarm.cancel()

    def describe(self) -> list[Relation]:
        keywords = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'"
        self.reserved_words = {word for (word,) in self._database.execute(keywords).fetchall()}
        return describe_tables(self._database)

    def close(self) -> None:
        self._database.close()


def _bare(sql: str) -> str:
    """Without the semicolons and comments around it, so that it can stand in brackets."""
    tokens = [each for each in tokenize(sql, "duckdb") if each.token_type != TokenType.SEMICOLON]
    return sql[tokens[0].start : tokens[-1].end + 1]


def describe_tables(database: duckdb.DuckDBPyConnection) -> list[Relation]:
    tables = []
    for (name, comment), rows in groupby(database.execute(_COLUMNS).fetchall(), lambda row: row[:2]):
        columns = []
        for *_, column, declared, remarks in rows:
            remark, _, caveat = (remarks or "").partition(CAVEAT)
            columns.append(Column(column, declared, _kind(declared), comment=remark, caveat=caveat))
        tables.append(Relation(name, tuple(columns), comment=comment or ""))
    return tables


def explain(error: Exception) -> str:
    return re.split(r"\n\s*(?:LINE \d|Candidate functions)", str(error))[0].strip()[:600]


def _kind(declared: str) -> Kind:
    if re.fullmatch(r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)", declared):
        return "number"
    if re.fullmatch(r"DATE|TIMESTAMP[\w ]*", declared):
        return "date"
    return "text" if declared == "VARCHAR" else "other"
