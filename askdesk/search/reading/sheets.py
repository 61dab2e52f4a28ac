"""Spreadsheets."""

from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, PasswordError

from askdesk.search.reading.cells import Merge, cell_text, visible_sheets
from askdesk.search.reading.document import Block, Document, Heading, Part, Unreadable, grid, has_figures
from askdesk.search.reading.office import open_package
from askdesk.search.reading.percentages import Cells, percent_cells


def read_sheets(path: Path) -> Document:
    try:
        book = CalamineWorkbook.from_filelike(open_package(path))
    except PasswordError:
        raise Unreadable("is locked with a password: save a copy without one") from None
    parts = []
    percentages = _percentages(path)
    for sheet, merges in visible_sheets(book):
        rows = _rows(sheet, merges, percentages.get(sheet.name, set()))
        if blocks := [block for table in _tables(rows) for block in grid(table)]:
            heading: list[Block] = [Heading(sheet.name, 2)]
            parts.append(Part(heading + blocks, place=f"sheet {sheet.name}"))
    return Document(parts)


def _percentages(path: Path) -> dict[str, Cells]:
    try:
        return percent_cells(open_package(path))
    except (BadZipFile, KeyError):  # Another format, such as .xls.
        return {}


def _rows(sheet: CalamineSheet, merges: Sequence[Merge], percentages: Cells) -> list[list[str]]:
    """A cell that is merged downwards is repeated, so that every row reads by itself."""
    first_row, first_column = sheet.start or (0, 0)
    rows = [
        [_shown(cell, (number, column) in percentages) for column, cell in enumerate(row, first_column)]
        for number, row in enumerate(sheet.to_python(), first_row)
    ]
    for merge in merges:
        for row in filter(any, rows[merge.below]):
            row[merge.column] = rows[merge.row][merge.column]
    return rows


def _tables(rows: list[list[str]]) -> list[list[list[str]]]:
    """After an empty row, a row of labels above a row with figures starts another table."""
    tables: list[list[list[str]]] = [[]]
    for number, row in enumerate(rows):
        after_gap = number > 0 and not any(rows[number - 1])
        if after_gap and any(row) and _starts_table(rows[number : number + 5]):
            tables.append([])
        tables[-1].append(row)
    return tables


def _starts_table(rows: list[list[str]]) -> bool:
    first, *rest = rows if sum(map(bool, rows[0])) > 1 else [*rows[1:], []]  # It may have a caption.
    return sum(map(bool, first)) > 1 and not has_figures(first) and any(map(has_figures, rest))


def _shown(cell: object, percent: bool) -> str:
    return f"{cell * 100:.15g}%" if percent and isinstance(cell, float | int) else cell_text(cell).strip()
