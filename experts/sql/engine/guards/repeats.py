"""Asking the live source whether a sum adds several rows that share something: a series, or one stored row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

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
    paths: Sequence[Sequence[Hop]],
    summed: exp.Expr,
    same: Sequence[str],
    spans: Sequence[str] = (),
    prepare: Callable[[exp.Expr], exp.Expr] = lambda source: source,
    window: exp.Window | None = None,
    *,
    distinct: bool = False,
) -> exp.Select:
    """A query for the sets of several rows that go into one of the sums and agree on the columns `same`.

    It gives each set's size, then the least and greatest of each of `spans`. Both are columns of the source in
    which the paths end, which `prepare` may replace with one that has more. The paths part only at a UNION.
    `distinct`: rows with the same figure count as one.
    """
    scope = paths[0][0].scope
    select, carried = _carry(paths, [*same, *spans], prepare)
    group = select.args.get("group")
    parts = window.args.get("partition_by") or () if window else group.expressions if group else ()
    keys = [*(each.copy() for each in parts), *_uncorrelate(select, scope), *carried[: len(same)]]
    ends = [end(this=column.copy()) for column in carried[len(same) :] for end in (exp.Min, exp.Max)]
    count = exp.Count(this=exp.Distinct(expressions=[summed.copy()]) if distinct else exp.Star())
    query = exp.Select(expressions=[count, *ends], **{k: select.args.get(k) for k in ("from_", "joins", "where")})
    query = query.where(exp.paren(summed).neq(0), copy=False).having(count.copy() > 1, copy=False)
    if keys:
        query.group_by(*keys, copy=False)
    if ctes := scope.expression.root().find(exp.With):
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
    paths: Sequence[Sequence[Hop]], names: Sequence[str], prepare: Callable[[exp.Expr], exp.Expr]
) -> tuple[exp.Expr, list[exp.Column]]:
    """A copy of the paths' first SELECT, in which the named columns of their last source can be reached."""
    hop = paths[0][0]
    select = hop.scope.expression.copy()
    sources = [select.args["from_"], *(select.args.get("joins") or ())]
    holder = next((each for each in sources if each.this.alias_or_name == hop.alias), None)
    if holder is None:
        raise UnsupportedError("a join in brackets")
    alias = holder.this.args["alias"].this
    if len(paths[0]) == 1:
        holder.set("this", prepare(holder.this))
        return select, [column_of(name, alias) for name in names]
    carried, parts = [f"_carried_{place}" for place in range(len(names))], []
    for _, rests in groupby((path[1:] for path in paths), lambda rest: rest[0].scope):
        inner, columns = _carry(list(rests), names, prepare)
        grouped = groups_rows(inner)
        for name, column in zip(carried, columns, strict=True):
            inner.append("expressions", exp.alias_(exp.Min(this=column) if grouped else column, name))
        parts.append(inner)
    whole = hop.source.expression
    inner = _unite(parts, [*whole.named_selects, *carried]) if isinstance(whole, exp.Union) else parts[0]
    holder.set("this", exp.Subquery(this=inner, alias=exp.TableAlias(this=alias.copy())))
    return select, [column_of(name, alias) for name in carried]


def _unite(parts: Sequence[exp.Expr], names: Sequence[str]) -> exp.Expr:
    """Some of a UNION's parts, under its names: those are its first part's, which may not be among them."""

    def renamed(part: exp.Expr) -> exp.Query:
        pairs = zip(part.expressions, names, strict=False)
        columns = (exp.alias_(column_of(own.alias_or_name), name, quoted=True) for own, name in pairs)
        alias = exp.TableAlias(this=exp.to_identifier("_part"))
        return exp.select(*columns).from_(exp.Subquery(this=part, alias=alias))

    return reduce(lambda union, part: union.union(part, distinct=False), map(renamed, parts))
