"""A query with each of its columns traced to where it comes from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope
from sqlglot.schema import MappingSchema

from askdesk.errors import Feedback
from experts.sql.catalog import Catalog, Column, Relation
from experts.sql.engine.connection import Connection, Deadline, Row
from experts.sql.engine.statement import Statement, relation_of


@dataclass(frozen=True)
class Origin:
    table: Relation
    column: Column


class Analysis:
    def __init__(self, statement: Statement, catalog: Catalog, connection: Connection, deadline: Deadline) -> None:
        self.catalog = catalog
        self._connection = connection
        self._deadline = deadline
        self.scopes = traverse_scope(_qualified(statement, catalog))

    def probe(self, query: exp.Expr) -> list[Row] | None:
        """None if the source cannot tell."""
        query = query.copy()
        for table in query.find_all(exp.Table):
            if "exact" in table.meta:
                table.set("this", table.meta["exact"][0].copy())
                table.set("db", table.meta["exact"][1] and table.meta["exact"][1].copy())
        for named in (each for each in query.find_all(exp.Alias) if isinstance(each.this, exp.Literal)):
            named.args["alias"].set("quoted", True)  # sqlglot names a bare 'all' after its text, which is a keyword.
        with suppress(Feedback):
            return self._connection.fetch(query, self._deadline)
        return None

    def relation(self, source: object) -> Relation | None:
        return relation_of(source, self.catalog) if isinstance(source, exp.Table) else None

    def origin(self, column: exp.Column, scope: Scope) -> Origin | None:
        """The stored column that this one is, unchanged, through any subqueries."""
        source = source_of(column, scope)
        if isinstance(source, Scope):
            inner = projection(source, column.name)
            return self.origin(inner, source) if isinstance(inner, exp.Column) else None
        table = self.relation(source)
        stored = table and table.column(column.name)
        return Origin(table, stored) if table and stored else None


def source_of(column: exp.Column, scope: Scope | None) -> Scope | exp.Table | None:
    while scope and column.table not in scope.sources:
        scope = scope.parent
    return scope.sources[column.table] if scope else None


def projection(scope: Scope, name: str) -> exp.Expr | None:
    """What a subquery's column of this name stands for."""
    if not isinstance(scope.expression, exp.Select):
        return None
    return next((each.unalias() for each in scope.expression.selects if each.alias_or_name == name), None)


def united(scope: Scope, name: str) -> Iterator[tuple[Scope, exp.Expr]]:
    """What a subquery's column of this name stands for in each SELECT whose rows the subquery is made of."""
    query = scope.expression
    if isinstance(query, exp.Query) and name in (names := query.named_selects):
        yield from _united_at(scope, names.index(name))


def _united_at(scope: Scope, place: int) -> Iterator[tuple[Scope, exp.Expr]]:
    query = scope.expression
    if isinstance(query, exp.Select) and place < len(query.selects):
        yield scope, query.selects[place].unalias()
    elif isinstance(query, exp.Union) and not any(map(query.args.get, ("limit", "offset", "by_name"))):
        for part in scope.set_operation_scopes:
            yield from _united_at(part, place)


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.And):
        yield from conjuncts(condition.left)
        yield from conjuncts(condition.right)
    elif isinstance(condition, exp.Paren | exp.Where):
        yield from conjuncts(condition.this)
    elif condition:
        yield condition


def _qualified(statement: Statement, catalog: Catalog) -> exp.Expr:
    """Only in PostgreSQL does the case of a column's name matter. Tables get stand-in names, since their case and
    schema matter in other ways, and `probe` puts the real ones back."""
    exact_case = catalog.dialect == "postgres"
    tree, schema = statement.tree.copy(), {}
    for table in tree.find_all(exp.Table):
        if relation := relation_of(table, catalog):
            stand_in = f"_table_{statement.tables.index(relation)}"
            schema[stand_in] = {c.name if exact_case else c.name.lower(): "unknown" for c in relation.columns}
            table.meta["exact"] = table.this.copy(), table.args.get("db")
            table.set("this", exp.to_identifier(stand_in))
            table.set("db", None)
    for name in () if exact_case else tree.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    known = MappingSchema(dict(schema), dialect=catalog.dialect, normalize=False)
    return qualify(tree, catalog.dialect, schema=known, validate_qualify_columns=False, quote_identifiers=False)
