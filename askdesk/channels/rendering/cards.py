"""Adaptive Cards, version 1.5. Other people's text goes in a TextRun, the one element that reads no Markdown."""

import base64
import re
from collections.abc import Sequence

from askdesk.channels.line import Wire
from askdesk.channels.rendering.renderer import Card
from askdesk.events import Passage, Table
from askdesk.figures import format_column
from askdesk.markdown import clip, escape

_MOST_ROWS = 24
_MOST_COLUMNS = 8
_MOST_CELLS = 120


def table_card(table: Table, locale: str, *, chart: bytes | None = None, csv_url: str = "") -> Card:
    header, rows, numeric, note = _visible(table, locale)
    body = [_chart(chart, table)] if chart else []
    body += [_table(header, rows, numeric)] if rows else [_text("No rows.")]
    body += [_text(note, size="Small", isSubtle=True)] if note else []
    actions: list[Wire] = []
    if table.query:
        body.append(_text(clip(table.query, 4000), fontType="Monospace", size="Small"))
        body[-1] |= {"id": "query", "isVisible": False}
        actions.append({"type": "Action.ToggleVisibility", "title": "Show SQL", "targetElements": ["query"]})
    if csv_url:
        actions.append({"type": "Action.OpenUrl", "title": "Download CSV", "url": csv_url})
    lines = [map(escape, header), ["---"] * len(header), *(map(escape, row) for row in rows)]
    markdown = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return Card(_card(body, actions), "\n\n".join(filter(None, [markdown, note, csv_url and f"[CSV]({csv_url})"])))


def buttons_card(titles: Sequence[str]) -> Wire:
    actions = [
        {"type": "Action.Submit", "title": title, "data": {"msteams": {"type": "imBack", "value": title}}}
        for title in titles
    ]
    return _card([], actions)


def passage_card(passage: Passage, *, most: int) -> Wire:
    # A passage that must be cut keeps the sentences that the answer rests on.
    text = passage.text if len(passage.text) <= most else passage.quote or passage.text
    return _card([_text(clip(passage.heading or passage.label, 200), weight="Bolder"), _text(clip(text, most))], [])


def _visible(table: Table, locale: str) -> tuple[list[str], list[list[str]], list[bool], str]:
    """The header, the rows, which columns hold figures, and a note on what is left out."""

    def show(column: int, rows: int) -> list[str]:
        cells = format_column([row[column] for row in table.rows[:rows]], table.columns[column], locale)
        return [clip(" ".join(cell.split()), 200) for cell in cells]

    names = [clip(" ".join(name.split()), 80) for name in table.columns]
    if len(table.rows) == 1 and len(names) > 4:  # One wide row reads better on its side.
        columns = range(min(len(names), _MOST_CELLS // 2))
        header, rows, numeric = ["Column", "Value"], [[names[at], *show(at, 1)] for at in columns], [False, False]
        shown = 1
    else:
        columns = range(min(len(names), _MOST_COLUMNS))
        shown = min(len(table.rows), _MOST_ROWS, _MOST_CELLS // max(len(columns), 1))
        header, numeric = names[: len(columns)], [table.is_numeric(at) for at in columns]
        rows = [list(row) for row in zip(*(show(at, shown) for at in columns), strict=True)]
    narrowed = f"Showing {len(columns)} of {len(names)} columns." if len(columns) < len(names) else ""
    return header, rows, numeric, f"{table.describe_cut(shown)} {narrowed}".strip()


def _table(header: list[str], rows: list[list[str]], numeric: list[bool]) -> Wire:
    def row(cells: list[str], **style: str) -> Wire:
        items = [
            _text(cell, **style) | ({"horizontalAlignment": "Right"} if figure else {})
            for cell, figure in zip(cells, numeric, strict=True)
        ]
        return {"type": "TableRow", "cells": [{"type": "TableCell", "items": [item]} for item in items]}

    widths = [min(max(6, *map(len, column)), 30) for column in zip(header, *rows, strict=True)]
    return {
        "type": "Table",
        "showGridLines": False,
        "columns": [{"width": width} for width in widths],
        "rows": [row(header, weight="Bolder"), *map(row, rows)],
    }


def _chart(png: bytes, table: Table) -> Wire:
    about = f"A {table.chart.kind} chart of {', '.join(table.chart.y)} by {table.chart.x}" if table.chart else ""
    url = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return {"type": "Image", "url": url, "altText": clip(about, 300), "size": "Stretch"}


def _text(text: str, **style: object) -> Wire:
    # Even a TextRun expands {{DATE(...)}} and {{TIME(...)}}, unless something invisible parts the braces.
    run = {"type": "TextRun", "text": re.sub(r"\{(?=\{)", "{\u2060", text) or " ", **style}
    return {"type": "RichTextBlock", "inlines": [run]}


def _card(body: list[Wire], actions: list[Wire]) -> Wire:
    return {"type": "AdaptiveCard", "version": "1.5", "body": body} | ({"actions": actions} if actions else {})
