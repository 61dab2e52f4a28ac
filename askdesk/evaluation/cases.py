"""An owner's cases, and the file that holds them."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from askdesk.asker import Asker
from askdesk.errors import ConfigError
from askdesk.settings import ModelSettings, Section, Settings, did_you_mean, read_tables


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("should not be empty")
    return text


Words = Annotated[str, AfterValidator(_not_empty)]
Texts = Annotated[tuple[Words, ...], BeforeValidator(_listed)]


class Checks(Section):
    holds: Texts = ()
    lacks: Texts = ()
    number: Annotated[tuple[float, ...], BeforeValidator(_listed)] = ()
    tolerance: NonNegativeFloat = 0
    experts: Texts | None = None
    source: str = ""
    page: PositiveInt | None = None
    rows: str = ""
    rows_from: str = ""
    extra_columns: bool = False
    declined: bool | None = None
    asks: bool | None = None
    steps: Texts | None = None
    most_model_calls: NonNegativeInt | None = None
    rubric: str = ""

    @property
    def checks_something(self) -> bool:
        given = self.model_dump(include=set(Checks.model_fields), exclude_defaults=True)
        return bool(given.keys() - {"tolerance", "rows_from", "extra_columns"})

    @property
    def wants_content(self) -> bool:
        """If not, an answer that only reports a fault could meet all the checks."""
        return any([self.holds, self.number, self.source, self.page, self.rows, self.steps])


class Line(Checks):
    """One message of a scripted conversation. Its checks look at the answer to it."""

    ask: Words


class Case(Checks):
    """Its own checks look at the whole conversation."""

    name: str = ""
    ask: Texts = ()
    turn: tuple[Line, ...] = ()
    profile: str = ""
    goal: str = ""
    most_turns: int = Field(8, ge=1, le=100)
    user: str = ""
    groups: Texts = ()
    email: str = ""
    visitor: bool = False
    locale: str = "en-US"

    @model_validator(mode="after")
    def _has_something_to_say(self) -> Self:
        if not (self.ask or self.turn or self.goal):
            raise ValueError("give it a question (ask), a script ([[case.turn]]) or a simulated user (goal)")
        return self

    @property
    def script(self) -> list[Line]:
        return [*(Line(ask=each) for each in self.ask), *self.turn]

    @property
    def title(self) -> str:
        return self.name or (self.script[0].ask if self.script else self.goal)

    def asker(self, key: str) -> Asker:
        groups = frozenset(map(str.lower, self.groups))
        return Asker(key, "", not self.visitor, self.user.lower(), self.email, groups, self.locale)


class Suite(Section):
    version: Literal[1] = 1
    model: ModelSettings | None = None
    """For rubrics and simulated users, if not the bot's own."""
    stand_ins: dict[str, str] = Field(default_factory=dict)
    """What these experts give, in place of being called."""
    case: tuple[Case, ...] = ()


def read_suite(path: Path, settings: Settings) -> Suite:
    context: dict[str, Any] = {"base": path.parent, "environment": settings.environment}
    tables = read_tables(path)
    listed = tables.pop("case", [])
    suite = Suite.read(tables, where=f"{path.name}: ", **context)
    if not listed or not isinstance(listed, list):
        raise ConfigError(f"{path.name}: holds no case: start each with [[case]]")
    cases = [Case.read(each, where=f"{path.name}: case {at}: ", **context) for at, each in enumerate(listed, 1)]
    suite = suite.model_copy(update={"case": tuple(cases)})
    if problem := next(_problems(suite, settings.experts), None):
        raise ConfigError(f"{path.name}: {problem}")
    return suite


def _problems(suite: Suite, experts: Collection[str]) -> Iterator[str]:
    def unknown(names: Collection[str]) -> Iterator[str]:
        return (f'no expert "{name}"{did_you_mean(name, experts)}' for name in names if name and name not in experts)

    yield from (f"stand_ins: {problem}" for problem in unknown(suite.stand_ins))
    titles = Counter(case.title for case in suite.case)
    for at, case in enumerate(suite.case, 1):
        parts: list[Checks] = [case, *case.turn]
        if titles[case.title] > 1:
            yield f'case {at}: another is called "{case.title}" too: give each its own name'
        if not any(each.checks_something for each in parts):
            yield f"case {at}: checks nothing: add holds, number, source or another check"
        named = [name for each in parts for name in (*(each.experts or ()), each.rows_from)]
        yield from (f"case {at}: {problem}" for problem in unknown(named))
