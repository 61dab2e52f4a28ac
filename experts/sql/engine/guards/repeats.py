"""Asking the live source whether a sum adds several rows that share something: a series, or one stored row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.errors import UnsupportedError
from sqlglot.optimizer.scope import Scope

from experts.sql.engine.connection import column_of
from experts.sql.engine.guards.analysis import conjuncts


@dataclass(frozen=True)
class Hop:
    """One step on the way from a sum down to a table: a SELECT, and which of its sources the figure comes from."""

    scope: Scope
    alias: str

    @property
    def source(self) -> Scope | exp.Table:
        return self.scope.sources[self.alias]


def groups_rows(select: exp.Expr) -> bool:
    own = (each for each in select.find_all(exp.AggFunc) if each.find_ancestor(exp.Window, exp.Select) is select)
    return bool(select.args.get("group") or next(own, None))


def repeats_query(
    path: Sequence[Hop],
    summed: exp.Expr,
    same: Sequence[str],
    spans: Sequence[str] = (),
    prepare: Callable[[exp.Expr], exp.Expr] = lambda source: source,
    window: exp.Window | None = None,
) -> exp.Select:
    """A query for the sets of several rows that go into one of the sums and agree on the columns `same`.

    It gives each set's size, then the least and greatest of each of `spans`. Both are columns of the path's last
    source, which `prepare` may replace with one that has more.
    """
    select, carried = _carry(path, [*same, *spans], prepare)
    group = select.args.get("group")
    parts = window.args.get("partition_by") or () if window else group.expressions if group else ()
    keys = [*(each.copy() for each in parts), *_uncorrelate(select, path[0].scope), *carried[: len(same)]]
    ends = [end(this=column.copy()) for column in carried[len(same) :] for end in (exp.Min, exp.Max)]
    count = exp.Count(this=exp.Star())
    query = exp.Select(expressions=[count, *ends], **{k: select.args.get(k) for k in ("from_", "joins", "where")})
    query = query.where(exp.paren(summed).neq(0), copy=False).having(count.copy() > 1, copy=False)
    if keys:
        query.group_by(*keys, copy=False)
    if ctes := path[0].scope.expression.root().find(exp.With):
        query.set("with_", ctes.copy())
    return query.limit(100 if spans else 1, copy=False)


def _uncorrelate(select: exp.Expr, scope: Scope) -> list[exp.Expr]:
    """`WHERE r.state = outer.state` makes a sum for each state, as GROUP BY would. Returns what to group by."""

    def is_outer(node: exp.Expr) -> bool:
        return isinstance(node, exp.Column) and bool(node.table) and node.table not in scope.sources

    keys = []
    for each in list(conjuncts(select.args.get("where"))):
        if isinstance(each, exp.EQ) and is_outer(each.left) != is_outer(each.right):
            keys.append(each.right if is_outer(each.left) else each.left)
            each.replace(exp.Literal.number(1).eq(1))
    return keys


def _carry(
    path: Sequence[Hop], names: Sequence[str], prepare: Callable[[exp.Expr], exp.Expr]
) -> tuple[exp.Expr, list[exp.Column]]:
    """A copy of the path's first SELECT, in which the named columns of its last source can be reached."""
    hop, select = path[0], path[0].scope.expression.copy()
    sources = [select.args["from_"], *(select.args.get("joins") or ())]
    holder = next((each for each in sources if each.this.alias_or_name == hop.alias), None)
    if holder is None:
        raise UnsupportedError("a join in brackets")
    alias = holder.this.args["alias"].this
    if len(path) == 1:
        holder.set("this", prepare(holder.this))
        return select, [column_of(name, alias) for name in names]
    inner, columns = _carry(path[1:], names, prepare)
    grouped = groups_rows(inner)
    for place, column in enumerate(columns):
        inner.append("expressions", exp.alias_(exp.Min(this=column) if grouped else column, f"_carried_{place}"))
    holder.set("this", exp.Subquery(this=inner, alias=exp.TableAlias(this=alias.copy())))
    return select, [column_of(f"_carried_{place}", alias) for place in range(len(columns))]
