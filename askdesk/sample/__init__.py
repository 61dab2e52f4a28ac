"""Tindra Outdoor, a made-up company, so that the first run has something to know."""

import shutil
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from askdesk.sample import sales
from askdesk.settings import CONFIG_NAME

_HERE = Path(__file__).parent
OWN_CONFIG = _HERE / "own.toml"
"""The start of a config for an owner's own folder, whose experts take the place of the line "# EXPERTS"."""


def write_sample(folder: Path) -> tuple[list[str], list[str]]:
    """Write the config and its sources, never over anything. Returns the names written and those left alone."""
    folder.mkdir(parents=True, exist_ok=True)
    names = ["docs", "books", "programs", "cases.toml", "sales.db", CONFIG_NAME]
    kept = [name for name in names if (folder / name).exists()]
    written = [name for name in names if name not in kept]
    for name in written:
        if name == "sales.db":
            sales.create(folder / name)
        elif (_HERE / name).is_dir():
            shutil.copytree(_HERE / name, folder / name, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(_HERE / name, folder / name)
    return written, kept


def unpack_sample(data: Path) -> Path:
    """The config of a copy in the data folder, which is renewed when the package's sample changes."""
    sources = sorted(path for path in _HERE.rglob("*") if path.is_file() and path.suffix != ".pyc")
    edition = sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder, stamp = data / "sample", data / "sample" / ".edition"
    data.mkdir(exist_ok=True)
    with FileLock(data / "sample.lock"):
        if not stamp.exists() or stamp.read_text(encoding="ascii") != edition:
            shutil.rmtree(folder, ignore_errors=True)
            write_sample(folder)
            stamp.write_text(edition, encoding="ascii")
    return folder / CONFIG_NAME
