"""The experts for a folder that comes with no config."""

from pathlib import Path
from typing import Any

from askdesk.search import READABLE_SUFFIXES
from experts.sql import SPREADSHEET_SUFFIXES

SUFFIXES = frozenset(READABLE_SUFFIXES) | frozenset(SPREADSHEET_SUFFIXES)


def experts_for_folder(folder: Path, *, prefix: str = "", subject: str = "") -> dict[str, dict[str, Any]]:
    """`[experts]` tables: one for its documents and one for its spreadsheets, if it has any."""
    visible = (path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts))
    found = {path.suffix.lower() for path in visible}
    subject = subject or f"in {folder.name}"
    kinds = [("documents", "documents", READABLE_SUFFIXES), ("tables", "table", SPREADSHEET_SUFFIXES)]
    return {
        prefix + name: {"kind": kind, "path": str(folder), "description": f"The {name} {subject}"}
        for name, kind, suffixes in kinds
        if not found.isdisjoint(suffixes)
    }
