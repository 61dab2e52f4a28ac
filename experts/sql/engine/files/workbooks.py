"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import duckdb
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError

from askdesk.search.reading.cells import Merge, cell_text, visible_sheets
from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.sheet import Sheet, split_head, stage_rows, tidy

_MOST_CELLS = 20_000_000


def stage_sheets(database: duckdb.DuckDBPyConnection, file: Path, draft: Path) -> Iterator[Sheet]:
    """Each sheet that holds anything, staged in turn."""
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as workbook:
            for sheet, merges in visible_sheets(workbook):
                cells = _cells(sheet, merges)
                if found := split_head(tidy(map(cell_text, row)) for row in cells):
                    layout, rows = found
                    sections = stage_rows(database, rows, layout, draft)
                    stored = {place for row in cells for place, it in enumerate(row) if type(it) is float and it % 1}
                    yield Sheet(sheet.name, layout, None, stored_fractions=stored, sections=sections)
    except PasswordError:
        raise Unreadable("has a password: save a copy without one") from None
    except CalamineError:
        raise Unreadable(
            "is damaged, has a password, or is no workbook: open it in Excel and save it as .xlsx"
        ) from None


def _cells(sheet: CalamineSheet, merges: Sequence[Merge]) -> Sequence[Sequence[object]]:
    if sheet.height * sheet.width > _MOST_CELLS:
        raise Unreadable(f'has more than {_MOST_CELLS:,} cells in "{sheet.name}", which is the limit: save it as CSV')
    # Without its errors, a sum would pass over a #REF! with no word of it.
    rows: Sequence[list[Any]] = sheet.to_python(preserve_errors=True)
    # A label that is merged down several rows belongs to each. A figure does not: it would be added up again.
    for merge in merges:
        label = rows[merge.row][merge.column]
        if not isinstance(label, int | float) or (1900 <= label <= 2100 and merge.column == 0):
            for row in rows[merge.below]:
                row[merge.column] = label
    return rows
