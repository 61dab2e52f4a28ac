"""What the model is told about the data, within a budget."""

from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache, partial

from askdesk.events import Cell
from askdesk.markdown import clip
from experts.sql.catalog import CATEGORY_SIZE, Catalog, Column, Relation
from experts.sql.lookup import Lookup
from experts.sql.words import terms

_MOST_PICKED = 25
_MOST_CODES = 12


class Detail(IntEnum):
    """How many characters a column's values may take."""

    FULL = 900
    USUAL = 350
    BRIEF = 60
    NAMES = 0


def literal(value: Cell) -> str:
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


class Briefer:
    def __init__(self, catalog: Catalog, budget: int) -> None:
        self.lookup = Lookup(catalog)
        self._catalog = catalog
        self._budget = budget
        self._described = cache(partial(_describe_named, catalog))
        self._everything = self._describe_all()

    def write(self, question: str, earlier: str, extras: Sequence[str], *, meant: bool = True) -> str:
        """`meant`: the question is surely for this source. If it may not be, and no word of it fits, less is said."""
        mentions = self.lookup.mentions(question)
        found = "\n".join(f"- {m.table.spelling}.{m.column.spelling} = {literal(m.value)}" for m in mentions)
        head = f"This only describes the tables: answers come from a query. Write SQL for {self._catalog.product}."
        tail = [found and f"Stored values that resemble words of the question:\n{found}", *extras]
        ending = clip("\n\n".join(filter(None, tail)), self._budget // 3)
        room = self._budget - len(head) - len(ending) - 4
        ranked = self.lookup.rank(question, earlier, mentions)
        fitting = (text for text in self._everything[0 if meant or ranked else -1 :] if len(text) <= room)
        tables = next(fitting, "") or self._pick(ranked, terms(question), room)
        return "\n\n".join(filter(None, [head, tables, ending]))

    def _describe_all(self) -> list[str]:
        """A source that fits is described whole: the question may be a follow-up, or in another language."""
        if sum(len(table.columns) for table in self._catalog.tables) * 12 > self._budget:
            return []
        details = (Detail.FULL, Detail.USUAL, Detail.BRIEF)
        texts = ["\n".join(self._described(each.name, detail) for each in self._catalog.tables) for detail in details]
        return [text for text in texts[:1] if len(text) < self._budget // 2] + texts[1:]

    def _pick(self, ranked: Sequence[Relation], asked: set[str], room: int) -> str:
        parts: dict[str, str] = {}
        left = room * 4 // 5
        for table in ranked[:_MOST_PICKED] or self._catalog.tables[:3]:
            choices = (self._described(table.name, detail) for detail in (Detail.USUAL, Detail.BRIEF, Detail.NAMES))
            text = next((each for each in choices if len(each) < left // (2 if parts else 1)), "")
            if text or not parts:
                parts[table.name] = text or _describe_wide(table, asked, left)
                left -= len(parts[table.name]) + 1
        described = "\n".join(parts.values())
        others = dict.fromkeys(each.spelling for each in (*ranked, *self._catalog.tables) if each.name not in parts)
        if not others:
            return described
        how = "SELECT * shows a table's columns; a wrong table name gets you the nearest right ones"
        return clip(f"{described}\n{len(others):,} more tables ({how}): {', '.join(others)}", room)


def _describe_named(catalog: Catalog, name: str, detail: Detail) -> str:
    table = catalog.table(name)
    assert table
    lines = [_heading(table), *(_describe_column(table, column, detail) for column in table.columns)]
    for join in table.joins:
        if other := catalog.table(join.table):
            pairs = zip(join.columns, join.to, strict=True)
            on = " AND ".join(f"{_spell(table, own)} = {other.spelling}.{_spell(other, to)}" for own, to in pairs)
            lines.append(f"  {'joins' if join.declared else 'seems to join'} on {on}")
    return "\n".join(lines)


def _describe_wide(table: Relation, asked: set[str], room: int) -> str:
    def fit(column: Column) -> tuple[int, bool]:
        return -len(terms(column.name) & asked), column.kind == "number" and column.name not in table.key

    lines = (_describe_column(table, column, Detail.BRIEF) for column in sorted(table.columns, key=fit))
    return clip("\n".join([f"{_heading(table)}; of its {len(table.columns)} columns:", *lines]), room)


def _spell(table: Relation, name: str) -> str:
    column = table.column(name)
    return column.spelling if column else name


def _heading(table: Relation) -> str:
    facts = [f"{table.rows:,} rows"] if table.rows is not None else []
    facts += [f"key {', '.join(_spell(table, name) for name in table.key)}"] if table.key else []
    heading = f"{'View' if table.view else 'Table'} {table.spelling}" + (f" ({'; '.join(facts)})" if facts else "")
    return f"{heading}: {clip(table.comment, 900)}" if table.comment else heading


def _describe_column(table: Relation, column: Column, detail: Detail) -> str:
    facts = [*(_contents(column, detail) if detail else ()), column.caveat]
    if total := column.running:
        per = f" per {', '.join(_spell(table, name) for name in total.per)}" if total.per else ""
        over = ", ".join(_spell(table, name) for name in total.over)
        facts.append(f"RUNNING TOTAL{per} over {over}" + (", which restarts" if total.restarts else ""))
        facts.append(total.increment and f"for a period, SUM({_spell(table, total.increment)})")
    known = "; ".join(filter(None, facts))
    return f"  {column.spelling} {column.type}".rstrip() + (f": {known}" if known else "")


def _contents(column: Column, detail: Detail) -> Iterator[str]:
    yield clip(column.comment, 200)
    if column.date_format:
        yield f"dates written {column.date_format}"
    if column.low is not None:
        yield literal(column.low) + (f" to {literal(column.high)}" if column.high != column.low else "")
    elif column.values:
        yield _list_values(column, detail)
    if column.has_nulls:
        described = column.values or column.low is not None or column.date_format
        filled = described or column.kind == "other" or column.personal
        yield "some NULL" if filled else "all NULL"


def _list_values(column: Column, detail: Detail) -> str:
    # A list of zip codes, or of amounts that are stored as text, tells no more than a few of them do.
    worded = any(map(str.isalpha, "".join(column.values[:CATEGORY_SIZE])))
    if column.complete and len(column.values) <= (CATEGORY_SIZE if worded else _MOST_CODES):
        every = ", ".join(map(literal, sorted(column.values)))
        if len(every) <= detail:
            return every
    examples = ", ".join(literal(clip(value, 60)) for value in column.values[: 1 + detail // (150 if worded else 300)])
    return (f"{len(column.values):,} values, such as " if column.complete else "such as ") + examples
