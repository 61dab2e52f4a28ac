"""What every reader gives: a file's headings, paragraphs and tables, in reading order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


class Unreadable(Exception):
    """The message completes "FILE: ...", and says what the owner can do about it."""


@dataclass(frozen=True)
class Heading:
    text: str
    level: int


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Grid:
    """A table. Its first row is the header."""

    rows: Sequence[Sequence[str]]
    csv: bool = False
    """Shown with commas, as its file has it."""


Block = Heading | Paragraph | Grid


@dataclass(frozen=True)
class Part:
    """A page, a slide, a sheet or an article: what a citation points to. No chunk spans two."""

    blocks: Sequence[Block]
    page: int | None = None
    """Headings carry over from one page to the next, but not between other parts."""
    place: str = ""
    title: str = ""
    """An article's own title, address and date, where a file holds many."""
    url: str = ""
    date: str = ""


@dataclass(frozen=True)
class Document:
    parts: Sequence[Part]
    title: str = ""
    date: str = ""
    """What the file's properties say. A date in its name or its text counts for more."""
    warning: str = ""
    """What had to be left out of a file that was otherwise read."""
    facts: dict[str, str] = field(default_factory=dict)
    """Front matter: what its author declared about it."""
    margins: str = ""
    """What its headers and footers say."""


def tidy(text: str) -> str:
    return " ".join(text.replace("\xad", "").replace("\0", "").split())


def raised(text: str) -> str:
    """Superscript digits as such. Otherwise 160 with a footnote's mark would read as 1601."""
    return text.translate(_SUPERSCRIPTS)


def grid(rows: Iterable[Iterable[str]], *, csv: bool = False) -> list[Block]:
    """A table without its empty rows and columns. Lone cells above it are its caption, and below it its notes."""
    filled = [cells for row in rows if any(cells := [tidy(cell) for cell in row])]
    used = sorted({column for row in filled for column, cell in enumerate(row) if cell})
    header = next((number for number, row in enumerate(filled) if sum(map(bool, row)) > 1), len(filled))
    end = len(filled)
    while end > header and not csv and not any(filled[end - 1][used[0] + 1 :]) and len("".join(filled[end - 1])) > 30:
        end -= 1
    body = [[row[column] for column in used if column < len(row)] for row in filled[header:end]]
    above, below = ([Paragraph("".join(row)) for row in rows] for rows in (filled[:header], filled[end:]))
    return [*above, Grid(body if csv else _one_header(body), csv), *below] if body else [*above]


def has_figures(row: Sequence[str]) -> bool:
    return any(cell.lstrip("-")[:1].isdigit() for cell in row)


def _one_header(rows: list[list[str]]) -> list[list[str]]:
    """A sparse row of labels over a fuller one, with figures below, is a header of two rows."""
    if len(rows) < 3 or has_figures(rows[1]) or not has_figures(rows[2]):
        return rows
    if all(rows[0][1:]) or sum(map(bool, rows[1])) <= sum(map(bool, rows[0])):
        return rows
    return [[" ".join(dict.fromkeys(cells)).strip() for cells in zip_longest(*rows[:2], fillvalue="")], *rows[2:]]
