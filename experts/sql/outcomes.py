"""From a query's rows to what the asker, or the model, gets."""

import json
from dataclasses import replace

from askdesk.errors import Feedback
from askdesk.events import Table
from askdesk.expert import Reply, Result
from askdesk.markdown import clip, escape
from experts.sql.charts import choose_chart
from experts.sql.jobs import Rows
from experts.sql.sentence import fill, find_column, placeholders, write_value
from experts.sql.settings import ChartKind

_MODEL_ROWS = 100
_MODEL_CHARACTERS = 12_000
_NO_FILE = "The whole result is too large to offer as a file. Narrow the question down to get one."


def as_table(expert: str, sql: str, rows: Rows, chart: ChartKind | None) -> Table:
    table = Table(expert, sql.strip(), rows.columns, rows.rows, rows.truncated, rows.total, csv=rows.csv)
    return replace(table, chart=choose_chart(table, chart))


def as_reply(text: str, table: Table, rows: Rows) -> Reply:
    notes = [*rows.caveats, *([_NO_FILE] if rows.truncated and rows.csv is None else [])]
    paragraphs = [text, *(f"Note: {escape(note)}" for note in notes)]
    return Reply("\n\n".join(filter(None, paragraphs)), tables=(table,), detail=show_rows(rows))


def is_empty(rows: Rows) -> bool:
    return not rows.truncated and all(value is None for row in rows.rows for value in row)


def conclude(table: Table, rows: Rows, say: str, locale: str) -> Reply | Result:
    """The answer, if the rows fit the model's sentence. If not, they go back to the model."""

    def back(reason: str) -> Result:
        caveats = (f"Tell the asker: {caveat}" for caveat in rows.caveats)
        return Result("\n".join(filter(None, [show_rows(rows), *caveats, reason])), tables=(table,))

    if is_empty(rows):
        return back(
            "Nothing matched. If a filter does not fit the briefing's ranges and formats, mend it. Otherwise tell the "
            "asker that there are none, or that the data holds no figure for this. Do not report a NULL as zero."
        )
    if not say:
        return back("If you answer now, the asker sees this table under your answer, so do not repeat it.")
    if not rows.reads_data:
        raise Feedback("This query reads no table. Figures must come from the data, also in a follow-up: query it.")
    names = placeholders(say)
    if unknown := [name for name in names if not find_column(name, rows.columns)]:
        raise Feedback(f"say has {{{unknown[0]}}}, but the result's columns are {', '.join(rows.columns)}. Use AS.")
    if names and rows.total != 1:
        return back(
            "say was not shown: placeholders need exactly one row. Query again, or introduce this table, which the "
            "asker sees under your answer."
        )
    values = dict(zip(rows.columns, rows.rows[0], strict=True))
    if nulls := [name for name in names if values[find_column(name, values) or name] is None]:
        return back(f"say was not shown: {nulls[0]} is NULL, which is not a zero. Fix the query, or say it is unknown.")
    if say.endswith(":") and not names and rows.total == 1 == len(rows.columns):
        # The model could not know that there would be one value. The asker need not look for it in a table.
        return as_reply(f"{say} {write_value(rows.rows[0][0], rows.columns[0], locale)}", table, rows)
    return as_reply(fill(say, values, locale), table, rows)


def show_rows(rows: Rows) -> str:
    lines, room = [], _MODEL_CHARACTERS
    for row in rows.rows[:_MODEL_ROWS]:
        line = json.dumps([clip(each, 500) if isinstance(each, str) else each for each in row], ensure_ascii=False)
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    count = f"More than {len(rows.rows):,} rows" if rows.total is None else count_rows(rows.total)
    cut = f", of which these are the first {len(lines)}" if len(lines) != rows.total else ""
    return "\n".join([f"{count}{cut}. Columns: {json.dumps(rows.columns, ensure_ascii=False)}", *lines])


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
