"""Reading a query's result within the limits on rows and size."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from askdesk.csv_export import to_csv
from askdesk.errors import Feedback
from askdesk.events import Cell
from askdesk.markdown import clip
from experts.sql.engine.connection import Connection, Deadline, to_cell
from experts.sql.engine.statement import Statement, write_count
from experts.sql.jobs import Overrun, Parameter, Rows

_FILE_CHARACTERS = 20_000_000
_SHOWN_CHARACTERS = 1_000_000
_LONGEST_CELL = 4000


def read_rows(
    connection: Connection, statement: Statement, parameters: Mapping[str, Parameter], deadline: Deadline
) -> Rows:
    source = connection.source
    rows: list[tuple[Cell, ...]] = []
    size = shown = 0
    whole = False
    try:
        with connection.open(statement.sql, deadline, parameters) as cursor:
            columns, patience = _distinct(cursor.columns), deadline.share(1 / 3)
            for row in cursor.rows:
                cells = tuple(map(to_cell, row))
                rows.append(cells)
                size += sum(len(cell) if isinstance(cell, str) else 6 for cell in cells)
                shown += len(rows) <= source.rows and (size <= _SHOWN_CHARACTERS or not shown)
                past_limits = len(rows) > max(source.csv_rows, source.rows) or size > _FILE_CHARACTERS
                if len(rows) > shown and (past_limits or patience.passed()):
                    break
            else:
                whole = True
    except Overrun:
        if len(rows) == shown:  # Otherwise there is a full table to show, and it says that there are more rows.
            raise
    head = tuple(tuple(clip(c, _LONGEST_CELL) if isinstance(c, str) else c for c in row) for row in rows[:shown])
    if whole:
        return Rows(columns, head, len(rows), to_csv(columns, rows) if size <= _FILE_CHARACTERS else None)
    return Rows(columns, head, _count(connection, statement, parameters, deadline.share(1 / 2)), None)


def _count(
    connection: Connection, statement: Statement, parameters: Mapping[str, Parameter], deadline: Deadline
) -> int | None:
    with (
        suppress(Feedback),
        connection.open(write_count(statement, connection, parameters), deadline, parameters) as cursor,
    ):
        [(count,)] = cursor.rows
        return int(count)
    return None


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    """Charts and placeholders go by a column's name."""
    found: dict[str, None] = {}
    for name in names:
        free, number = name or "value", 1
        while free in found:
            number += 1
            free = f"{name or 'value'}_{number}"
        found[free] = None
    return tuple(found)
