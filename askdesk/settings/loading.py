"""Reading `askdesk.toml`, `.env` and the environment."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from dotenv import dotenv_values

from askdesk.errors import ConfigError
from askdesk.settings.section import did_you_mean
from askdesk.settings.tables import ModelSettings, Settings

CONFIG_NAME = "askdesk.toml"
_FROM_THE_HOST = {
    "ASKDESK_PUBLIC_URL": ("server", "public_url"),
    "ASKDESK_DIRECT_LINE_SECRET": ("webchat", "direct_line_secret"),
}
"""What only a deployment knows, for a config that leaves these keys out."""
_REFERENCE = re.compile(r"\$?\$\{(\w+)\}")
_TOML_FIXES = {
    "Unescaped|hex value": "write a Windows path with forward slashes, or in 'single quotes'",
    "Invalid value": 'write text in straight "quotes", and true or false in lower case',
    "Cannot overwrite": "this key is set twice, or the [heading] above it is missing",
    "Cannot declare": "this [heading] is there twice",
}


def read_environment(folder: Path) -> dict[str, str]:
    """The process's environment over the folder's `.env`, with names in upper case, as Windows has them."""
    try:
        from_file = dotenv_values(folder / ".env", encoding="utf-8-sig", interpolate=False)
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f".env: cannot be read as UTF-8 text ({type(error).__name__})") from None
    return {name.upper(): value for name, value in [*from_file.items(), *os.environ.items()] if value}


def load_settings(config: Path | None, *, home: Path | None = None) -> Settings:
    """Read a config, or take the defaults. `.env` and the data folder are in `home`: by default, beside the config."""
    base = config.resolve().parent if config else Path.cwd()
    home = home or base
    origin = config.name if config else CONFIG_NAME
    environment = read_environment(home)
    written = read_tables(config, "no such file (askdesk init writes one)") if config else {}
    referenced: set[str] = set()
    tables = _expand(written, environment, f"{origin}: ", referenced)
    if name := environment.get("ASKDESK_MODEL"):
        ModelSettings.read({"name": name}, where="ASKDESK_MODEL: ", base=base, environment=environment)
        if isinstance(model := tables.setdefault("model", {}), dict):
            if str(model.get("name", name)).partition(":")[0] != name.partition(":")[0]:
                for key in ("base_url", "api", "api_key"):  # They belong to the other provider.
                    model.pop(key, None)
            model["name"] = name
    for variable, (table, key) in _FROM_THE_HOST.items():
        if (value := environment.get(variable)) and isinstance(keys := tables.setdefault(table, {}), dict):
            keys.setdefault(key, value)
    settings = Settings.read(tables, where=f"{origin}: ", base=base, environment=environment)
    places = {"origin": origin, "base": base, "data": home / ".askdesk"}
    return settings.model_copy(update=places | {"environment": environment, "referenced": frozenset(referenced)})


def read_tables(path: Path, if_missing: str = "") -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        missing = isinstance(error, FileNotFoundError) and if_missing
        raise ConfigError(f"{path}: {missing or error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path.name}: is not UTF-8 text: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = next((f": {fix}" for words, fix in _TOML_FIXES.items() if re.search(words, str(error))), "")
        raise ConfigError(f"{path.name}: is not valid TOML: {error}{hint}") from None


def _expand(value: Any, environment: Mapping[str, str], where: str, referenced: set[str]) -> Any:
    """Replace each `${NAME}`, and note the name. After parsing, so that a value can hold quotes and backslashes."""

    def look_up(reference: re.Match[str]) -> str:
        if reference[0].startswith("$$"):
            return reference[0][1:]
        name = reference[1]
        if name.upper() not in environment:
            near = did_you_mean(name, environment)
            raise ConfigError(f"{where.rstrip('.')}: {name} is not set{near}: set it in the environment or in .env")
        referenced.add(name.upper())
        before, found, after = value[: reference.start()], environment[name.upper()], value[reference.end() :]
        # With a bare @ or /, the rest of a password would be taken for the host, looked up, and shown in the error.
        signs_in = re.fullmatch(r"[\w+]+://[^/@]*", before) and re.match(r"(:[^/@]*)?@", after)
        return quote(found, safe="%:") if signs_in else found

    if isinstance(value, dict):
        return {key: _expand(item, environment, f"{where}{key}.", referenced) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, environment, where, referenced) for item in value]
    return _REFERENCE.sub(look_up, value) if isinstance(value, str) else value
