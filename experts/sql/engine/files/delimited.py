"""CSV and TSV files."""

import codecs
import csv
import re
import shutil
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import duckdb
from chardet import EncodingEra, detect

from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.layout import HEAD_ROWS, Layout
from experts.sql.engine.files.sheet import (
    LONGEST_LINE,
    RAW,
    Sheet,
    split_head,
    stage_file,
    stage_rows,
    text_literal,
    tidy,
)

_SNIFFED_BYTES = 30_000_000
_LARGE_BYTES = 5_000_000
"""From here on, a well-formed file is left to DuckDB, which reads it twenty times as fast as Python."""
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"
_FIGURE = re.compile(r"-?\d[\d.]*(,\d+)?|-?\d{1,3}(,\d{3})+(\.\d+)?")


@contextmanager
def open_text(file: Path, encoding: str | None) -> Iterator[TextIO]:
    if not encoding:
        with file.open("rb") as stream:
            start = stream.read(_SNIFFED_BYTES + 1)
        if not (found := detect(start, encoding_era=EncodingEra.MODERN_WEB, max_bytes=_SNIFFED_BYTES)["encoding"]):
            raise Unreadable("is not text in any known encoding: save it as CSV UTF-8")
        encoding = codecs.lookup(found).name.replace("ascii", "utf-8")
    try:
        with file.open(encoding=encoding) as text:
            yield text
    except UnicodeError:
        raise Unreadable(f"is not all {encoding} text: save it as CSV UTF-8, or set encoding") from None


def stage_delimited(database: duckdb.DuckDBPyConnection, file: Path, draft: Path, encoding: str | None) -> Sheet:
    csv.field_size_limit(LONGEST_LINE)
    with open_text(file, encoding) as text:
        head = [line.removeprefix("\ufeff") for line in islice(text, HEAD_ROWS * 3)]
        declared = re.fullmatch(r'"?sep=(.)"?\n', head[0], re.IGNORECASE) if head else None
        head = ["\n" if line.startswith("```") or (declared and line is head[0]) else line for line in head]
        delimiter = declared[1] if declared else _find_delimiter(head)
        quoting = _quotes(head, delimiter)
        if not (found := split_head(_read_rows(chain(head, text), delimiter, quoting))):
            raise Unreadable("is empty")
        layout, rows = found
        first, sections = next(rows, _Row()), []
        regular = quoting and not any(f'{delimiter} "' in line for line in head)
        line = first.line if isinstance(first, _Row) else 0
        large = regular and line and file.stat().st_size > _LARGE_BYTES
        if not (large and _stage_large(database, file, draft, text.encoding, delimiter, layout, line)):
            rest = (_within(row, len(layout.names)) for row in chain([first], rows))
            sections = stage_rows(database, rest, layout, draft)
        guessed = not encoding and not text.encoding.startswith("utf")
        caveat = (
            f"{file.name} is not UTF-8, and was read as {text.encoding}. If letters look wrong, save it as CSV UTF-8."
        )
    decimal, likely = "." if delimiter == "," else None, "," if delimiter == ";" else "."
    return Sheet("", layout, decimal, likely, caveat * guessed, sections=sections)


def _stage_large(
    database: duckdb.DuckDBPyConnection,
    file: Path,
    draft: Path,
    encoding: str,
    delimiter: str,
    layout: Layout,
    line: int,
) -> bool:
    """The data starts in `line`. False if the file turns out to need the care that only the slow way takes."""
    width = len(layout.names)
    if line != 2 or layout.start != 1 or encoding not in ("utf-8", "utf-8-sig"):
        with file.open(encoding=encoding) as text, draft.open("w", encoding="utf-8", newline="") as out:
            deque(islice(text, line - 1), maxlen=0)
            out.write(delimiter.join("c" * width) + "\n")
            shutil.copyfileobj(text, out)
        file = draft
    try:
        stage_file(database, file, delimiter, width, tidied=False)
    except (duckdb.InvalidInputException, duckdb.ConversionException):
        return False
    cells = ", ".join(f"c{place}" for place in range(width))
    again = f"FROM {RAW} WHERE regexp_full_match(concat_ws(' ', {cells}), {text_literal(layout.echo)}) LIMIT 1"
    return len(layout.header) < 2 or not database.execute(again).fetchall()


class _Row(list[str]):
    line = 0


def _within(row: list[str], width: int) -> list[str]:
    if any(row[width:]):
        where = f"line {row.line:,}" if isinstance(row, _Row) else "a line"
        fix = "put quotes around a value that holds the separator"
        raise Unreadable(f"has {len(row)} values in {where}, under a header of {width}: {fix}")
    return row


def _read_rows(lines: Iterable[str], delimiter: str, quoting: bool) -> Iterator[list[str]]:
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            row = _Row(tidy(cells))
            row.line, line = line, reader.line_num + 1
            yield row
    except csv.Error as error:
        if "limit" in str(error):
            raise Unreadable(f"has a value of more than {LONGEST_LINE:,} characters in line {line:,}") from None
        raise Unreadable(f'has a stray quote in line {line:,}: close it, or write a quote in a value as ""') from None


def _quotes(head: Sequence[str], delimiter: str) -> bool:
    """Many programs write tab-separated values as they are, quotes and all."""
    return delimiter != "\t" or not any(re.search(r'(^|\t)"[^"\t]*"[^"\t\n]', line) for line in head)


def _find_delimiter(head: Sequence[str]) -> str:
    """The one that gives the most rows the same width. A comma comes last, since text and figures hold commas too."""
    if not (lines := [line.strip() for line in head if line.strip(f"{_DELIMITERS} \n")]):
        return ","
    if "," not in lines[0] and all(map(_FIGURE.fullmatch, lines[1:])):
        return _NO_DELIMITER

    def regularity(delimiter: str) -> float:
        widths = [len(row) for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if any(tidy(row))]
        split = Counter(width for width in widths if width > 1)
        if not split or (widths[0] == 1 and split.total() < len(widths) / 2 and widths[-1] == 1):
            return 0
        return (split.total() + max(split.values())) / len(widths)

    best = max(_DELIMITERS, key=regularity)
    return best if regularity(best) else _NO_DELIMITER
