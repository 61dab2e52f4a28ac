"""Joins that nobody declared, as between the files of a folder."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from askdesk.figures import is_identifier, name_words
from experts.sql.catalog import Column, Join, Relation
from experts.sql.words import singular


def infer_joins(tables: Sequence[Relation]) -> tuple[Relation, ...]:
    """A column joins another table's unique column if its name says so and its values do not say otherwise."""
    targets: dict[str, list[tuple[Relation, Column]]] = defaultdict(list)
    for table in tables:
        subjects = {_plain(table.own_name), _plain(name_words(table.own_name).rpartition(" ")[2])}
        for place, column in enumerate(table.columns):
            name = _plain(column.name)
            if (column.unique or table.key == (column.name,)) and (place == 0 or is_identifier(column.name)):
                own = {name} if name not in ("id", "name", "code", "key") and column.kind != "date" else set()
                for each in own | subjects | {subject + name for subject in subjects}:
                    targets[each].append((table, column))
    return tuple(replace(table, joins=(*table.joins, *_joins_from(table, targets))) for table in tables)


def _joins_from(table: Relation, targets: dict[str, list[tuple[Relation, Column]]]) -> list[Join]:
    joined = {name for join in table.joins for name in join.columns}
    found = []
    for column in table.columns:
        if column.name not in joined and table.key != (column.name,):
            fitting = [(t, c) for t, c in targets.get(_plain(column.name), ()) if t is not table and _fits(column, c)]
            if len(fitting) == 1:
                found.append(Join((column.name,), fitting[0][0].name, (fitting[0][1].name,), declared=False))
    return found


def _plain(name: str) -> str:
    return "".join(map(singular, name_words(name).split()))


def _fits(column: Column, target: Column) -> bool:
    if column.kind != target.kind or column.personal:
        return False
    if column.values and target.complete:
        return len(set(column.values) & set(target.values)) >= 0.8 * len(column.values)
    ends = [each for each in (target.low, column.low, column.high, target.high) if isinstance(each, int)]
    return is_identifier(column.name) and (len(ends) < 4 or ends == sorted(ends))
