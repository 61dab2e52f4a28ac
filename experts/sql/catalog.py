"""What is known about a source. It holds only what the owner has left visible."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from askdesk.events import Cell

Kind = Literal["text", "number", "date", "other"]

CATEGORY_SIZE = 60
"""A column with no more different values than this is a category."""


@dataclass(frozen=True)
class RunningTotal:
    over: tuple[str, ...]
    """The columns that put a series in order."""
    per: tuple[str, ...]
    """The columns that tell one series from another."""
    increment: str = ""
    restarts: tuple[Cell, ...] = ()
    """The values of `over[0]` at which it starts again, as a year-to-date figure does."""


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    kind: Kind
    spelling: str = ""
    """The name as a query must write it."""
    comment: str = ""
    caveat: str = ""
    """What whoever reads a figure from this column must be told."""
    unique: bool = False
    has_nulls: bool = False
    low: Cell = None
    high: Cell = None
    date_format: str = ""
    """For dates that are stored as text or numbers, in `strptime`'s notation."""
    values: tuple[str, ...] = ()
    """Of a text column, the commonest first."""
    complete: bool = False
    """Whether `values` were all of them."""
    running: RunningTotal | None = None
    personal: bool = False
    """By its name or values, it holds addresses, phone numbers, passwords or the like. None of them is kept here."""


@dataclass(frozen=True)
class Join:
    columns: tuple[str, ...]
    table: str
    to: tuple[str, ...]
    declared: bool = True


@dataclass(frozen=True)
class Relation:
    """A table or a view."""

    own_name: str
    columns: tuple[Column, ...]
    schema: str = ""
    """Empty in the default schema."""
    spelling: str = ""
    view: bool = False
    comment: str = ""
    key: tuple[str, ...] = ()
    joins: tuple[Join, ...] = ()
    rows: int | None = None

    @property
    def name(self) -> str:
        return f"{self.schema}.{self.own_name}" if self.schema else self.own_name

    def column(self, name: str) -> Column | None:
        return self._columns.get(name) or self._columns.get(name.lower())

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {each.name.lower(): each for each in self.columns} | {each.name: each for each in self.columns}


@dataclass(frozen=True)
class Catalog:
    dialect: str
    """By sqlglot's name for it."""
    product: str
    default_schema: str
    tables: tuple[Relation, ...]
    problems: tuple[str, ...] = ()

    def table(self, name: str) -> Relation | None:
        return self._tables.get(name) or self._tables.get(name.lower())

    def column(self, path: str) -> tuple[Relation, Column] | None:
        """By "table.column"."""
        table_name, _, column_name = path.rpartition(".")
        table = self.table(table_name)
        column = table and table.column(column_name)
        return (table, column) if table and column else None

    @cached_property
    def _tables(self) -> dict[str, Relation]:
        return {each.name.lower(): each for each in self.tables} | {each.name: each for each in self.tables}
