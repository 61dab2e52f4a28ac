"""What the engine needs from a database, whichever it is."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from datetime import time as time_of_day
from decimal import Decimal
from typing import Any

from sqlglot import exp

from askdesk.durations import write_duration
from askdesk.errors import ExpertError
from askdesk.events import Cell
from experts.sql.catalog import Relation
from experts.sql.jobs import Overrun, Parameter, Source

Row = Sequence[Any]


class Unreachable(ExpertError):
    """The message is for the owner: it may name the host and the account."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def passed(self) -> bool:
        return self.left <= 0

    def share(self, part: float) -> "Deadline":
        return Deadline(self.left * part)

    def overrun(self) -> Overrun:
        return Overrun.of_time(self.seconds)

    def check(self) -> None:
        if self.passed():
            raise self.overrun()


@dataclass(frozen=True)
class Cursor:
    columns: tuple[str, ...]
    rows: Iterator[Row]


class Connection(ABC):
    """Read-only. A query raises `Feedback` if it is at fault, and `Overrun` at its deadline."""

    dialect: str
    """By sqlglot's name for it."""
    product = ""
    default_schema = ""
    reserved_words: Collection[str] = ()
    sandboxed = False
    """Whether the engine itself keeps a query from files, the network and functions with effects."""

    def __init__(self, source: Source) -> None:
        self.source = source

    @abstractmethod
    def open(
        self, sql: str, deadline: Deadline, parameters: Mapping[str, Parameter] | None = None
    ) -> AbstractContextManager[Cursor]: ...

    @abstractmethod
    def describe(self) -> list[Relation]:
        """Every table, as declared. It also sets `product`, `default_schema` and `reserved_words`."""

    def with_parameters(self, parts: Sequence[str]) -> str:
        """SQL for `open`, from pieces of SQL that alternate with the names of parameters."""
        return "".join(f"${part}" if place % 2 else part for place, part in enumerate(parts))

    def stamp(self) -> str:
        return ""

    @abstractmethod
    def close(self) -> None: ...

    def fetch(self, query: exp.Expr, deadline: Deadline) -> list[Row]:
        with self.open(query.sql(self.dialect, comments=False), deadline) as cursor:
            return list(cursor.rows)


def table_of(relation: Relation, default_schema: str = "") -> exp.Table:
    return exp.table_(
        exp.to_identifier(relation.own_name, quoted=True),
        db=exp.to_identifier(schema, quoted=True) if (schema := relation.schema or default_schema) else None,
    )


def column_of(name: str, table: exp.Identifier | None = None) -> exp.Column:
    return exp.Column(this=exp.to_identifier(name, quoted=True), table=table and table.copy())


def to_cell(value: object) -> Cell:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        # Fifteen digits are all that a double is good for: 0.1 + 0.2 comes out as 0.3. JSON has no NaN.
        return float(f"{value:.15g}") if math.isfinite(value) else None
    if isinstance(value, Decimal):
        if not value.is_finite():
            return None
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, datetime):
        return value.isoformat(" ")
    if isinstance(value, date | time_of_day):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return value[0] if value in (b"\0", b"\1") else f"({len(value):,} bytes)"  # MySQL's BIT(1) is a yes or no.
    if isinstance(value, timedelta):
        return write_duration(value)
    if isinstance(value, list | tuple):
        return ", ".join(str(to_cell(each)) for each in value if each is not None)
    return json.dumps(value, ensure_ascii=False, default=to_cell) if isinstance(value, dict) else str(value)
