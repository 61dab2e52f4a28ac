"""From text at positions to headings, paragraphs and tables.

The order in which a file draws its text is nearly always the reading order, columns included. So that order is
kept, and positions only decide what belongs together: lines into boxes, boxes into rows, and rows into tables.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from askdesk.search.reading.document import Block, Grid, Heading, Paragraph, Part, tidy

_BULLET = re.compile(r"[•◦▪■●○‣·*–o\-\ue000-\uf8ff]|\(?(?:\d{1,2}(?:\.\d{1,2})*[.)]|\d{1,2}(?:\.\d{1,2})+|[a-z][.)])")
_TALLEST_CELL = 12


@dataclass(frozen=True)
class Run:
    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    bold: bool

    @property
    def height(self) -> float:
        return self.bottom - self.top


Box = list[Run]
"""Lines below each other: a paragraph, or a table's cell."""
Row = list[Box]


def arrange(pages: Sequence[Sequence[Run]]) -> list[Part]:
    styles = Counter[tuple[float, bool]]()
    for run in (run for page in pages for run in page):
        styles[run.size, run.bold] += len(run.text)
    body = max(styles, key=styles.__getitem__, default=(0.0, False))
    headings = sorted((style for style in styles if _stands_out(style, body)), reverse=True)
    levels = {style: level for level, style in enumerate(headings, 1)}
    parts: list[Part] = []
    header: Row | None = None
    for number, rows in enumerate(_without_margins([_rows(_boxes(page)) for page in pages], body[0]), 1):
        blocks: list[Block] = []
        for group in _groups(rows):
            carried = header if not blocks and header and _continues(header, group[0]) else None
            if carried or (len(group) > 1 and not _is_prose(group)):
                header = carried or group[0]
                repeated = [*map(_text, group[0])] == [*map(_text, header)]
                blocks.append(_table(group if repeated else [header, *group]))
            else:
                header = None
                blocks += [_block(box, levels) for box in _prose(group)]
        parts.append(Part(blocks, page=number))
    return parts


def _stands_out(style: tuple[float, bool], body: tuple[float, bool]) -> bool:
    return style[0] > body[0] * 1.08 or (style[1] and not body[1] and style[0] >= body[0] * 0.98)


def _block(box: Box, levels: dict[tuple[float, bool], int]) -> Block:
    text, level = _text(box), levels.get((box[0].size, box[0].bold))
    titled = len(box) <= 3 and len(text) <= 120 and not text.endswith((".", ",", ";")) and not text.startswith("- ")
    return Heading(text, level) if level and titled and re.search(r"[^\W\d]{2}", text) else Paragraph(text)


def _text(box: Box) -> str:
    text = "\n".join(run.text for run in box)
    # A line may end inside a word or a compound, but "pre- and post-" keeps its space.
    text = re.sub(r"\xad\n|(?<=\w-)\n(?!(?:and|or|und|oder|og|eller) )", "", text).replace("\n", " ")
    text = re.sub(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])", "", text)
    return tidy(re.sub(r"^[•◦▪■●○‣·\ue000-\uf8ff]\s*", "- ", text))


def _boxes(runs: Sequence[Run]) -> list[Box]:
    lines: list[Run] = []
    for run in runs:
        if lines and _BULLET.fullmatch(lines[-1].text) and _beside([lines[-1]], [run]) and _is_near(lines[-1], run):
            lines[-1] = replace(run, text=f"{lines[-1].text} {run.text}", left=lines[-1].left)
        elif run.text:
            lines.append(run)
    boxes: list[Box] = []
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        starts_row = following is not None and _beside([line], [following]) and abs(following.top - line.top) < 2
        if boxes and _goes_on(boxes[-1][-1], line) and not (starts_row and len(boxes[-1]) == 1):
            boxes[-1].append(line)
        else:
            boxes.append([line])
    return boxes


def _is_near(bullet: Run, text: Run) -> bool:
    return text.left - bullet.right < 2 * text.height


def _goes_on(above: Run, line: Run) -> bool:
    return (
        above.top < line.top < above.bottom + 0.6 * line.height
        and line.left < above.right
        and above.left < line.right
        and abs(above.size - line.size) < 0.6
        and above.bold == line.bold
        and not _BULLET.fullmatch(line.text.partition(" ")[0])
    )


def _beside(left: Box, right: Box) -> bool:
    overlap = min(left[-1].bottom, right[-1].bottom) - max(left[0].top, right[0].top)
    return overlap > right[0].height / 3 and _span(left)[1] <= _span(right)[0] + 1


def _span(box: Box) -> tuple[float, float]:
    return min(run.left for run in box), max(run.right for run in box)


def _rows(boxes: Sequence[Box]) -> list[Row]:
    rows: list[Row] = []
    for box in boxes:
        if rows and _beside(rows[-1][-1], box) and max(len(box), len(rows[-1][-1])) <= _TALLEST_CELL:
            rows[-1].append(box)
        else:
            rows.append([box])
    return rows


def _without_margins(pages: list[list[Row]], body_size: float) -> list[list[Row]]:
    """Drop what stands at the top or the bottom of many pages, the same but for the page's number."""
    seen: defaultdict[tuple[str, int], list[tuple[int, Row]]] = defaultdict(list)
    for number, rows in enumerate(pages, 1):
        ordered = sorted(rows, key=lambda row: row[0][0].top)
        in_tables = {id(row) for group in _groups(ordered) if len(group) > 1 for row in group}
        for row in {id(row): row for row in ordered[:2] + ordered[-2:] if id(row) not in in_tables}.values():
            text = " ".join(map(_text, row))
            counters = [found for found in re.finditer(r"\d{1,4}", text) if _may_count_pages(text, found)]
            forms = [f"{text[: each.start()]}#{int(each[0]) - number}{text[each.end() :]}" for each in counters]
            for form in [text, *forms] if len(rows) > 1 and len(row[0]) <= 2 else []:
                seen[form, round(row[0][0].top / 4)].append((number, row))
    dropped = set()
    for (form, _), places in seen.items():
        if len(places) >= max(2, 0.4 * len(pages)):
            large = places[0][1][0][0].size > body_size * 1.08
            # In large type, "Chapter 2" is a heading, and a repeated line is the title: it is kept once.
            dropped |= {id(row) for _, row in (places if not large else [] if "#" in form else places[1:])}
    return [[row for row in rows if id(row) not in dropped] for rows in pages]


def _may_count_pages(text: str, number: re.Match[str]) -> bool:
    """At either end of the line, or after a word for "page". Elsewhere, it is a figure in a sentence."""
    before, after = text[: number.start()], text[number.end() :]
    named = re.search(r"(?i)\b(page|p\.|seite|side|sida|p[aá]gina|стр\.?)\s*$|第\s*$", before)
    return bool(named or not before.strip(" -–") or re.fullmatch(r"[ –-]*|\s*(/|of)\s*\d+", after))


def _groups(rows: Sequence[Row]) -> Iterator[list[Row]]:
    """Runs of rows that may be a table, and every other row by itself."""
    group: list[Row] = []
    for row in rows:
        if group and not (len(group[0]) > 1 and _follows(group, row)):
            yield group
            group = []
        group.append(row)
    if group:
        yield group


def _follows(table: Sequence[Row], row: Row) -> bool:
    gap = row[0][0].top - max(box[-1].bottom for box in table[-1])
    indented = row[0][0].left >= _span(table[0][0])[1]
    return -row[0][0].height < gap < 2.5 * row[0][0].height and (len(row) > 1 or (indented and gap < row[0][0].height))


def _continues(header: Row, row: Row) -> bool:
    """Whether a page starts with more of the table that ended the page before."""
    columns = [_column(header, box) for box in row]
    aligned = all(_overlap(header[column], box) > -2 * box[0].height for column, box in zip(columns, row, strict=True))
    new_header = row[0][0].bold and row[-1][0].bold and [*map(_text, row)] != [*map(_text, header)]
    return len(row) > 1 and len(set(columns)) == len(row) and aligned and not new_header


def _overlap(one: Box, other: Box) -> float:
    (left, right), (other_left, other_right) = _span(one), _span(other)
    return min(right, other_right) - max(left, other_left)


def _column(columns: Row, box: Box) -> int:
    return max(range(len(columns)), key=lambda column: _overlap(columns[column], box))


def _table(rows: Sequence[Row]) -> Grid:
    columns = max(rows, key=len)
    table: list[list[str]] = []
    for above, row in zip([None, *rows], rows, strict=False):
        cells = [""] * len(columns)
        for place, box in enumerate(row):
            column = place if len(row) == len(columns) else _column(columns, box)
            cells[column] = f"{cells[column]} {_text(box)}".strip()
        wrapped = above and 0 < row[0][0].top - above[0][-1].top < 1.25 * row[0][0].height
        if wrapped and not cells[0] and not any(cell[:1].isdigit() for cell in cells):
            table[-1] = [f"{start} {rest}".strip() for start, rest in zip(table[-1], cells, strict=True)]
        else:
            table.append(cells)
    return Grid(table)


def _is_prose(rows: Sequence[Row]) -> bool:
    """Columns of running text that were drawn a line at a time, across the page: sentences run on downwards."""
    columns = _columns(rows)
    lines = [run.text for column in columns for run in column]
    steps = [(above.text, below.text) for column in columns for above, below in pairwise(column)]
    running = sum(below[0].islower() and above[-1] not in ".!?" for above, below in steps)
    wordy = all(sum(len(run.text.split()) for run in column) >= 4 * len(column) for column in columns)
    one_line_each = len(lines) <= 1.2 * sum(map(len, rows))
    return wordy and one_line_each and running >= 0.4 * len(steps)


def _columns(rows: Sequence[Row]) -> list[Box]:
    widest = max(rows, key=len)
    placed = sorted(((_column(widest, box), box) for row in rows for box in row), key=lambda each: each[0])
    return [[run for _, box in boxes for run in box] for _, boxes in groupby(placed, lambda each: each[0])]


def _prose(rows: Sequence[Row]) -> list[Box]:
    if len(rows) > 1:
        return [box for column in _columns(rows) for box in _boxes(column)]
    # A label and its value, far apart on one line, are one statement.
    return [[run for box in rows[0] for run in box]] if all(len(box) == 1 for box in rows[0]) else rows[0]
