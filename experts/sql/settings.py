"""The keys of a `sql` or `table` expert."""

import codecs
import re
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator, model_validator

from askdesk.expert import ExpertSettings
from askdesk.settings import ExistingPath, Section, did_you_mean
from experts.sql import SPREADSHEET_SUFFIXES

ChartKind = Literal["bar", "line", "pie", "none"]
SLOT = re.compile(r"\{(\w+)\}")
SLOT_TYPES = ("text", "integer", "number", "year", "date")

_DRIVERS = {
    "sqlite": "sqlite",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
    "mysql": "mysql+pymysql",
    "mariadb": "mysql+pymysql",
    "mssql": "mssql+pymssql",
}


class SavedQuery(Section):
    question: str = Field(min_length=1)
    also: tuple[str, ...] = ()
    slots: dict[str, str] = Field(default_factory=dict)
    """Each slot's type: one of `SLOT_TYPES`, or the "table.column" that holds its values."""
    sql: str
    say: str = ""
    chart: ChartKind | None = None

    def type_of(self, slot: str) -> str:
        return self.slots.get(slot) or (slot if slot in SLOT_TYPES else "text")

    @model_validator(mode="after")
    def _slots_agree(self) -> Self:
        names = SLOT.findall(self.question)
        for wording in (self.question, *self.also):
            if sorted(SLOT.findall(wording)) != sorted(set(names)):
                raise ValueError(f'"{wording}" must hold each of the question\'s slots once')
        for name, kind in self.slots.items():
            if name not in names:
                raise ValueError(f"the question has no slot {{{name}}}{did_you_mean(name, names)}")
            if kind not in SLOT_TYPES and "." not in kind:
                raise ValueError(f'slot {name}: "{kind}" is no type: use {", ".join(SLOT_TYPES)} or "table.column"')
        for name in names:
            if not re.search(rf"(?<!:):{name}\b", self.sql):
                raise ValueError(f"sql does not use the slot {{{name}}}: write :{name}, with no quotes around it")
        return self


class QuerySettings(ExpertSettings):
    notes: str = ""
    tables: tuple[str, ...] = Field((), min_length=1)
    columns: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    hide: tuple[str, ...] = ()
    queries: tuple[SavedQuery, ...] = ()
    max_rows: PositiveInt = 500
    max_csv_rows: PositiveInt = 100_000
    max_seconds: PositiveFloat = 10
    max_megabytes: int = Field(1024, ge=256)
    profile_seconds: PositiveFloat = 30
    briefing_characters: int = Field(12_000, ge=1000)


class DatabaseSettings(QuerySettings):
    url: SecretStr
    """With a driver, and for SQLite with an absolute path."""

    @property
    def sqlite_file(self) -> Path | None:
        url = self.url.get_secret_value()
        return Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite:") else None

    @field_validator("url")
    @classmethod
    def _complete(cls, url: SecretStr, info: ValidationInfo) -> SecretStr:
        scheme, separator, rest = url.get_secret_value().partition("://")
        product, _, driver = scheme.partition("+")
        if not separator or product not in _DRIVERS:
            raise ValueError("should start with sqlite:///, postgresql://, mysql://, mariadb:// or mssql://")
        if product != "sqlite":
            # The password would end at the first @, and its rest be looked up and reported as the host.
            if re.match(r"[^:/]*:[^@]*@[^?]*@", rest):
                raise ValueError("has an @ in its password: write that as %40, or the password as ${NAME}")
            backend, _, usual = _DRIVERS[product].partition("+")
            return SecretStr(f"{backend}+{driver or usual}://{rest}")
        written = unquote(rest.removeprefix("/").removeprefix("file:").partition("?")[0])
        file = Path((info.context or {}).get("base", ""), Path(written).expanduser())
        if not file.is_file():
            near = did_you_mean(file.name, (each.name for each in file.parent.glob("*")))
            raise ValueError(f'no file "{written}"{near or ": write sqlite:///relative.db or sqlite:////absolute.db"}')
        return SecretStr(f"sqlite:///{file.resolve()}")


class SpreadsheetSettings(QuerySettings):
    path: ExistingPath
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["day-first", "month-first"] | None = None

    @field_validator("path")
    @classmethod
    def _readable(cls, path: Path) -> Path:
        if path.is_file() and path.suffix.lower() not in SPREADSHEET_SUFFIXES:
            raise ValueError(f'"{path.name}" is no spreadsheet: use one of {", ".join(sorted(SPREADSHEET_SUFFIXES))}')
        return path

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f'no encoding "{encoding}": write for example "utf-8" or "cp1252"') from None
