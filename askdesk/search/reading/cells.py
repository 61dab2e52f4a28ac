"""A workbook's cells as calamine gives them, for documents and for tables alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from python_calamine import CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from askdesk.durations import write_duration


@dataclass(frozen=True)
class Merge:
    """A cell that is merged downwards, by its place among the cells that the sheet uses."""

    row: int
    column: int
    below: slice


def visible_sheets(book: CalamineWorkbook) -> Iterator[tuple[CalamineSheet, list[Merge]]]:
    """What its author has hidden stays hidden."""
    for each in book.sheets_metadata:
        if each.typ != SheetTypeEnum.WorkSheet or each.visible != SheetVisibleEnum.Visible:
            continue
        try:
            sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
        except MergedCellsNotSupported:  # OpenDocument, whatever the file is called.
            yield book.get_sheet_by_name(each.name, load_merged_cells=False), []
        else:
            yield sheet, list(_merges(sheet))


def _merges(sheet: CalamineSheet) -> Iterator[Merge]:
    top, left = sheet.start or (0, 0)
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if 0 <= first - top < sheet.height and 0 <= column - left < sheet.width:
            yield Merge(first - top, column - left, slice(first - top + 1, last - top + 1))


def cell_text(value: object) -> str:
    if isinstance(value, float):  # Excel keeps 15 digits, and stores whole numbers as floats too.
        return f"{value:.15g}" if abs(value) < 1e15 else f"{value:.0f}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, timedelta):
        return write_duration(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
