"""Leaving out the tables and columns that the owner has not made visible."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from askdesk.errors import ConfigError
from experts.sql.catalog import Relation
from experts.sql.jobs import Visibility


def keep_visible(tables: Sequence[Relation], limits: Visibility, default_schema: str) -> list[Relation]:
    def names(table: Relation, column: str = "") -> list[str]:
        spellings = [table.name, f"{table.schema or default_schema}.{table.own_name}"]
        return [f"{each}.{column}" for each in spellings] if column else spellings

    every_table = [name for table in tables for name in names(table)]
    every_column = [name for table in tables for column in table.columns for name in names(table, column.name)]
    _require("tables", limits.tables, every_table)
    _require("columns", (f"{table}.{c}" for table, columns in limits.columns.items() for c in columns), every_column)
    _require("columns", limits.columns, every_table)
    _require("hide", limits.hide, every_column)
    visible = []
    for table in tables:
        listed = _matches(names(table), limits.tables)
        # A view can show a hidden column under another name, so then it takes the owner's word.
        if not listed and (limits.tables or (table.view and limits.limits_columns)):
            continue
        lists = [columns for pattern, columns in limits.columns.items() if _matches(names(table), [pattern])]
        columns = tuple(
            column
            for column in table.columns
            if all(_matches([column.name], allowed) for allowed in lists)
            and not _matches(names(table, column.name), limits.hide)
        )
        if columns:
            # A comment on the whole table may well describe, or quote, a column that is left out.
            visible.append(replace(table, columns=columns, comment=table.comment * (columns == table.columns)))
    by_name = {table.name.lower(): table for table in visible}
    return [_with_visible_keys(table, by_name) for table in visible]


def _matches(names: Iterable[str], patterns: Sequence[str]) -> bool:
    return any(
        name.lower() == each.lower() or fnmatchcase(name.lower(), each.lower()) for name in names for each in patterns
    )


def _require(key: str, patterns: Iterable[str], names: Sequence[str]) -> None:
    """A slip in a name must not leave visible what was meant to be hidden."""
    for pattern in patterns:
        if not _matches(names, [pattern]):
            from askdesk.settings import did_you_mean

            form = ': write "table.column"' if key == "hide" and "." not in pattern else ""
            raise ConfigError(f'{key}: nothing is called "{pattern}"{form or did_you_mean(pattern, names)}')


def _with_visible_keys(table: Relation, visible: dict[str, Relation]) -> Relation:
    joins = []
    for join in table.joins:
        other = visible.get(join.table.lower())
        to = join.to or (other.key if other else ())
        if other and len(to) == len(join.columns) and all(map(other.column, to)):
            joins += [replace(join, table=other.name, to=to)] if all(map(table.column, join.columns)) else []
    return replace(table, joins=tuple(joins), key=table.key if all(map(table.column, table.key)) else ())
