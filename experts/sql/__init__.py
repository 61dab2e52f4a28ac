"""Databases and spreadsheets.

The bot's process holds the catalog, writes briefings and words the answer. All that touches the source or parses SQL
is in `engine/`, and runs in worker processes that can be killed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from experts.sql.database import Database
    from experts.sql.spreadsheet import Spreadsheet

__all__ = ["SPREADSHEET_SUFFIXES", "Database", "Spreadsheet"]

SPREADSHEET_SUFFIXES = frozenset(
    {".csv", ".tsv", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".ndjson"}
)


def __getattr__(name: str) -> object:
    # Every worker imports this package, and starts sooner without pydantic and the settings.
    if name in __all__:
        return getattr(import_module(f"experts.sql.{name.lower()}"), name)
    raise AttributeError(name)
