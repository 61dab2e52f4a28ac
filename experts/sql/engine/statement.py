"""From text to a query that only reads, and only what is visible."""

import re
import secrets
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token

from askdesk.errors import Feedback
from experts.sql.catalog import Catalog, Relation
from experts.sql.engine.connection import Connection, column_of, table_of
from experts.sql.engine.functions import check_function
from experts.sql.engine.quoted_text import check_quoted_text
from experts.sql.jobs import NotAllowed

MOST_CHARACTERS = 20_000

_ONE_SELECT = "Only one SELECT is allowed: the data is read-only."
_NOT_READING = (
    *(exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.Set, exp.Pragma, exp.Describe),
    *(exp.Summarize, exp.Hint, exp.QueryOption, exp.SessionParameter, exp.Parameter),
)
_ROW_SOURCES = re.compile(r"unnest|explode|range|(exploding_)?generate_series|jsonb?_\w+|string_split|regexp_\w+")


@dataclass(frozen=True)
class Statement:
    tree: exp.Query
    """Each table in it is spelled as the catalog has it."""
    tables: tuple[Relation, ...]
    runnable: exp.Query
    """The same, where it cannot reach a hidden column. Any query that is derived from it starts here."""
    sql: str
    """What is sent to the database."""


def prepare(sql: str, catalog: Catalog, connection: Connection, parameters: Collection[str] = ()) -> Statement:
    dialect = Dialect.get_or_raise(catalog.dialect)
    tokens, tree = _parse(sql, dialect)
    nodes = list(tree.walk())
    for node in nodes:
        _check(node, connection)
    if not connection.sandboxed:
        _check_calls_as_tables(nodes)
    tables = [(node, found) for node in nodes if isinstance(node, exp.Table) and (found := _resolve(node, catalog))]
    relations = tuple({found.name: found for _, found in tables}.values())
    if catalog.dialect == "sqlite" and re.search(r'["`\[]', sql):
        _settle_double_quotes(tree, relations)
    for node, relation in tables:
        _respell(node, relation, "" if connection.sandboxed else catalog.default_schema)
    for column in (node for node in nodes if isinstance(node, exp.Column)):
        column.set("db", None)
    has_placeholders = any(isinstance(node, exp.Placeholder) for node in nodes)
    limits = connection.source.visibility
    if connection.sandboxed and not (parameters or limits.tables or limits.limits_columns or has_placeholders):
        return Statement(tree, relations, tree, sql)
    # What runs is written anew from what was checked, so nothing can hide where two parsers differ: in /*! */, say.
    check_quoted_text(sql, tokens, nodes, dialect)
    narrow = limits.limits_columns and catalog.dialect != "duckdb"  # Hidden columns of files are never loaded.
    runnable = _narrowed(tree.copy(), catalog) if narrow else tree
    return Statement(tree, relations, runnable, _write(runnable.copy(), connection, parameters))


def relation_of(node: exp.Table, catalog: Catalog) -> Relation | None:
    """For a table of a prepared statement. None for a CTE or a function."""
    return catalog.table(node.meta["relation"]) if "relation" in node.meta else None


def _parse(sql: str, dialect: Dialect) -> tuple[list[Token], exp.Query]:
    if len(sql) > MOST_CHARACTERS:
        raise NotAllowed(f"The query has {len(sql):,} characters, and the limit is {MOST_CHARACTERS:,}.")
    try:
        tokens = dialect.tokenize(sql)
        found = [each for each in dialect.parser().parse(tokens, sql) if each and not isinstance(each, exp.Semicolon)]
    except ParseError as error:
        if not re.match(r"(?i)\W*(select|with|from)\b", sql):
            raise NotAllowed(_ONE_SELECT) from None
        first = error.errors[0] if error.errors else {}
        problem = re.sub(r" (but got|for) <.*", "", str(first.get("description")))
        raise Feedback(
            f'Syntax error near "{first.get("highlight")}" in line {first.get("line")}: {problem}.'
        ) from None
    except SqlglotError:
        raise Feedback("Syntax error: a quote or a comment is not closed.") from None
    if len(found) != 1 or not isinstance(found[0], exp.Query):
        raise NotAllowed(_ONE_SELECT)
    return tokens, found[0]


def _check(node: exp.Expr, connection: Connection) -> None:
    if isinstance(node, _NOT_READING):
        raise NotAllowed(_ONE_SELECT)
    if isinstance(node, exp.WithTableHint) and any(each.name.upper() != "NOLOCK" for each in node.expressions):
        raise NotAllowed("Table hints are not allowed.")
    if isinstance(node, exp.Func):
        check_function(node, sandboxed=connection.sandboxed)
    if isinstance(node, exp.In) and node.args.get("field") and connection.dialect != "duckdb":
        raise NotAllowed("Write IN with a list or a subquery.")  # In SQLite, `x IN name` reads the table of that name.
    if connection.sandboxed:
        return
    # In PostgreSQL, x.f calls f(x). Anywhere, schema.f(x) is somebody's own function.
    if isinstance(node, exp.Dot | exp.ObjectIdentifier | exp.Operator):
        raise NotAllowed("Functions and operators of a schema, and fields of a value, are not allowed here.")


def _check_calls_as_tables(nodes: Sequence[exp.Expr]) -> None:
    """Where x is a function's result, x.f is a call too, unless f is a column that the query has named."""
    sources = (each for each in nodes if isinstance(each, exp.Table | exp.Unnest | exp.Lateral))
    for call in (each for each in sources if isinstance(each, exp.Unnest) or isinstance(each.this, exp.Func)):
        named = {"key", "value", *map(str.lower, call.alias_column_names)}
        for column in (each for each in nodes if isinstance(each, exp.Column) and each.table):
            if not call.alias or (column.table.lower() == call.alias.lower() and column.name.lower() not in named):
                raise NotAllowed(f"Name the columns of {column.table}, as in AS {column.table}(value).")


def _resolve(node: exp.Table, catalog: Catalog) -> Relation | None:
    """The visible table that is meant. None for a CTE or a function that gives rows."""
    if isinstance(call := node.this, exp.Func):
        name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
        if node.db or not _ROW_SOURCES.fullmatch(name.lower()):
            raise NotAllowed(f"The function {name.lower()} is not allowed here. Read from the listed tables.")
        return None
    if not node.db and (cte := _visible_cte(node, catalog.dialect)):
        node.set("this", cte.args["alias"].this.copy())  # So that the database cannot take it for a table.
        return None
    name = node.name if node.db.lower() in ("", catalog.default_schema.lower()) else f"{node.db}.{node.name}"
    if isinstance(node.this, exp.Identifier) and not node.catalog and (relation := catalog.table(name)):
        return relation
    known = {each.name.lower(): each.spelling for each in catalog.tables}
    near = [each for each in known if name.lower() in each][:10] + get_close_matches(name.lower(), known, 10, 0.5)
    listed = ", ".join(known[each] for each in (known if len(known) <= 20 else dict.fromkeys(near)))
    raise Feedback(f"There is no table {name}." + (f" There are: {listed}." if listed else ""))


def _visible_cte(table: exp.Table, dialect: str) -> exp.CTE | None:
    child: exp.Expr = table
    while parent := child.parent:
        visible: list[exp.CTE] = []
        if isinstance(parent, exp.With) and isinstance(child, exp.CTE):
            sees_itself = parent.recursive or dialect in ("sqlite", "tsql")
            # Only in the second half of its UNION: in the first, some servers take the name for the table.
            recurs = sees_itself and isinstance(child.this, exp.Union) and _within(table, child.this.expression)
            visible = parent.expressions[: (child.index or 0) + recurs]
        elif isinstance(parent, exp.Query) and not isinstance(child, exp.With):
            visible = parent.ctes
        for cte in visible:
            if cte.alias.lower() == table.name.lower():
                return cte
        child = parent
    return None


def _within(node: exp.Expr, ancestor: exp.Expr) -> bool:
    return any(each is node for each in ancestor.walk())


def _respell(node: exp.Table, relation: Relation, default_schema: str) -> None:
    if not node.alias:
        node.set("alias", exp.TableAlias(this=node.this.copy()))
    exact = table_of(relation, default_schema)
    node.set("this", exact.this)
    node.set("db", exact.args.get("db"))
    node.meta["relation"] = relation.name


def _narrowed(tree: exp.Query, catalog: Catalog) -> exp.Query:
    """Each table becomes a subquery of its visible columns. Then neither * nor a whole row can reach the others."""
    for node in list(tree.find_all(exp.Table)):
        if relation := relation_of(node, catalog):
            bare = exp.Table(this=node.this, db=node.args.get("db"))
            columns = [column_of(each.name) for each in relation.columns]
            kept = {key: node.args.get(key) for key in ("alias", "joins", "pivots")}
            node.replace(exp.Subquery(this=exp.select(*columns).from_(bare), **kept))
    return tree


def _settle_double_quotes(tree: exp.Query, tables: Collection[Relation]) -> None:
    """SQLite reads a quoted name that it does not know as text, so SUM("typo") would be 0 and no error."""
    defined = {each.alias.lower() for each in tree.find_all(exp.Alias)} | {"rowid", "key", "value"}
    defined |= {column.name.lower() for alias in tree.find_all(exp.TableAlias) for column in alias.columns}

    def unknown(node: exp.Expr) -> bool:
        quoted = isinstance(node, exp.Column) and not node.table and node.this.args.get("quoted")
        return bool(quoted) and node.name.lower() not in defined and not any(t.column(node.name) for t in tables)

    for column in list(filter(unknown, tree.find_all(exp.Column))):
        if column.arg_key == "this" or not isinstance(column.parent, exp.Predicate):
            raise Feedback(f'There is no column "{column.name}". Text goes in single quotes.')
        column.replace(exp.Literal.string(column.name))


def write_count(statement: Statement, connection: Connection, parameters: Collection[str] = ()) -> str:
    """A query for the number of the statement's rows."""
    inner = statement.runnable.copy()
    if not inner.args.get("limit") and not inner.args.get("offset"):
        inner.set("order", None)
        plain = not any(map(inner.args.get, ("distinct", "group", "having"))) and not inner.find(exp.AggFunc)
        if isinstance(inner, exp.Select) and plain and connection.dialect in ("mysql", "tsql"):
            inner.select("1 AS one", append=False, copy=False)  # They take no subquery with two columns of one name.
    return _write(exp.select(exp.Count(this=exp.Star())).from_(inner.subquery("counted")), connection, parameters)


def _write(tree: exp.Query, connection: Connection, parameters: Collection[str]) -> str:
    mark = f"_{secrets.token_hex(8)}_"
    for placeholder in list(tree.find_all(exp.Placeholder)):
        if placeholder.name not in parameters:
            raise Feedback(f"The parameter {placeholder.sql()} has no value. Write the value itself.")
        placeholder.replace(exp.var(f"{mark}{placeholder.name}{mark}"))
    if connection.dialect == "mysql":  # sqlglot would write REGEXP_LIKE, which MariaDB lacks.
        for match in reversed([each for each in tree.find_all(exp.RegexpLike) if not each.args.get("flag")]):
            text, pattern = (each.sql("mysql", comments=False) for each in (match.this, match.expression))
            match.replace(exp.var(f"(({text}) REGEXP ({pattern}))"))
    parts = tree.sql(connection.dialect, comments=False, copy=False).split(mark)
    if unused := set(parameters) - set(parts[1::2]):
        raise Feedback(f"It does not use :{min(unused)}. A parameter has no quotes around it.")
    return connection.with_parameters(parts) if parameters else parts[0]
