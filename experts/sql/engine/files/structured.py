"""Parquet and JSON, which carry their own types."""

import shutil
from pathlib import Path

import duckdb

from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.delimited import open_text
from experts.sql.engine.files.sheet import path_literal, quoted

_LARGEST_OBJECT = 200_000_000


def select_parquet(file: Path) -> dict[str, str]:
    return {"": f"SELECT * FROM read_parquet({path_literal(file)}, hive_partitioning = false)"}


def select_json(database: duckdb.DuckDBPyConnection, file: Path, draft: Path, encoding: str | None) -> dict[str, str]:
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
