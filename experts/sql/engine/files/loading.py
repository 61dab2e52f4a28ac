"""Loading a source's files into its DuckDB database."""

import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path, PurePosixPath

import duckdb

from askdesk.errors import ExpertError
from experts.sql.engine import duck
from experts.sql.engine.files import Unreadable
from experts.sql.engine.files.delimited import stage_delimited
from experts.sql.engine.files.sheet import Sheet, quoted, text_literal
from experts.sql.engine.files.structured import select_parquet, stage_json
from experts.sql.engine.files.typed_table import AS_WRITTEN, create_typed_table, free_name
from experts.sql.engine.files.workbooks import stage_sheets
from experts.sql.engine.visibility import keep_visible
from experts.sql.jobs import Source, Spelling, Visibility

_MEGABYTES = 1000
_LOADING = "loading {}"
"""The name of a file's nth table until all of the file has been read."""


def load_files(files: Mapping[str, Path], source: Source, spelling: Spelling) -> list[str]:
    """Write `source.file`, whole or not at all. Returns a line for each file that could not be read."""
    problems = []
    source.file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=source.file.stem, dir=source.file.parent) as folder:
        work = Path(folder)
        with closing(duck.connect(work / "loaded tables.duckdb", megabytes=_MEGABYTES, read_only=False)) as database:
            # A database in memory spills to disk when it must, and spends no time on compressing.
            database.execute(
                f"SET temp_directory = {text_literal(str(work / 'spilled'))}; ATTACH ':memory:' AS scratch"
            )
            taken: set[str] = set()
            for name, file in files.items():
                try:
                    _name_tables(database, name, list(_load(database, file, work / "draft", spelling)), taken)
                except (Unreadable, duckdb.Error, OSError) as error:
                    problems.append(f"{name}: {_explain(error, file, work / 'draft')}")
            database.execute("DETACH scratch")
            if not taken:
                raise ExpertError("\n".join(problems[:20]))
            _drop_hidden(database, source.visibility, taken)
        (work / "loaded tables.duckdb").replace(source.file)
    return problems


def _load(database: duckdb.DuckDBPyConnection, file: Path, draft: Path, spelling: Spelling) -> Iterator[str]:
    """Create each of the file's tables, and yield what it is called inside the file."""
    suffix = file.suffix.lower()
    if not file.stat().st_size:
        raise Unreadable("is empty")
    if suffix == ".parquet":
        database.execute(f"CREATE OR REPLACE TABLE {quoted(_LOADING.format(0))} AS {select_parquet(file)}")
        yield ""
        return
    sheets: Iterable[Sheet]
    if suffix in (".csv", ".tsv"):
        sheets = [stage_delimited(database, file, draft, spelling.encoding)]
    elif suffix in (".json", ".jsonl", ".ndjson"):
        sheets = stage_json(database, file, draft, spelling.encoding)
    else:
        sheets = stage_sheets(database, file, draft)
    for place, sheet in enumerate(sheets):
        create_typed_table(database, _LOADING.format(place), sheet, spelling)
        yield sheet.name


def _name_tables(database: duckdb.DuckDBPyConnection, file: str, parts: list[str], taken: set[str]) -> None:
    if not parts:
        raise Unreadable("is empty")
    stem = str(PurePosixPath(file).with_suffix(""))
    for place, part in enumerate(parts):
        written = unicodedata.normalize("NFC", f"{stem} {part}" if len(parts) > 1 else stem)
        name = free_name(re.sub(r"\W+", "_", written).strip("_").lower() or "data", taken)
        database.execute(f"ALTER TABLE {quoted(_LOADING.format(place))} RENAME TO {quoted(name)}")
        taken.add(name)


def _explain(error: Exception, file: Path, draft: Path) -> str:
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, OSError):
        return f"cannot be read: {error.strerror}"
    reason = duck.explain(error).splitlines()[0].replace(str(draft), file.name).replace(str(file), file.name)
    return f"cannot be read: {reason[:250]}"


def _drop_hidden(database: duckdb.DuckDBPyConnection, limits: Visibility, loaded: set[str]) -> None:
    """Also whatever is left of a file that failed half-way."""
    tables = duck.describe_tables(database)
    originals = [
        replace(table, columns=tuple(each for each in table.columns if not each.name.endswith(AS_WRITTEN)))
        for table in tables
        if table.name in loaded
    ]
    visible = {each.name: each for each in keep_visible(originals, limits, "main")}
    for table in tables:
        if not (kept := visible.get(table.name)):
            database.execute(f"DROP TABLE {quoted(table.name)}")
            continue
        for column in table.columns:
            if not kept.column(column.name.removesuffix(AS_WRITTEN)):
                database.execute(f"ALTER TABLE {quoted(table.name)} DROP COLUMN {quoted(column.name)}")
        database.execute(f"COMMENT ON TABLE {quoted(table.name)} IS {text_literal(kept.comment)}")
