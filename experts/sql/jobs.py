"""What the bot's process asks of a worker, and what it gets back."""

import struct
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Generic, TypeVar

from askdesk.errors import Feedback
from askdesk.events import Cell
from experts.sql.catalog import Catalog

T = TypeVar("T")
Parameter = str | int | float | date

LENGTH = struct.Struct("!Q")
"""Precedes each pickled message on a worker's pipes."""


@dataclass(frozen=True)
class Visibility:
    """The owner's limits, as they stand in the settings."""

    tables: tuple[str, ...] = ()
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    hide: tuple[str, ...] = ()

    @property
    def limits_columns(self) -> bool:
        return bool(self.columns or self.hide)


@dataclass(frozen=True)
class Source:
    url: str = field(default="", repr=False)
    """SQLAlchemy's address of a database. Without one, `file` is the DuckDB file that spreadsheets are loaded into."""
    file: Path = Path()
    visibility: Visibility = Visibility()
    seconds: float = 10
    megabytes: int = 1024
    rows: int = 500
    csv_rows: int = 100_000


@dataclass(frozen=True)
class Spelling:
    """What the owner says about files that could be read in two ways."""

    encoding: str | None = None
    decimal: str | None = None
    dates: str | None = None


class Job(Generic[T]):
    """A request whose answer is a `T`."""


@dataclass(frozen=True)
class Stamp(Job[str]):
    """Something that changes when a server's tables or rows do."""


@dataclass(frozen=True)
class Profile(Job[Catalog]):
    seconds: float
    files: Mapping[str, Path] = field(default_factory=dict)
    """To load first, by the names that people know them by."""
    spelling: Spelling = Spelling()
    saved: Mapping[str, tuple[str, Sequence[str]]] = field(default_factory=dict)
    """The SQL and the slots of the saved queries, by their questions, to check."""


@dataclass(frozen=True)
class Rows:
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    total: int | None
    csv: bytes | None
    """None if the whole result is too large for a file."""
    reads_data: bool = True
    caveats: tuple[str, ...] = ()

    @property
    def truncated(self) -> bool:
        return self.total != len(self.rows)


@dataclass(frozen=True)
class Run(Job[Rows]):
    sql: str
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    guarded: bool = True
    """Whether its meaning is checked. That it only reads, and only what is visible, always is."""
    absent: frozenset[str] = frozenset()
    """Values that the writer has been told are not there. To filter on one again is to ask for the zero."""


@dataclass(frozen=True)
class FindValue(Job[str | None]):
    """How a column spells this text, in whatever letter case."""

    column: str
    text: str


class NotAllowed(Feedback):
    """The query does more than read."""


class Overrun(Feedback):
    """The query was stopped at a limit."""

    @classmethod
    def of_time(cls, seconds: float) -> "Overrun":
        return cls(f"The query was stopped at the time limit of {seconds:g} seconds. Narrow it down.")

    @classmethod
    def of_memory(cls, megabytes: int) -> "Overrun":
        return cls(f"The query was stopped at the memory limit of {megabytes:,} MB. Narrow it down.")


class Misleading(Feedback):
    """The query would run, and give a wrong figure."""

    absent: frozenset[str] = frozenset()
