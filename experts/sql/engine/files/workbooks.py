"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time
from pathlib import Path

import duckdb
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.sheet import Sheet, split_head, stage_rows, tidy

_MOST_CELLS = 20_000_000


def stage_sheets(database: duckdb.DuckDBPyConnection, file: Path, draft: Path) -> Iterator[Sheet]:
    """Each sheet that holds anything, staged in turn. What its author has hidden stays hidden."""
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            for each in workbook.sheets_metadata:
                if each.typ != SheetTypeEnum.WorkSheet or each.visible != SheetVisibleEnum.Visible:
                    continue
                merges = file.suffix.lower() != ".ods"  # Calamine cannot tell them in OpenDocument.
                cells = _cells(workbook.get_sheet_by_name(each.name, load_merged_cells=merges), merges=merges)
                if found := split_head(tidy(map(_as_text, row)) for row in cells):
                    layout, rows = found
                    sections = stage_rows(database, rows, layout, draft)
                    stored = {place for row in cells for place, it in enumerate(row) if type(it) is float and it % 1}
                    yield Sheet(each.name, layout, None, stored_fractions=stored, sections=sections)
    except PasswordError:
        raise Unreadable("has a password: save a copy without one") from None
    except CalamineError:
        raise Unreadable(
            "is damaged, has a password, or is no workbook: open it in Excel and save it as .xlsx"
        ) from None


def _cells(sheet: CalamineSheet, *, merges: bool) -> Sequence[Sequence[object]]:
    if sheet.height * sheet.width > _MOST_CELLS:
        raise Unreadable(f'has more than {_MOST_CELLS:,} cells in "{sheet.name}", which is the limit: save it as CSV')
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    # A label that is merged down several rows belongs to each. A figure does not: it would be added up again.
    for (first, column), (last, _) in sheet.merged_cell_ranges if merges else ():
        if 0 <= first - top < len(rows) and 0 <= column - left < sheet.width:
            label = rows[first - top][column - left]
            if not isinstance(label, int | float) or (1900 <= label <= 2100 and column == left):
                for row in rows[first - top + 1 : last - top + 1]:
                    row[column - left] = label
    return rows


def _as_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}" if abs(value) < 1e15 else f"{value:.0f}"
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)
