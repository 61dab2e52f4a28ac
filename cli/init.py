"""askdesk init"""

from pathlib import Path
from typing import Annotated

import typer

from askdesk.errors import ConfigError


def init(folder: Annotated[Path, typer.Argument(help="Where to write them.")] = Path()) -> None:
    """Write a commented askdesk.toml and the sample company. Nothing is overwritten."""
    from askdesk.sample import write_sample
    from askdesk.settings import CONFIG_NAME

    if (folder / CONFIG_NAME).exists():
        raise ConfigError(f"{folder / CONFIG_NAME} exists already, so nothing was written: name another folder")
    try:
        written, kept = write_sample(folder)
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None
    print(f"Wrote {', '.join(written)} in {folder.resolve()}.")
    if kept:
        print(f"Left as they were, and used by the config in place of the sample's: {', '.join(kept)}.")
    print(f"Point {CONFIG_NAME} at your own sources, then run askdesk serve there.")
