"""Parquet, which carries its own types, and JSON, which carries some."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import duckdb

from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.delimited import open_text
from experts.sql.engine.files.layout import Layout
from experts.sql.engine.files.sheet import RAW, Sheet, path_literal, quoted, tidy_sql

_LARGEST_OBJECT = 200_000_000


def select_parquet(file: Path) -> str:
    return f"SELECT * FROM read_parquet({path_literal(file)}, hive_partitioning = false)"


def stage_json(database: duckdb.DuckDBPyConnection, file: Path, draft: Path, encoding: str | None) -> Iterator[Sheet]:
    """Dates, and figures in quotes, are left as text, to be read like a spreadsheet's."""
    for name, query in _select_json(database, file, draft, encoding).items():
        found = database.sql(query)
        kinds, cells = [str(each) for each in found.types], []
        for place, (column, kind) in enumerate(zip(map(quoted, found.columns), kinds, strict=True)):
            cleaned = {
                "VARCHAR": tidy_sql(column),
                "JSON": tidy_sql(f"({column} ->> '$')"),  # Of several types, such as figures and "n/a".
                "DOUBLE": f"CASE WHEN isfinite({column}) THEN {column} END",
            }
            cells.append(f"{cleaned.get(kind, column)} AS c{place}")
        database.execute(f"CREATE OR REPLACE TABLE {RAW} AS SELECT {', '.join(cells)} FROM ({query})")
        typed = {place for place, kind in enumerate(kinds) if kind not in ("VARCHAR", "JSON")}
        yield Sheet(name, Layout(tuple(found.columns), 0), ".", typed=typed, records=True)


def _select_json(database: duckdb.DuckDBPyConnection, file: Path, draft: Path, encoding: str | None) -> dict[str, str]:
    """A query for each table: the records, or each list of records that a single object wraps."""
    with open_text(file, encoding) as text, draft.open("w", encoding="utf-8") as out:
        out.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, out)
    size = min(max(draft.stat().st_size + 1, 2**24), _LARGEST_OBJECT)
    # Left to itself, DuckDB takes 01-02-2024 for the first of February, whoever wrote it.
    options = f"sample_size = -1, maximum_object_size = {size}, dateformat = '%Y-%m-%d', timestampformat = 'iso'"
    database.execute(f"CREATE OR REPLACE TABLE scratch.json AS FROM read_json({path_literal(draft)}, {options})")
    records = database.table("scratch.json")
    if not (count := len(records)):
        raise Unreadable("is empty")
    types = dict(zip(records.columns, map(str, records.types), strict=True))
    lists = [name for name, kind in types.items() if kind.startswith("STRUCT") and kind.endswith("[]")]
    spread = "recursive := true, keep_parent_names := true"
    if count == 1 and lists:
        rows = {name: f"(SELECT unnest({quoted(name)}) AS record FROM scratch.json)" for name in lists}
        return {name: f"SELECT unnest(record, {spread}) FROM {each}" for name, each in rows.items()}
    return {"": f"SELECT unnest(record, {spread}) FROM scratch.json AS record"}
