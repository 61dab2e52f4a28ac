"""askdesk init"""

import json
from pathlib import Path
from typing import Annotated

import typer

from askdesk.errors import ConfigError

_IGNORED = "# Secrets, and the conversations and indexes.\n.env\n.askdesk/\n"


def init(
    folder: Annotated[Path, typer.Argument(help="Where to write it.")] = Path(),
    source: Annotated[
        Path | None, typer.Option("--from", help="A folder of your own documents and tables, in place of the sample.")
    ] = None,
) -> None:
    """Write a config, for your files or the sample. Nothing is overwritten."""
    from askdesk.sample import write_sample
    from askdesk.settings import CONFIG_NAME

    if folder.is_file():
        raise ConfigError(f'"{folder}" is a file: name the folder to write in')
    if (folder / CONFIG_NAME).exists():
        raise ConfigError(f"{folder / CONFIG_NAME} exists already, so nothing was written: name another folder")
    try:
        if source:
            config = _config_for(source, folder.resolve())
            folder.mkdir(parents=True, exist_ok=True)
            (folder / CONFIG_NAME).write_text(config, encoding="utf-8")
        written, kept = ([CONFIG_NAME], []) if source else write_sample(folder)
        if not (folder / ".gitignore").exists():
            (folder / ".gitignore").write_text(_IGNORED, encoding="utf-8")
            written.append(".gitignore")
    except OSError as error:
        raise ConfigError(f"{error.filename}: {error.strerror}") from None
    print(f"Wrote {', '.join(written)} in {folder.resolve()}.")
    if kept:
        print(f"Left as they were, and used by the config in place of the sample's: {', '.join(kept)}.")
    first = "Describe your sources in" if source else "Put your own sources in"
    print(f"{first} {CONFIG_NAME}. Then, in that folder, run askdesk doctor and askdesk serve.")


def _config_for(source: Path, home: Path) -> str:
    from askdesk.sample import OWN_CONFIG
    from askdesk.settings import CONFIG_NAME
    from experts.folder import experts_for_owners_folder

    if (source / CONFIG_NAME).exists():  # It may limit who sees what, and a new one would not.
        raise ConfigError(f"{source} has an {CONFIG_NAME} of its own: give that with --config")
    place, lines = source.resolve(), []
    path = (place.relative_to(home) if place.is_relative_to(home) else place).as_posix()
    for name, table in experts_for_owners_folder(source).items():
        lines += [f"[experts.{name}]", *(f"{key} = {_quoted(it)}" for key, it in (table | {"path": path}).items()), ""]
    return OWN_CONFIG.read_text(encoding="utf-8").replace("# EXPERTS\n", "\n".join(lines))


def _quoted(text: str) -> str:
    """TOML reads JSON's escapes."""
    return json.dumps(text.replace("${", "$${"), ensure_ascii=False)
