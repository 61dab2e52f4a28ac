"""The answers that need no model: a saved query's, typed SQL's, and "what data do you have?"."""

import re
from datetime import date

from askdesk.events import Cell
from askdesk.expert import Reply
from askdesk.markdown import clip, escape
from experts.sql.catalog import Catalog, Relation
from experts.sql.jobs import Rows
from experts.sql.outcomes import as_reply, as_table, count_rows, is_empty
from experts.sql.saved import Match
from experts.sql.sentence import fill, find_column, placeholders
from experts.sql.words import fold

_STATEMENT = re.compile(
    r"(--.*\n\s*)*(\(*select\b|with\s+(recursive\s+)?\S+\s*(\(.*?\)\s*)?as\s*\(|insert\s+into\b|delete\s+from\b"
    r"|update\s+\S+\s+set\b|(drop|alter|create|truncate)\s+(table|view)\b)",
    re.IGNORECASE,
)
_ABOUT_THE_DATA = re.compile(
    r"(what|which) (kinds? of )?(data|tables|columns|sheets)( (do|can) (you|i|we) (have|see|query|use)( access to)?"
    r"| (is|are) (there|available)| (does|is in|are in) (the|this) (file|database|spreadsheet|table)( have)?)"
    r"|(show|list|describe)( me)?( the| your| all)? (tables|data|schema|columns)"
    r"|how many (rows|columns) (does|are in|are there in) (the|this) (file|spreadsheet|table)( have)?"
)
_ABOUT_THIS = re.compile(
    r"(summari[sz]e|describe|sum|what s in|what is in|what is|what s)"
    r"( (this|it|the))?( file| table| spreadsheet)?( up)?"
)
_MOST_TABLES = 25


def typed_sql(message: str) -> str | None:
    """The statement, if the message starts like one. "Select the best plan" does too."""
    text = re.sub(r"^`+(sql\b)?|`+$", "", message.strip()).strip() if message.lstrip()[:1] == "`" else message.strip()
    return text if _STATEMENT.match(text) else None


def names_a_table(sql: str, catalog: Catalog) -> bool:
    named = re.findall(r'(?i)\b(?:from|join|into|update|table|view)\s+((?:[\w.]|"[^"]+"|`[^`]+`|\[[^]]+])+)', sql)
    bare = (re.sub(r'["`\[\]]', "", name) for name in named)
    return any(catalog.table(name.removeprefix(f"{catalog.default_schema}.")) for name in bare)


def answer_typed(expert: str, sql: str, rows: Rows) -> Reply:
    text = "The query gave " + ("many rows" if rows.total is None else count_rows(rows.total)) + "."
    return as_reply(text, as_table(expert, sql, rows, None), rows)


def answer_saved(expert: str, match: Match, rows: Rows, locale: str) -> Reply:
    values: dict[str, Cell] = {k: v.isoformat() if isinstance(v, date) else v for k, v in match.values.items()}
    bound = "".join(f"-- :{slot} = {value!r}\n" for slot, value in values.items())
    table = as_table(expert, bound + match.query.sql.strip(), rows, match.query.chart)
    values |= {slot: str(value) for slot, value in values.items() if match.query.type_of(slot) == "year"}
    values |= dict(zip(rows.columns, rows.rows[0], strict=True)) if rows.total == 1 else {}
    if is_empty(rows):
        text = "The data holds nothing for that."
    elif all(values.get(find_column(name, values) or name) is not None for name in placeholders(match.query.say)):
        text = fill(match.query.say, values, locale)
    else:
        text = ""
    return as_reply(f"{text}\n\n*Saved question: {escape(match.question)}*".strip(), table, rows)


def asks_about_the_data(question: str, *, pointed_at: bool) -> bool:
    """`pointed_at`: the asker has dropped the file or named the expert, so "this" means it."""
    text = fold(question)
    return bool(_ABOUT_THE_DATA.fullmatch(text) or (pointed_at and _ABOUT_THIS.fullmatch(text)))


def overview(description: str, catalog: Catalog) -> str:
    lines = [_summarise(table) for table in catalog.tables[:_MOST_TABLES]]
    if (more := len(catalog.tables) - _MOST_TABLES) > 0:
        lines.append(f"- and {more:,} more")
    caveats = list(dict.fromkeys(each.caveat for table in catalog.tables for each in table.columns if each.caveat))
    notes = (f"Note: {escape(note)}" for note in caveats[:5])
    return "\n\n".join(
        [f"{escape(description.rstrip('.'))}:", "\n".join(lines), *notes, "You can type a SELECT query."]
    )


def _summarise(table: Relation) -> str:
    size = "" if table.rows is None else f" ({count_rows(table.rows)})"
    return f"- **{escape(table.name)}**{size}: {escape(clip(', '.join(each.name for each in table.columns), 300))}"
