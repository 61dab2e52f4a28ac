"""Spreadsheets."""

from datetime import datetime, time
from pathlib import Path

from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

from askdesk.search.reading.document import Block, Document, Heading, Part, Unreadable, grid
from askdesk.search.reading.office import open_package


def read_sheets(path: Path) -> Document:
    try:
        book = CalamineWorkbook.from_filelike(open_package(path))
    except PasswordError:
        raise Unreadable("is locked with a password: save a copy without one") from None
    parts = []
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:  # Its author hid the others from readers.
            rows = [[_shown(cell) for cell in row] for row in book.get_sheet_by_name(sheet.name).to_python()]
            if blocks := [block for table in _tables(rows) for block in grid(table)]:
                heading: list[Block] = [Heading(sheet.name, 2)]
                parts.append(Part(heading + blocks, place=f"sheet {sheet.name}"))
    return Document(parts)


def _tables(rows: list[list[str]]) -> list[list[list[str]]]:
    """After an empty row, a row of labels above a row with figures starts another table."""
    tables: list[list[list[str]]] = [[]]
    for number, row in enumerate(rows):
        after_gap = number > 0 and not any(rows[number - 1])
        figures_near = any(map(_has_figures, rows[number + 1 : number + 3]))
        if after_gap and sum(map(bool, row)) > 1 and not _has_figures(row) and figures_near:
            tables.append([])
        tables[-1].append(row)
    return tables


def _has_figures(row: list[str]) -> bool:
    return any(cell.lstrip("-")[:1].isdigit() for cell in row)


def _shown(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's own precision. Whole numbers are stored as floats too.
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell).strip()
