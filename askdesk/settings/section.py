"""The base of every table of settings, and its one-line errors."""

import re
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, SecretStr, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from askdesk.errors import ConfigError

_EXPECTED = {
    "tuple_type": 'should be a list, such as ["a", "b"]',
    "frozen_set_type": 'should be a list, such as ["a", "b"]',
    "list_type": 'should be a list, such as ["a", "b"]',
    "model_type": "should be a table, with its keys under a [heading]",
    "dict_type": "should be a table, with its keys under a [heading]",
    "string_type": "should be text in quotes",
    "path_type": "should be a path in quotes",
    "missing": "is missing: add this key",
}


def did_you_mean(wrong: str, right: Iterable[str]) -> str:
    """' (did you mean "docs"?)', or nothing if none is near."""
    by_case = {each.lower(): each for each in right}
    near = get_close_matches(wrong.lower(), by_case, n=1)
    return f' (did you mean "{by_case[near[0]]}"?)' if near else ""


class Section(BaseModel):
    """Validators find the config's folder in `info.context["base"]`, and the environment in `["environment"]`."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        known = [name for name, field in cls.model_fields.items() if not field.exclude]
        for key in table if isinstance(table, Mapping) else ():
            if key not in known:
                fix = did_you_mean(key, known) or f" (the keys here are {', '.join(known)})"
                raise PydanticCustomError("unknown_key", "unknown key{fix}", {"key": key, "fix": fix})
        return table

    @classmethod
    def read(cls, table: object, *, where: str, base: Path, environment: Mapping[str, str]) -> Self:
        """`where` starts the error's line: "askdesk.toml: " or "askdesk.toml: experts.docsearch."."""
        try:
            return cls.model_validate(table, context={"base": base, "environment": environment})
        except ValidationError as error:
            key, problem = _describe(error.errors()[0])
            raise ConfigError(f"{(where + key).rstrip('.: ')}: {problem}") from None

    def secrets(self) -> Iterator[str]:
        """The values of the keys that can hold a credential, in the tables within this one too."""
        return _secrets_in([value for _, value in self])


def _secrets_in(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, Section):
        yield from value.secrets()
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(each)


def _describe(error: ErrorDetails) -> tuple[str, str]:
    path = [str(part) for part in error["loc"]]
    if error["type"] == "unknown_key":
        path.append(error["ctx"]["key"])
    problem = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return ".".join(path), problem


def existing(path: Path | str, info: ValidationInfo, what: str = "file or folder") -> Path:
    if re.search(r"[\0-\x1f]", str(path)):
        raise ValueError("holds a control character: write a Windows path with forward slashes, or in 'single quotes'")
    if re.match(r"https?:/", Path(path).as_posix()):
        raise ValueError(f"is a web address: name a {what} on this machine, such as a synced or mounted copy")
    found = Path((info.context or {}).get("base", ""), expanduser(path))  # noqa: PTH111 (Path's raises on "~nobody")
    try:
        if found.exists():
            return found.resolve()
        beside = [each.name for each in found.parent.iterdir()] if found.parent.is_dir() else []
    except OSError as error:
        raise ValueError(f'"{path}" cannot be opened: {error.strerror}') from None
    raise ValueError(f'no {what} "{path}"{did_you_mean(found.name, beside) or f" in {found.parent}"}')


def _folder(path: Path, info: ValidationInfo) -> Path:
    found = existing(path, info, "folder")
    if not found.is_dir():
        raise ValueError(f'"{path}" is a file: name the folder that holds it')
    return found


ExistingPath = Annotated[Path, AfterValidator(existing)]
"""A file or folder, written relative to the config, and absolute once read."""
Folder = Annotated[Path, AfterValidator(_folder)]
