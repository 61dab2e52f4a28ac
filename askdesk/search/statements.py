"""What can be quoted from a chunk: each sentence, and each row of a table with the names of its columns."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from askdesk.search.sentences import split_sentences

_RULE = re.compile(r"(\| --- )+\|")
_SHORTEST_LEAD = 30
"""A shorter one, such as "These include:", leans on the sentence before it."""
_LONGEST_ITEM = 200
_ITEM = re.compile(r"- |\d{1,2}[.)] ")
_LABEL = re.compile(r"[^\d]{1,70}[^\W\d]\)?")


@dataclass(frozen=True)
class Statement:
    text: str
    lead: int | None = None
    """The position of the statement that introduces this one: "These are not covered:", or a label above it."""
    listed: bool = False
    """An item of a list, or a row."""


def statements_in(text: str, is_csv: bool) -> list[Statement]:
    lines = text.split("\n")
    if is_csv:
        return [Statement(row, listed=True) for row in labelled(list(csv.reader(lines)))]
    statements: list[Statement] = []
    for is_table, group in groupby(lines, lambda line: line.startswith("| ") and line.endswith(" |")):
        if is_table:
            rows = labelled([line[2:-2].split(" | ") for line in group if not _RULE.fullmatch(line)])
            statements += [Statement(row, listed=True) for row in rows]
        else:
            statements += _prose(list(group), len(statements))
    return statements


def _prose(lines: Sequence[str], start: int) -> list[Statement]:
    """A lead covers the list below it, or else one paragraph."""
    statements: list[Statement] = []
    lead: int | None = None
    for line in filter(None, lines):
        listed, introduces = _ITEM.match(line), line.endswith((":", "："))
        labels = not listed and _LABEL.fullmatch(line)
        if not listed and (labels or lead != start + len(statements) - 1):
            lead = None
        line = line.removeprefix("- ")
        sentences = [line] if listed and len(line) <= _LONGEST_ITEM else split_sentences(line)
        if introduces and len(sentences[-1]) < _SHORTEST_LEAD:
            sentences[-2:] = [" ".join(sentences[-2:])]
        statements += [Statement(each, lead, bool(listed)) for each in sentences]
        if introduces or labels:
            lead = start + len(statements) - 1
    return statements


def labelled(rows: Sequence[Sequence[str]]) -> list[str]:
    if len(rows) < 2 or not _is_header(rows[0]):
        return ["; ".join(filter(None, row)) for row in rows]
    pairs = (zip([*rows[0], *[""] * len(row)], row, strict=False) for row in rows[1:])
    return ["; ".join(f"{name}: {cell}" if name else cell for name, cell in row if cell) for row in pairs]


def _is_header(row: Sequence[str]) -> bool:
    """A form's first row is data like the others: "Name:", or one lone figure. Years and sizes come in series."""
    figures = [cell for cell in row if re.fullmatch(r"[$€£]?-?\d[\d.,]*%?", cell)]
    lone_figure = len(figures) == 1 and not (len(row) == 2 and re.fullmatch(r"(19|20)\d\d", figures[0]))
    return not lone_figure and (all(cell.endswith(":") for cell in row) or not row[0].endswith(":"))
