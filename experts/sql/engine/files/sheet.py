"""A table of text, on its way from a file into DuckDB."""

import csv
import glob
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import duckdb

from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.layout import HEAD_ROWS, Layout, find_layout, is_title, join_titles

MOST_COLUMNS = 2000
LONGEST_LINE = 4_000_000
RAW = "scratch.raw"
"""The sheet that is being loaded: its cells as trimmed text or NULL, in columns c0, c1 and so on."""

PAGE = re.compile(r"(?i)\b(page|seite|side|p\.) ?\d+( ?(of|von|av|/) ?\d+)?|\(?continued\)?")

_MOST_TITLES = 12
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\0\ufeff\u200b]")
_UNSEEN_IN_SQL = r"\x1b\[[\d;]*m|[\x00\x{feff}\x{200b}]"
_PADDING = r"^[\s\pZ]+|[\s\pZ]+$"


@dataclass(frozen=True)
class Section:
    """The rows under a repeat of the header."""

    start: int
    title: str


@dataclass(frozen=True)
class Sheet:
    name: str
    layout: Layout
    decimal: str | None
    """The decimal mark that this kind of file has, where its figures do not show it."""
    likely_decimal: str = "."
    encoding_caveat: str = ""
    stored_fractions: Collection[int] = ()
    """The columns in which fractions were stored as numbers. They have decimal points, whatever was typed elsewhere."""
    sections: Sequence[Section] = ()
    typed: Collection[int] = ()
    """The columns that came with a type, and were staged with it."""
    records: bool = False
    """Whether a program wrote it, so that each row is data."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def text_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def path_literal(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return text_literal(glob.escape(str(path)))


def tidy(row: Iterable[str]) -> list[str]:
    return [cell.strip() if cell.isascii() and cell.isprintable() else _tidy_cell(cell) for cell in row]


def _tidy_cell(cell: str) -> str:
    return unicodedata.normalize("NFC", _UNSEEN.sub("", cell)).replace("\xa0", " ").strip()


def split_head(rows: Iterable[list[str]]) -> tuple[Layout, Iterator[list[str]]] | None:
    """The layout, and the rows of data. None if there is nothing but empty rows."""
    remaining = iter(rows)
    if not (first := next(filter(any, remaining), None)):
        return None
    head = [first, *islice(remaining, HEAD_ROWS)]
    if (width := max(map(len, head))) > MOST_COLUMNS:
        raise Unreadable(f"has {width:,} columns, and the limit is {MOST_COLUMNS:,}")
    layout = find_layout(head)
    return layout, chain(head[layout.start :], remaining)


def stage_rows(
    database: duckdb.DuckDBPyConnection, rows: Iterable[Sequence[str]], layout: Layout, file: Path
) -> list[Section]:
    """Each row is as wide as the header, or less."""
    width = len(layout.names)
    sections: list[Section] = []
    with file.open("w", encoding="utf-8", errors="replace", newline="") as out:
        writer = csv.writer(out, quoting=csv.QUOTE_ALL)
        writer.writerow(range(width))
        writer.writerows([*row[:width], *[""] * (width - len(row))] for row in _without_repeats(rows, layout, sections))
    stage_file(database, file, ",", width, tidied=True)
    return sections


def _without_repeats(rows: Iterable[Sequence[str]], layout: Layout, sections: list[Section]) -> Iterator[Sequence[str]]:
    """A header comes again on each printed page, or under a new title for another year or branch."""
    count = 0
    titles: list[Sequence[str]] = []
    for row in rows:
        if layout.is_repeated_in(row):
            sections.append(Section(count, join_titles(titles)))
            titles = []
        elif layout.is_renamed_in(row):
            yield from titles
            count, titles = count + len(titles), []
            sections += [Section(0, layout.header[0])] * (not sections) + [Section(count, row[0])]
        elif sections and sections[-1].start == count and layout.is_continued_in(row):
            continue
        elif len(titles) < _MOST_TITLES and (is_title(row) if layout.title else _is_page_number(row)):
            titles.append(row)
        else:
            yield from (*titles, row)
            count, titles = count + len(titles) + 1, []
    yield from titles


def _is_page_number(row: Sequence[str]) -> bool:
    return row.count("") == len(row) - 1 and bool(PAGE.fullmatch("".join(row)))


def tidy_sql(text: str) -> str:
    """As `tidy` does."""
    padded = " OR ".join(f"suffix({text}, chr({ord(space)}))" for space in " \t\n")
    plain = f"strlen({text}) = length({text}) AND {text} >= '!' AND NOT ({padded})"  # Twice as quick.
    seen = f"replace(regexp_replace({text}, '{_UNSEEN_IN_SQL}', '', 'g'), chr(160), ' ')"
    return f"if({plain}, {text}, nullif(nfc_normalize(regexp_replace({seen}, '{_PADDING}', '', 'g')), ''))"


def stage_file(database: duckdb.DuckDBPyConnection, file: Path, delimiter: str, width: int, *, tidied: bool) -> None:
    """From a well-formed UTF-8 file with one header row."""
    columns = ", ".join(f"c{place}: 'VARCHAR'" for place in range(width))
    cells = ", ".join(f"{tidy_sql(f'c{place}')} AS c{place}" for place in range(width))
    database.execute(
        f"""CREATE OR REPLACE TABLE {RAW} AS SELECT {"*" if tidied else cells} FROM read_csv(
        {path_literal(file)}, auto_detect = false, header = true, delim = {text_literal(delimiter)}, quote = '"',
        escape = '"', columns = {{{columns}}}, max_line_size = {LONGEST_LINE}, buffer_size = {LONGEST_LINE * 4},
        hive_partitioning = false, compression = 'none')"""
    )
