"""PostgreSQL, MySQL, MariaDB and SQL Server, through SQLAlchemy."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256

import sqlalchemy as sa
from sqlglot import TokenType, tokenize

from askdesk.errors import ConfigError, Feedback, how_to_install
from experts.sql.catalog import Relation
from experts.sql.engine.connection import Connection, Cursor, Deadline, Row, Unreachable
from experts.sql.engine.reflection import reflect
from experts.sql.jobs import Parameter, Source

_CONNECT_SECONDS = 8
_STAMP_SECONDS = 40
_COLUMNS = "SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns"
_NOT_SYSTEM = "WHERE table_schema NOT IN ('information_schema', 'performance_schema', 'mysql', 'sys')"


@dataclass(frozen=True)
class _Product:
    name: str
    dialect: str
    extra: str
    before: tuple[str, ...]
    """What is run ahead of each query. {ms} and {seconds} are the time that is left."""
    changes: tuple[str, ...]
    """Queries whose rows change when the tables or their contents do."""


_MYSQL_CHANGES = (
    f"{_COLUMNS} {_NOT_SYSTEM}",
    f"SELECT table_name, table_rows, update_time FROM information_schema.tables {_NOT_SYSTEM}",
)
# In these two modes, the server would read a string or a name differently from the parser that checked it.
_MYSQL_MODE = (
    "SET SESSION sql_mode = REPLACE(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', 'NO_ENGINE_SUBSTITUTION'), "
    "'ORACLE', 'NO_ENGINE_SUBSTITUTION')"
)
# MySQL would cut a GROUP_CONCAT at 1,024 bytes with no error, and from 8.0.3 on, give day-old counts of rows.
_MYSQL_WHOLE = ", group_concat_max_len = 16777216 /*!80003 , information_schema_stats_expiry = 0 */"
# DROP TABLE ends a read-only transaction and then runs, unless the whole session is read-only.
_MYSQL_READ_ONLY = ("SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY")
_PRODUCTS = {
    "postgresql": _Product(
        "PostgreSQL",
        "postgres",
        "postgres",
        (
            "SET TRANSACTION READ ONLY; SET LOCAL statement_timeout = {ms}; "
            "SET LOCAL standard_conforming_strings = on; SET LOCAL cursor_tuple_fraction = 1",
        ),
        (_COLUMNS, "SELECT relid, n_tup_ins, n_tup_upd, n_tup_del, n_live_tup FROM pg_stat_user_tables"),
    ),
    "mysql": _Product(
        "MySQL",
        "mysql",
        "mysql",
        (_MYSQL_MODE + ", max_execution_time = {ms}" + _MYSQL_WHOLE, *_MYSQL_READ_ONLY),
        _MYSQL_CHANGES,
    ),
    "mariadb": _Product(
        "MariaDB",
        "mysql",
        "mysql",
        (_MYSQL_MODE + ", max_statement_time = {seconds}", *_MYSQL_READ_ONLY),
        _MYSQL_CHANGES,
    ),
    # It has no read-only transactions. Ours is never committed, and the server stops a query whose client has gone.
    "mssql": _Product(
        "SQL Server (T-SQL: TOP, not LIMIT)",
        "tsql",
        "mssql",
        ("SET LOCK_TIMEOUT {ms}",),
        (_COLUMNS, "SELECT object_id, rows FROM sys.partitions WHERE index_id < 2"),
    ),
}
_TIMEOUT_KEYS = {"psycopg": "connect_timeout", "pymysql": "connect_timeout", "pymssql": "login_timeout"}


def with_unicode_strings(sql: str) -> str:
    """SQL Server turns each letter that its code page lacks into a question mark, unless N precedes the string."""
    for token in reversed(tokenize(sql, "tsql")):
        if token.token_type == TokenType.STRING and not token.text.isascii():
            sql = f"{sql[: token.start]}N{sql[token.start :]}"
    return sql


def _create_engine(url: sa.URL, product: _Product) -> sa.Engine:
    if product.dialect == "mysql" and not url.database:
        raise ConfigError("url: names no database: end it with /NAME")
    driver = url.get_driver_name()
    if url.get_dialect().is_async:
        raise ConfigError(f'url: an asynchronous driver cannot be used: leave out "+{driver}"')
    key = _TIMEOUT_KEYS.get(driver)
    arguments = {key: _CONNECT_SECONDS} if key and key not in url.query else {}
    try:
        engine = sa.create_engine(url, pool_size=1, pool_pre_ping=True, connect_args=arguments)
    except ImportError as error:
        fix = how_to_install(product.extra)
        other = "" if key else f'install it, or leave out "+{driver}" and, '
        raise ConfigError(f"url: needs the driver {error.name}: {other}{fix}") from None
    if driver == "psycopg":
        from experts.sql.engine.postgres import keep_intervals

        sa.event.listen(engine, "connect", lambda connection, _: keep_intervals(connection))
    return engine


class ServerConnection(Connection):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        try:
            url = sa.make_url(source.url)
            self._product = _PRODUCTS[url.get_backend_name()]
            self._engine = _create_engine(url, self._product)
        except (sa.exc.ArgumentError, ValueError):
            raise ConfigError("url: should be written product://user:password@host:port/database") from None
        self.dialect = self._product.dialect

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            connection = self._engine.connect()
        except sa.exc.DBAPIError as error:
            raise Unreachable(f"cannot connect to the database: {self._explain(error)}") from None
        except (TypeError, AttributeError, OSError) as error:  # An unknown option, character set or certificate file.
            options = ", ".join(self._engine.url.query)
            raise Unreachable(f"the driver cannot use the url's options ({options}): {error}") from None
        if getattr(self._engine.dialect, "is_mariadb", False):
            self._product = _PRODUCTS["mariadb"]
        with connection:
            yield connection

    @contextmanager
    def open(self, sql: str, deadline: Deadline, parameters: Mapping[str, Parameter] | None = None) -> Iterator[Cursor]:
        deadline.check()
        if self.dialect == "tsql" and not sql.isascii():
            sql = with_unicode_strings(sql)
        with self._connect() as connection:
            finished = False

            def read(result: sa.CursorResult[Row]) -> Iterator[Row]:
                nonlocal finished
                for row in result:
                    deadline.check()  # The server's limit is for each fetch.
                    yield row
                finished = True

            try:
                milliseconds = max(1, math.ceil(deadline.left * 1000))
                for statement in self._product.before:
                    connection.exec_driver_sql(statement.format(ms=milliseconds, seconds=milliseconds / 1000))
                options = {"stream_results": True, "no_parameters": not parameters}
                if parameters:
                    result = connection.execute(sa.text(sql), dict(parameters), execution_options=options)
                else:
                    result = connection.exec_driver_sql(sql, execution_options=options)
                try:
                    yield Cursor(tuple(result.keys()), read(result))
                finally:
                    if not finished:
                        self._abandon(connection, result)
            except sa.exc.DBAPIError as error:
                if deadline.passed():
                    raise deadline.overrun() from None
                if error.connection_invalidated:
                    raise Unreachable("the connection to the database was lost") from None
                raise Feedback(f"{self._product.name} says: {self._explain(error)}") from None

    def with_parameters(self, parts: Sequence[str]) -> str:
        # SQLAlchemy would take the colon of a cast, or one inside a string, for a parameter's.
        return "".join(f":{part} " if place % 2 else part.replace(":", "\\:") for place, part in enumerate(parts))

    def _abandon(self, connection: sa.Connection, result: sa.CursorResult[Row]) -> None:
        if self.dialect == "postgres":
            result.close()
            return
        # MySQL's drivers read every remaining row before they close a cursor, or let go of one.
        if unread := getattr(result.cursor, "_result", None):
            unread.unbuffered_active = False
        connection.invalidate()

    def describe(self) -> list[Relation]:
        with self._connect() as connection:
            dialect = connection.dialect
            self.product = (
                f"{self._product.name}, version {'.'.join(map(str, (dialect.server_version_info or ())[:2]))}"
            )
            if self.dialect != "mysql":
                self.product += ", where dividing integers drops the fraction"
            if self.dialect == "tsql":
                self.product += ", as does AVG of integers"
            self.default_schema = dialect.default_schema_name or ""
            self.reserved_words = dialect.identifier_preparer.reserved_words
            if dialect.driver == "psycopg":
                from experts.sql.engine.postgres import allow_endless_dates

                allow_endless_dates(connection.connection.driver_connection)
            try:
                return reflect(connection, self.source.visibility.tables)
            except sa.exc.DBAPIError as error:
                raise Unreachable(f"the database's tables cannot be listed: {self._explain(error)}") from None

    def stamp(self) -> str:
        rows: list[str] = []
        deadline = Deadline(_STAMP_SECONDS)
        for sql in self._product.changes:
            with self.open(sql, deadline) as cursor:
                rows += map(ascii, cursor.rows)
        return sha256("".join(sorted(rows)).encode()).hexdigest()

    def close(self) -> None:
        self._engine.dispose()

    def _explain(self, error: sa.exc.DBAPIError) -> str:
        lines = [line for line in str(error.orig).splitlines() if not line.lstrip().startswith(("LINE ", "^"))]
        return " ".join(" ".join(lines).split())[:500]
