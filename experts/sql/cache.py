"""The catalog on disk, so that a source is profiled once."""

import os
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from experts.sql.catalog import Catalog

FORMAT = 4
"""Part of every edition's name. Raise it when the catalog changes shape, or files come to be read differently."""

_CATALOG = TypeAdapter(Catalog)


def name_edition(*facts: object) -> str:
    """A name for the source as it is now, under the settings as they are now."""
    return f"v{FORMAT}-{sha256(ascii(facts).encode()).hexdigest()[:20]}"


def stamp_files(files: Iterable[Path]) -> str:
    stamps = []
    for file in files:
        with suppress(OSError):
            status = file.stat()
            stamps += [(file.name, status.st_size, status.st_mtime_ns)] if status.st_size else []
    return ascii(stamps)


def load(folder: Path, edition: str) -> Catalog | None:
    try:
        return _CATALOG.validate_json((folder / f"{edition}.json").read_bytes())
    except (OSError, ValidationError):
        return None


def save(folder: Path, edition: str, catalog: Catalog) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{edition}.{os.getpid()}.draft"
    draft.write_bytes(_CATALOG.dump_json(catalog))
    draft.replace(folder / f"{edition}.json")


def sweep(folder: Path, *keep: str) -> None:
    """Delete other editions, and what an interrupted load left of them."""
    for path in sorted(folder.glob("v*/**/*"), reverse=True) + list(folder.glob("v*")):
        if not path.relative_to(folder).parts[0].startswith(keep):
            with suppress(OSError):  # On Windows, another process may have it open.
                path.rmdir() if path.is_dir() else path.unlink()
