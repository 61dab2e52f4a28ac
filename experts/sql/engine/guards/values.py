"""Filters on a value that the column never holds."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from sqlglot import exp

from experts.sql.catalog import CATEGORY_SIZE, Column
from experts.sql.engine import dates
from experts.sql.engine.connection import column_of, table_of
from experts.sql.engine.guards.analysis import Analysis, Origin
from experts.sql.jobs import Misleading
from experts.sql.words import fold, fold_value

_MOST_FILTERS = 60
_MOST_NEAR = 5
_WRAPPERS = (exp.Lower, exp.Upper, exp.Trim, exp.Paren, exp.Collate)


@dataclass(frozen=True)
class _Filter:
    origin: Origin
    text: str
    condition: exp.Expr
    """The comparison with this one value, on the stored column."""

    @property
    def where(self) -> str:
        return f"{self.origin.table.name}.{self.origin.column.name}"


def check_values(analysis: Analysis, absent: Collection[str]) -> list[str]:
    filters = list({(f.where, f.text): f for f in _filters(analysis)}.values())[:_MOST_FILTERS]
    missing = [each for each in filters if _is_missing(analysis, each)]
    notes, problems, told = [], [], set()
    for each in missing:
        near = _near(analysis, each)
        if any(f.where == each.where and f.text in near for f in filters if f not in missing):
            continue  # IN ('TX', 'Texas') has hedged, and is right.
        misspelled = any(fold_value(value) == fold_value(each.text) for value in near)
        if each.text in absent and not misspelled:
            notes.append(f'No row has "{each.text}" as its {each.origin.column.name}.')
        else:
            problems.append(_explain(analysis, each, near))
            told |= set() if misspelled else {each.text}
    if problems:
        error = Misleading(" ".join(problems[:5]))
        error.absent = frozenset(told)
        raise error
    return notes


def _filters(analysis: Analysis) -> Iterator[_Filter]:
    for scope in analysis.scopes:
        for node in scope.find_all(exp.EQ, exp.NEQ, exp.In, exp.Like, exp.ILike):
            for subject, value in _compared(node):
                column = subject
                while isinstance(column, _WRAPPERS):
                    column = column.this
                origin = analysis.origin(column, scope) if isinstance(column, exp.Column) else None
                like = isinstance(node, exp.Like | exp.ILike)
                if (
                    not origin
                    or isinstance(node.parent, exp.Escape)
                    or not _is_checked(origin.column, value.name, like)
                ):
                    continue
                stored = subject.transform(
                    lambda n, o=origin: column_of(o.column.name) if isinstance(n, exp.Column) else n
                )
                condition = (type(node) if like else exp.EQ)(this=stored, expression=value.copy())
                yield _Filter(origin, value.name, condition)


def _compared(node: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    if isinstance(node, exp.In):
        pairs = [(node.this, each) for each in node.expressions]
    else:
        pairs = [(node.this, node.expression), (node.expression, node.this)][: 1 + isinstance(node, exp.EQ | exp.NEQ)]
    return [(subject, v) for subject, v in pairs if (v.is_string or isinstance(v, exp.National)) and v.name]


def _is_checked(column: Column, text: str, like: bool) -> bool:
    """A day with no rows, or a search of free text that finds none, is an honest zero."""
    if column.kind == "date" and not like:
        if column.date_format:
            return not dates.parse(text, column.date_format.partition(" or ")[0])
        return len(text) != len(str(column.low or text))  # In SQLite, a day never equals its own midnight.
    is_category = column.complete and len(column.values) <= CATEGORY_SIZE and not column.unique
    return column.kind == "text" and (is_category or not like)


def _is_missing(analysis: Analysis, found: _Filter) -> bool:
    table, column = found.origin.table, found.origin.column
    if column.kind == "date" and not column.date_format and analysis.catalog.dialect != "sqlite":
        return False
    if found.text in column.values and isinstance(found.condition.this, exp.Column):
        return False
    return analysis.probe(exp.select("1").from_(table_of(table)).where(found.condition).limit(1)) == []


def _near(analysis: Analysis, missing: _Filter) -> list[str]:
    column, wanted = missing.origin.column, fold(missing.text)
    values = list(column.values)
    if column.kind == "text" and not column.complete and wanted:
        stem = max(wanted.split(), key=len)[:6]
        like = exp.Lower(this=column_of(column.name)).like(exp.Literal.string(f"%{stem}%"))
        query = exp.select(column_of(column.name)).distinct().from_(table_of(missing.origin.table)).where(like)
        values += [value for (value,) in analysis.probe(query.limit(200)) or () if isinstance(value, str)]
    folded = {fold(value): value for value in values[::-1]}
    if wanted in folded:
        return [next((each for each in values if fold_value(each) == fold_value(missing.text)), folded[wanted])]
    holding = [
        each for each in folded if each and wanted and (f" {wanted}" in f" {each}" or f" {each} " in f" {wanted} ")
    ]
    short = sorted(each for each in folded if _abbreviates(each, wanted) or _abbreviates(wanted, each))
    near = [*get_close_matches(wanted, folded, _MOST_NEAR, 0.75), *sorted(holding, key=len), *short]
    return [folded[each] for each in dict.fromkeys(near)][:_MOST_NEAR]


def _abbreviates(short: str, long: str) -> bool:
    return 2 <= len(short) <= 4 < len(long) and bool(re.match(".*?".join(map(re.escape, short)), long[:100]))


def _explain(analysis: Analysis, missing: _Filter, near: list[str]) -> str:
    column = missing.origin.column
    parts = [f"{missing.where} never holds {missing.text!r}."]
    if near:
        parts.append(f"The nearest stored values: {', '.join(map(repr, near))}.")
    if column.kind == "date":
        parts.append(f"Its dates are written like {column.high!r}.")
    elif column.complete and len(column.values) <= CATEGORY_SIZE:
        parts.append(f"It holds only {', '.join(map(repr, sorted(column.values)))}.")
    elif not near and column.values:
        parts.append(f"It holds values such as {', '.join(map(repr, column.values[:5]))}.")
    others = (f"{t.name}.{c.name}" for t in analysis.catalog.tables for c in t.columns if missing.text in c.values)
    if other := next((each for each in others if each != missing.where), None):
        parts.append(f"{other} does hold it.")
    return " ".join(parts)
