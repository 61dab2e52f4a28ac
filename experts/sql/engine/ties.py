"""Telling the asker when "the most" or "the top 5" is one pick among equals."""

from collections.abc import Sequence

from sqlglot import exp

from askdesk.errors import Feedback
from askdesk.markdown import clip
from experts.sql.engine.connection import Connection, Deadline, Row, to_cell
from experts.sql.engine.statement import Statement

_MOST_TIED = 100
_MOST_NAMED = 5


def explain_ties(statement: Statement, shown: Sequence[Row], connection: Connection, deadline: Deadline) -> list[str]:
    """A note on the rows that LIMIT cut off although they rank as high as the last one shown, if there are any."""
    select = statement.runnable
    limit, order = select.args.get("limit"), select.args.get("order")
    if not (isinstance(select, exp.Select) and isinstance(limit, exp.Limit) and order and shown):
        return []
    if limit.expression.name != str(len(shown)) or select.args.get("offset") or select.args.get("distinct"):
        return []
    keys = [_sorted_by(select, each.this) for each in order.expressions]
    longer = select.select(*(exp.alias_(key, f"_key_{place}") for place, key in enumerate(keys)))
    try:
        found = connection.fetch(longer.limit(len(shown) + _MOST_TIED, copy=False), deadline)
    except Feedback:
        return []
    if len(found) <= len(shown):
        return []
    width, known = len(shown[0]), set(shown)
    equals = (tuple(map(to_cell, row[:width])) for row in found if row[width:] == found[len(shown) - 1][width:])
    if not (tied := [row for row in dict.fromkeys(equals) if row not in known]):
        return []
    names = (clip(" ".join(str(cell) for cell in row[:3] if cell is not None), 60) for row in tied[:_MOST_NAMED])
    which = "this one" if len(shown) == 1 else "the last row"
    return [f"Tied with {which}: {'; '.join(names)}{', and more' * (len(tied) > _MOST_NAMED)}."]


def _sorted_by(select: exp.Select, key: exp.Expr) -> exp.Expr:
    """ORDER BY may name a selected column by its place or its alias, which the list of columns itself may not."""
    if key.is_int and 0 < int(key.name) <= len(select.selects) and not select.is_star:
        return select.selects[int(key.name) - 1].unalias()
    if isinstance(key, exp.Column) and not key.table:
        return next((each.unalias() for each in select.selects if each.alias.lower() == key.name.lower()), key)
    return key
