"""The sums that come out too large: of a running total across time, and of rows that a join repeats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from sqlglot import exp
from sqlglot.errors import UnsupportedError
from sqlglot.optimizer.scope import Scope

from askdesk.figures import name_words
from experts.sql.catalog import Column, Relation, RunningTotal
from experts.sql.engine.connection import Row, to_cell
from experts.sql.engine.guards.analysis import Analysis, conjuncts, projection, united
from experts.sql.engine.guards.repeats import Hop, groups_rows, repeats_query
from experts.sql.jobs import Misleading

_PER_UNIT = re.compile(r"\b(price|rate|fee|fare|unit|per|credits?|points?|weight|cost|duration|\w*seconds|minutes)\b")
_ROW = "_row"


def check_sums(analysis: Analysis) -> None:
    for scope in analysis.scopes:
        for call in scope.find_all(exp.Sum, exp.Anonymous):
            summed, window, distinct = _summed(call)
            if summed is None or not isinstance(scope.expression, exp.Select):
                continue
            if window and (window.args.get("spec") or window.args.get("alias") or groups_rows(scope.expression)):
                continue
            with suppress(UnsupportedError):
                for column in () if _is_averaged(call) else _terms(summed):
                    _check_running_total(analysis, _trace(scope, column), summed, window, distinct=distinct)
                if not window and not distinct:
                    _check_join(analysis, scope, summed)


def _summed(call: exp.Expr) -> tuple[exp.Expr | None, exp.Window | None, bool]:
    """What a sum adds up, over which window, and whether each different value only once. None for any other call."""
    is_total = isinstance(call, exp.Anonymous) and call.name.lower() in ("total", "fsum") and call.expressions
    summed = call.this if isinstance(call, exp.Sum) else call.expressions[0] if is_total else None
    if distinct := isinstance(summed, exp.Distinct):
        summed = summed.expressions[0]
    if summed is not None and isinstance(only := call.parent, exp.Filter):
        call, summed = only, exp.case().when(only.expression.this, summed)
    window = call.parent if isinstance(call.parent, exp.Window) and call.arg_key == "this" else None
    return summed, window, distinct


def _terms(summed: exp.Expr | None) -> Iterator[exp.Column]:
    """The columns whose values are what is added up, as they are or scaled. A difference has none."""
    match summed:
        case exp.Column():
            yield summed
        case exp.Paren() | exp.Cast() | exp.Round() | exp.Coalesce() | exp.Nullif() | exp.Abs():
            yield from _terms(summed.this)
        case exp.Add():
            yield from (*_terms(summed.left), *_terms(summed.right))
        case exp.Mul() | exp.Div() if isinstance(summed.left, exp.Neg) or isinstance(summed.right, exp.Neg):
            return  # Times -1, it is taken away.
        case exp.Mul() | exp.Div() if summed.right.is_number:
            yield from _terms(summed.left)
        case exp.Mul() if summed.left.is_number:
            yield from _terms(summed.right)
        case exp.Case() | exp.If() if not summed.find(exp.Neg):
            for branch in (*summed.args.get("ifs", ()), *map(summed.args.get, ("default", "true", "false"))):
                yield from _terms(branch)


def _is_averaged(call: exp.Expr) -> bool:
    division = call.find_ancestor(exp.Div)
    return bool(division and division.right.find(exp.Count))


def _trace(scope: Scope, column: exp.Column) -> Iterator[tuple[list[Hop], str]]:
    """Each way from a summed column down to a table, with its name there. A UNION has one for each of its parts."""
    if column.table not in scope.sources:
        return
    hop = Hop(scope, column.table)
    if not isinstance(hop.source, Scope):
        yield [hop], column.name
        return
    for part, inner in united(hop.source, column.name):
        if isinstance(inner, exp.Max | exp.Min | exp.Sum | exp.Avg):  # Each month's highest total is still a total.
            inner = inner.this
        if found := next(_terms(inner), None):
            yield from (([hop, *path], name) for path, name in _trace(part, found))


def _check_running_total(
    analysis: Analysis,
    traces: Iterable[tuple[list[Hop], str]],
    summed: exp.Expr,
    window: exp.Window | None,
    *,
    distinct: bool,
) -> None:
    totals: dict[tuple[str, str], tuple[Relation, Column, RunningTotal, list[list[Hop]]]] = {}
    for path, name in traces:
        table = analysis.relation(path[-1].source)
        stored = table and table.column(name)
        if not (table and stored and (total := stored.running)):
            continue
        if len(total.per) <= 1 or not any(groups_rows(hop.scope.expression) for hop in path[1:]):
            totals.setdefault((table.name, stored.name), (table, stored, total, []))[-1].append(path)
    for table, stored, total, paths in totals.values():
        same, span = ([_exact(analysis, name) for name in names] for names in (total.per, total.over[:1]))
        once = distinct or any(_drops_duplicates(hop.scope) for path in paths for hop in path[1:])
        sets = analysis.probe(repeats_query(paths, summed, same, span, window=window, distinct=once))
        if any(_spans_time(total, stored_in=table, found=each) for each in sets or ()):
            raise Misleading(_explain_total(table, stored, total))


def _drops_duplicates(scope: Scope) -> bool:
    node: exp.Expr | None = scope.expression
    while isinstance(node, exp.Query) and not node.args.get("distinct"):
        node = node.parent
    return isinstance(node, exp.Query)


def _exact(analysis: Analysis, name: str) -> str:
    return name if analysis.catalog.dialect == "postgres" else name.lower()


def _spans_time(total: RunningTotal, stored_in: Relation, found: Row) -> bool:
    """Adding the last figure of each year is right for a total that restarts each year."""
    count, first, last = map(to_cell, found)
    time = stored_in.column(total.over[0])
    if first == last and len(total.over) == 1:
        return False  # One moment, perhaps repeated by a join, which is for the other guard.
    restarts = total.restarts
    if time and time.kind == "date" and time.date_format[:2] in ("", "%Y"):
        restarts = tuple(each for each in restarts if str(first) < str(each) <= str(last))
    return isinstance(count, int) and count > len(restarts) + 1


def _explain_total(table: Relation, column: Column, total: RunningTotal) -> str:
    per = f" for each {', '.join(total.per)}" if total.per else ""
    level = f"For the total so far, take only the latest row{per}."
    if increment := table.column(total.increment):
        fix = f"For what was added in a period, use SUM({increment.spelling}). {level}"
    else:
        fix = f"For what was added in a period, take its last value less the last one before the period{per}. {level}"
    return (
        f"{column.name} is a running total{per} over {', '.join(total.over)}, so adding it up across time counts the "
        f"same things again and again. {fix}"
    )


def _check_join(analysis: Analysis, scope: Scope, summed: exp.Expr) -> None:
    path: list[Hop] = []
    columns = _of_finest_table(analysis, scope, _figures(summed))
    while len({each.table for each in columns}) == 1 and columns[0].table in scope.sources:
        path.append(Hop(scope, columns[0].table))
        source = path[-1].source
        if not isinstance(source, Scope) or not _passes_rows_on(source.expression):
            break
        inner = [projection(source, each.name) for each in columns]
        deeper = [column for each in inner if each for column in _figures(each)]
        if len({each.table for each in deeper}) != 1 or not all(inner) or any(e and e.find(exp.Window) for e in inner):
            break
        scope, columns = source, deeper
    if not path or all(_joined_by_key(analysis, hop) >= set(hop.scope.selected_sources) for hop in path):
        return
    table = analysis.relation(path[-1].source)
    if table and _is_looked_up(table, columns):
        return
    if table and table.key:
        query = repeats_query([path], summed, [_exact(analysis, name) for name in table.key])
    else:
        query = repeats_query([path], summed, [_ROW], prepare=_numbered)
    if analysis.probe(query):
        name = table.name if table else path[-1].alias
        raise Misleading(
            f"The join repeats rows of {name}, so the sum of {columns[0].name} counts some of them several times. "
            f"Sum {name} without that join and filter with EXISTS or IN, or aggregate the other table in a subquery "
            "first, or sum a column of the table that has the most detail. If each repeat really should count, "
            "multiply by that subquery's count."
        )


def _of_finest_table(analysis: Analysis, scope: Scope, columns: list[exp.Column]) -> list[exp.Column]:
    """Quantity times price is a figure of the order's line, since a line has one product."""
    aliases = {each.table for each in columns}
    for alias in sorted(aliases) if len(aliases) > 1 and aliases <= set(scope.sources) else ():
        if aliases <= _joined_by_key(analysis, Hop(scope, alias), as_profiled=True):
            return [each for each in columns if each.table == alias]
    return columns


def _figures(summed: exp.Expr) -> list[exp.Column]:
    """The columns that a sum's figures are made of, as against those that only choose its rows."""
    if summed.find(exp.Select):
        return []
    choosing = summed.walk(prune=lambda node: isinstance(node, exp.Predicate) or _is_condition(node))
    return [node for node in choosing if isinstance(node, exp.Column) and not _is_condition(node)]


def _is_condition(node: exp.Expr) -> bool:
    return isinstance(node.parent, exp.If | exp.Case) and node.arg_key == "this"


def _passes_rows_on(select: exp.Expr) -> bool:
    return isinstance(select, exp.Select) and not select.args.get("distinct") and not groups_rows(select)


def _equalities(select: exp.Expr) -> Iterator[tuple[exp.Column, exp.Column]]:
    for clause in (select.args.get("where"), *(join.args.get("on") for join in select.args.get("joins") or ())):
        for each in conjuncts(clause):
            if isinstance(each, exp.EQ) and isinstance(each.left, exp.Column) and isinstance(each.right, exp.Column):
                yield from ((each.left, each.right), (each.right, each.left))


def _joined_by_key(analysis: Analysis, hop: Hop, *, as_profiled: bool = False) -> set[str]:
    """The sources that have at most one row for each of this one's. `as_profiled`: a unique column counts as a key."""
    pairs = list(_equalities(hop.scope.expression))
    single, rest = {hop.alias}, set(hop.scope.selected_sources) - {hop.alias}
    while rest:
        for alias in rest:
            table = analysis.relation(hop.scope.sources[alias])
            bound = {own.name.lower() for own, other in pairs if own.table == alias and other.table in single}
            if table and table.key and {name.lower() for name in table.key} <= bound:
                break
            if table and as_profiled and any(each.unique and each.name.lower() in bound for each in table.columns):
                break
        else:
            return single
        single.add(alias)
        rest.remove(alias)
    return single


def _is_looked_up(table: Relation, columns: Sequence[exp.Column]) -> bool:
    """A product's price, once for each line that sold it, is meant to repeat. An order's cost is not."""
    names = [name_words(column.name) for each in columns if (column := table.column(each.name))]
    per_unit = all(_PER_UNIT.search(name) and "total" not in name for name in names)
    records_events = any(column.kind == "date" for column in table.columns)
    return per_unit and (not records_events or any("price" in name for name in names))


def _numbered(source: exp.Expr) -> exp.Expr:
    alias = source.args["alias"].this
    number = exp.Window(this=exp.RowNumber(), order=exp.Order(expressions=[exp.select("1").subquery()]))
    select = exp.select(exp.Column(this=exp.Star(), table=alias.copy()), exp.alias_(number, _ROW)).from_(source)
    return exp.Subquery(this=select, alias=exp.TableAlias(this=alias.copy()))
