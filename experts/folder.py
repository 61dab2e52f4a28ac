"""The experts for a folder that comes with no config."""

from pathlib import Path
from typing import Any

from askdesk.errors import ConfigError
from askdesk.search import READABLE_SUFFIXES
from askdesk.settings import did_you_mean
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


def experts_for_owners_folder(folder: Path) -> dict[str, dict[str, Any]]:
    """For a folder that was named on the command line, and so may be a mistake."""
    if folder.is_file():
        fix = "give it with --config" if folder.suffix == ".toml" else "name the folder that holds it"
        raise ConfigError(f'"{folder}" is a file: {fix}')
    if not folder.is_dir():
        beside = (each.name for each in folder.parent.glob("*/"))
        raise ConfigError(f'no folder "{folder}"{did_you_mean(folder.name, beside)}')
    if not (experts := experts_for_folder(folder.resolve())):
        raise ConfigError(f"{folder}: holds no document or table that askdesk reads ({', '.join(sorted(SUFFIXES))})")
    return experts
