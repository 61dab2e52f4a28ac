"""Spreadsheets."""

from datetime import datetime, time
from pathlib import Path
from zipfile import BadZipFile

from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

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
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:  # Its author hid the others from readers.
            rows = _rows(book, sheet.name, percentages.get(sheet.name, set()), merges=path.suffix.lower() != ".ods")
            if blocks := [block for table in _tables(rows) for block in grid(table)]:
                heading: list[Block] = [Heading(sheet.name, 2)]
                parts.append(Part(heading + blocks, place=f"sheet {sheet.name}"))
    return Document(parts)


def _percentages(path: Path) -> dict[str, Cells]:
    try:
        return percent_cells(open_package(path))
    except (BadZipFile, KeyError):  # Another format, such as .xls.
        return {}


def _rows(book: CalamineWorkbook, name: str, percentages: Cells, *, merges: bool) -> list[list[str]]:
    """A cell that is merged downwards is repeated, so that every row reads by itself."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
    first_row, first_column = sheet.start or (0, 0)
    rows = [
        [_shown(cell, (number, column) in percentages) for column, cell in enumerate(row, first_column)]
        for number, row in enumerate(sheet.to_python(), first_row)
    ]
    for (top, left), (bottom, _) in (sheet.merged_cell_ranges or ()) if merges else ():
        top, bottom, left = top - first_row, bottom - first_row, left - first_column
        for row in rows[top + 1 : bottom + 1] if top >= 0 else ():
            if 0 <= left < len(row) and any(row):
                row[left] = rows[top][left]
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
    if percent and isinstance(cell, float | int):
        return f"{cell * 100:.15g}%"
    if isinstance(cell, float):
        return f"{cell:.15g}"  # Excel's own precision. Whole numbers are stored as floats too.
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    return str(cell).strip()
