"""What the brain yields during a turn. The terminal and each channel's renderer consume the same events."""

import time
from dataclasses import dataclass
from typing import Literal

NOTHING = "nothing"
"""The detail of a briefing that found nothing."""
MODEL_CALL = "model call"
"""The action of the step that follows each call of a model, by the brain or by an expert."""
OUTAGE = "outage"
"""The action of the step that tells that the answer goes on without the model, whether or not that was called."""

Cell = str | int | float | bool | None
"""A value in a table. Dates are ISO 8601 text."""


@dataclass(frozen=True)
class Passage:
    """A piece of a source that an answer can cite."""

    expert: str
    source: str
    """The file's path inside its collection, with forward slashes, or a page's address."""
    title: str
    text: str
    page: int | None = None
    place: str = ""
    """Where in the source, if not a page: "slide 3", "sheet Prices"."""
    heading: str = ""
    date: str = ""
    quote: str = ""
    """The sentences of `text` that fit the question best."""
    url: str = ""
    """Where the reader can open the original. Without one, the bot may serve the file by a signed link."""
    restricted: bool = False
    """Limited to some users, so it never gets a link that the bot signs."""

    @property
    def source_and_page(self) -> str:
        return f"{self.source}, page {self.page}" if self.page else self.source

    @property
    def label(self) -> str:
        where = f"page {self.page}" if self.page else self.place
        return f"{self.title}, {where}" if where else self.title


@dataclass(frozen=True)
class Citation:
    number: int
    passage: Passage


@dataclass(frozen=True)
class Chart:
    kind: Literal["bar", "line", "pie"]
    x: str
    """The column that holds the labels."""
    y: tuple[str, ...]
    """The columns that hold the figures."""


@dataclass(frozen=True)
class Status:
    """An expert is at work, until its next `Step`."""

    expert: str
    text: str


@dataclass(frozen=True)
class Step:
    """Something that was done, for traces."""

    expert: str
    action: str
    detail: str = ""
    elapsed_ms: int = 0
    failed: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    model: str = ""
    """For a model call, the name that the config gives the model."""
    first_text_ms: int | None = None
    """For a model call that wrote any, how long its first text took."""
    error: str = ""
    """The kind of failure, from a fixed set. Unlike `detail`, it never holds anyone's words."""


def since(started: float) -> int:
    """For a step's `elapsed_ms`, from a reading of `time.monotonic`."""
    return round((time.monotonic() - started) * 1000)


@dataclass(frozen=True)
class Text:
    """The next piece of the answer, as Markdown."""

    text: str
    anew: bool = False
    """It takes the place of all that came before: the model had begun an answer, and then failed or was filtered."""
    notice: bool = False
    """It comes ahead of the answer's own words, and must not hold them up."""


@dataclass(frozen=True)
class Table:
    expert: str
    query: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    truncated: bool = False
    total_rows: int | None = None
    """How many rows the query gives in all, where that is known."""
    chart: Chart | None = None
    csv: bytes | None = None
    """The whole result as a file to download."""

    def is_numeric(self, column: int) -> bool:
        return all(row[column] is None or type(row[column]) in (int, float) for row in self.rows)

    def describe_cut(self, shown: int) -> str:
        """What to tell a reader who sees only the first `shown` rows. Nothing, if those are all."""
        total = self.total_rows if self.truncated else len(self.rows)
        if total is None:
            return f"Showing the first {shown:,} rows. There are more."
        return f"Showing {shown:,} of {total:,} rows." if total > shown else ""


@dataclass(frozen=True)
class Question:
    """The turn is paused until the asker replies. The question's words have come as `Text`."""

    expert: str
    text: str
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Done:
    """The last event of every turn, with the whole of it."""

    text: str
    citations: tuple[Citation, ...] = ()
    tables: tuple[Table, ...] = ()
    question: Question | None = None
    suggestions: tuple[str, ...] = ()
    experts: tuple[str, ...] = ()
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    elapsed_ms: int = 0
    unanswered: bool = False
    """No source held the answer."""


Event = Status | Step | Text | Table | Question | Done
