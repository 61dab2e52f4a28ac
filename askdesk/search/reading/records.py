"""CSV and JSON Lines, with one article a row."""

import csv
import json
import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from io import StringIO
from pathlib import Path

from askdesk.search.reading.document import Block, Document, Grid, Paragraph, Part, Unreadable, grid, tidy
from askdesk.search.reading.markup import html_blocks
from askdesk.search.reading.text import decode, text_blocks

_TITLES = ("title", "question", "subject", "headline", "name", "titel", "titre", "título", "tittel", "frage")
_BODIES = ("text", "body", "content", "answer", "article", "abstract", "antwort")
_ADDRESSES = ("url", "link")
_DATES = ("updated", "updated_at", "modified", "date", "published")
_ARTICLE_CHARACTERS = 80


def read_csv(path: Path) -> Document:
    csv.field_size_limit(2**31 - 1)
    text = decode(path)
    text = re.sub(r"\Asep=.\n", "", text)  # Excel's note of the separator.
    delimiter = max(",;\t|", key=lambda delimiter: _columns(text[:50_000], delimiter))
    rows = list(csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True))
    return Document(_csv_parts(rows), warning=_stray_quote(text, delimiter))


def _stray_quote(text: str, delimiter: str) -> str:
    sound = 0
    try:
        for _ in csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True):
            sound += 1
    except csv.Error:
        return f"has a stray quotation mark in row {sound + 1}, so later rows may have run into it"
    return ""


def _csv_parts(rows: list[list[str]]) -> list[Part]:
    blocks = grid(rows, csv=True)
    if not blocks or not isinstance(blocks[-1], Grid):
        return [Part(blocks)]
    start = next(number for number, row in enumerate(rows) if sum(bool(tidy(cell)) for cell in row) > 1)
    names = [tidy(name) for name in rows[start]]
    body = [(number, row) for number, row in enumerate(rows[start + 1 :], start + 2) if tidy("".join(row))]
    wordy = sum(max(map(len, row)) for _, row in body) >= _ARTICLE_CHARACTERS * len(body)
    if not body or not (wordy or any(name.lower() in _BODIES for name in names)):
        return [Part(blocks)]  # Figures and names, which read best as a table.
    return [_article(_fields(names, row), f"row {number}") for number, row in body]


def _columns(sample: str, delimiter: str) -> tuple[int, int]:
    """How many rows agree with the first that this delimiter splits, and on how many columns."""
    widths = [len(row) for row in csv.reader(StringIO(sample), delimiter=delimiter) if len(row) > 1]
    return max(((widths.count(width), width) for width in widths[:3]), default=(0, 0))


def _fields(names: list[str], row: list[str]) -> dict[str, str]:
    fields: dict[str, str] = {}
    for column, value in enumerate(row):
        name = names[column] if column < len(names) else ""
        fields[name if name and name not in fields else f"{name or 'column'} {column + 1}"] = value
    return fields


def read_json_lines(path: Path) -> Document:
    parts, broken = [], []
    for number, line in enumerate(decode(path).split("\n"), 1):
        try:
            record = json.loads(line) if line.strip() else {}
        except ValueError:
            record = None
        if not isinstance(record, dict):
            broken.append(number)
        elif record:
            parts.append(_article({name: _shown(value) for name, value in record.items()}, f"line {number}"))
    problem = f"line {broken[0]} is not a JSON object ({len(broken)} in all)" if broken else ""
    if broken and not parts:
        raise Unreadable(f"is not JSON Lines: {problem}")
    return Document(parts, warning=problem and f"has lines that were left out: {problem}")


def _shown(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_shown(item)}" for name, item in value.items())
    return "" if value is None else str(value)


def _article(record: Mapping[str, str], place: str) -> Part:
    fields = {name: value.strip() for name, value in record.items() if value.strip()}

    def take(names: tuple[str, ...]) -> str:
        by_case = {name.lower(): name for name in fields}
        return next((fields.pop(by_case[name]) for name in names if name in by_case), "")

    title, body = tidy(take(_TITLES)), take(_BODIES)
    url, date = take(_ADDRESSES), _as_date(take(_DATES))
    blocks: list[Block] = html_blocks(body) if re.search(r"</(p|div|li|h\d)>", body) else text_blocks(body)
    linked = re.fullmatch(r"https?://\S+", url) is not None
    fields |= {name: value for name, value in {"link": "" if linked else url, "date": date}.items() if value}
    blocks += [Paragraph(f"{name}: {tidy(value)}") for name, value in fields.items()]
    return Part(blocks or [Paragraph(title)], place=place, title=title, url=url if linked else "", date=date)


def _as_date(value: str) -> str:
    """A spreadsheet saves a date that has lost its format as the number of its day."""
    serial = re.fullmatch(r"([2-6]\d{4})(?:[.,]\d+)?", value)
    return (datetime(1899, 12, 30) + timedelta(int(serial[1]))).date().isoformat() if serial else value
