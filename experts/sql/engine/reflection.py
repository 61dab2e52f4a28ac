"""Tables as a database declares them, through SQLAlchemy."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress

import sqlalchemy as sa
from sqlalchemy.engine.interfaces import ReflectedColumn
from sqlalchemy.engine.reflection import ObjectKind

from experts.sql.catalog import Column, Join, Kind, Relation

_KINDS: dict[Kind, tuple[type, ...]] = {
    "number": (sa.Integer, sa.Numeric, sa.Float),
    "date": (sa.Date, sa.DateTime),
    "text": (sa.String,),
}
_OTHER_NUMBERS = {("mysql", "YEAR"), ("mssql", "MONEY"), ("mssql", "SMALLMONEY")}


def reflect(connection: sa.Connection, wanted: Sequence[str]) -> list[Relation]:
    """The default schema's tables, and those of each schema that `wanted` names."""
    inspector = sa.inspect(connection)
    named = {pattern.rpartition(".")[0].lower() for pattern in wanted}
    others = [s for s in inspector.get_schema_names() if s.lower() in named and s != inspector.default_schema_name]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", sa.exc.SAWarning)  # Of types that it does not know.
        return [table for schema in (None, *others) for table in _reflect_schema(inspector, schema)]


def _reflect_schema(inspector: sa.Inspector, schema: str | None) -> Iterator[Relation]:
    names = [name for name in inspector.get_table_names(schema) if _is_readable(inspector, schema, name)]
    names += getattr(inspector, "get_foreign_table_names", lambda _: [])(schema)  # PostgreSQL lists them apart.
    columns, keys, foreign, comments = {}, {}, {}, {}
    if names:  # To SQLAlchemy, no names means all of them.
        columns = inspector.get_multi_columns(schema, names, ObjectKind.TABLE)
        keys = inspector.get_multi_pk_constraint(schema, names)
        foreign = inspector.get_multi_foreign_keys(schema, names)
        comments = inspector.get_multi_table_comment(schema, names) if inspector.dialect.supports_comments else {}
    views = list(inspector.get_view_names(schema))
    with suppress(NotImplementedError):
        views += inspector.get_materialized_view_names(schema)
    for view in views:
        with suppress(sa.exc.SQLAlchemyError):  # A view on a table that has gone must not hide the rest.
            columns[schema, view] = inspector.get_columns(view, schema)
    for table in sorted(columns, key=lambda each: each[1]):
        joins = (
            Join(
                tuple(key["constrained_columns"]),
                _qualified(key["referred_schema"], key["referred_table"], inspector.default_schema_name),
                tuple(key["referred_columns"]),
            )
            for key in foreign.get(table, ())
        )
        yield Relation(
            table[1],
            tuple(_column(each, inspector.dialect) for each in columns[table]),
            schema=schema or "",
            view=table[1] in views,
            comment=(comments[table]["text"] or "") if table in comments else "",
            key=tuple(keys[table]["constrained_columns"]) if table in keys else (),
            joins=tuple(sorted(joins, key=lambda join: join.columns)),
        )


def _is_readable(inspector: sa.Inspector, schema: str | None, name: str) -> bool:
    """These describe one table at a time, and fail on one that needs an extension, or is granted only in part."""
    try:
        return inspector.dialect.name not in ("sqlite", "mysql") or bool(inspector.get_columns(name, schema))
    except (sa.exc.OperationalError, sa.exc.NoSuchTableError, sa.exc.UnreflectableTableError) as error:
        if getattr(error, "connection_invalidated", False):
            raise
        return False


def _qualified(schema: str | None, table: str, default: str | None) -> str:
    return table if schema in (None, default) else f"{schema}.{table}"


def _column(found: ReflectedColumn, dialect: sa.Dialect) -> Column:
    declared = getattr(found["type"], "data_type", found["type"])  # What one of PostgreSQL's domains is made of.
    kind: Kind = next((kind for kind, types in _KINDS.items() if isinstance(declared, types)), "other")
    name = "" if isinstance(declared, sa.types.NullType) else declared.compile(dialect)
    name = name.split(" COLLATE ")[0].split(" CHARACTER SET ")[0]
    if (dialect.name, name.partition("(")[0]) in _OTHER_NUMBERS:
        kind = "number"
    return Column(
        found["name"], name.partition("(")[0] if kind == "text" else name, kind, comment=found.get("comment") or ""
    )
