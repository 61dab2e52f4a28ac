"""What the brain needs from an expert, and what an expert gives back."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, JsonValue, model_validator
from pydantic.json_schema import GenerateJsonSchema

from askdesk.asker import Access, Asker
from askdesk.errors import ExpertError
from askdesk.events import Passage, Status, Step, Table
from askdesk.settings import Settings

Progress = Callable[[str, int, int], None]
"""Told what is being worked on, how much is done, and how much there is."""


class ExpertSettings(Access):
    """The keys that every `[experts.NAME]` table takes. Each kind adds its own."""

    kind: str
    description: str = ""
    examples: tuple[str, ...] = ()
    audience: Literal["members", "public"] = "members"
    contact: str = ""

    @model_validator(mode="after")
    def _public_or_limited(self) -> Self:
        if self.audience == "public" and self.limited:
            raise ValueError('audience = "public" contradicts users and groups: remove one or the other')
        return self

    def admits(self, asker: Asker) -> bool:
        return (asker.member or self.audience == "public") and super().admits(asker)

    def groups_named(self) -> frozenset[str]:
        """Every group that these settings mention: the ones that an asker's membership is looked up for."""
        return self.groups


@dataclass(frozen=True)
class Earlier:
    """An earlier question of the conversation, with its answer."""

    question: str
    answer: str
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Turn:
    question: str
    asker: Asker
    earlier: tuple[Earlier, ...] = ()
    """Oldest first."""
    named: frozenset[str] = frozenset()
    """The experts that the message began with. Their names are not part of `question`."""
    original: str = ""
    """The asker's own message, where `question` is what a model passed on to a nested brain."""
    passages: tuple[Passage, ...] = ()
    tables: tuple[Table, ...] = ()
    """These two hold what the turn has found before a tool is called."""

    @property
    def own_words(self) -> str:
        """What people typed in this conversation. No model has had a hand in it."""
        return "\n".join([*(each.question for each in self.earlier), self.original or self.question])


@dataclass(frozen=True)
class Notice:
    """Markdown that the asker sees whatever the model then writes, such as a query that leaves the company."""

    text: str


@dataclass(frozen=True)
class Result:
    """What a tool found, for the model to go on with. A `[n]` in `text` cites the nth of `passages`."""

    text: str = ""
    passages: tuple[Passage, ...] = ()
    tables: tuple[Table, ...] = ()
    computed: bool = False
    """The model's own code made `text`, so an address in it came from no source."""


@dataclass(frozen=True)
class Reply:
    """Markdown for the asker, which ends the turn. A `[n]` in `text` cites the nth of `passages`.

    Text from a source goes through `askdesk.markdown.escape` first.
    """

    text: str
    passages: tuple[Passage, ...] = ()
    tables: tuple[Table, ...] = ()
    suggestions: tuple[str, ...] = ()
    detail: str = ""
    """For the model alone, in the history or beside another call's result: the rows behind the sentence, say."""
    unanswered: bool = False


@dataclass(frozen=True)
class Pause:
    """A question for the asker. `Expert.resume` gets `state` back with their reply, perhaps in another process."""

    question: str
    choices: tuple[str, ...] = ()
    state: JsonValue = None
    said: Reply | None = None
    """What the asker reads before the question."""


Outcome = Result | Reply | Pause
Work = AsyncIterator[Status | Step | Notice | Outcome]
"""Any number of statuses, steps and notices, then one outcome."""


@dataclass(frozen=True)
class Briefing:
    """What an expert knows about the question before the model is called."""

    text: str = ""
    passages: tuple[Passage, ...] = ()
    score: float = 0.0
    """From 0 to 1, how well this fits the question. With no model, the best fit answers."""
    reply: Reply | None = None
    """Settles the question with no model call."""
    suggestions: tuple[str, ...] = ()
    """Nearby questions that this expert can answer."""
    notice: Notice | None = None


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema."""

    @classmethod
    def of(cls, name: str, description: str, arguments: type[BaseModel]) -> Self:
        """Build it once: making the schema takes longer than the rest of a turn's own work."""
        return cls(name, description, schema_of(arguments))

    @property
    def schema(self) -> dict[str, Any]:
        """As a model is offered it."""
        described = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": described}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_of(arguments: type[BaseModel]) -> dict[str, Any]:
    """Without the titles that pydantic makes up, which repeat each name in every prompt."""
    schema = arguments.model_json_schema(schema_generator=_Untitled)
    return {key: value for key, value in schema.items() if key != "title"}


@dataclass(frozen=True)
class Workplace:
    """What an expert is given to work with."""

    settings: Settings
    cache: Path
    """A folder of its own, which may not exist yet. Whatever is kept there can be rebuilt from the source."""
    attached: bool = False
    """Its files were dropped in a chat. They never change, and a vague question ("sum this up") is about them."""


@dataclass(frozen=True)
class Refreshed:
    summary: str = ""
    """One line: "12 files, 3 new"."""
    problems: Sequence[str] = field(default_factory=tuple)
    """One line for each file that could not be read, with the reason."""


S = TypeVar("S", bound=ExpertSettings)


class Expert(ABC, Generic[S]):
    """A source of answers. Its constructor does no I/O and imports nothing heavy; `refresh` opens the source.

    A method raises `Feedback` (or pydantic's `ValidationError`) for the model's mistake, and `ExpertError` when the
    source fails.
    """

    settings_model: ClassVar[type[ExpertSettings]] = ExpertSettings
    default_description: ClassVar[str] = ""
    refresh_seconds: float | None = None
    """How often a running bot calls `refresh` again."""

    def __init__(self, name: str, settings: S, workplace: Workplace) -> None:
        self.name = name
        self.settings = settings
        self.workplace = workplace
        self.usable = asyncio.Event()
        """Set after the first `refresh`. An expert that can answer sooner, from an older index, sets it sooner."""
        self.in_flight: dict[object, float] = {}
        """When each of its running briefings and calls began, oldest first. The brain keeps it."""

    @property
    def description(self) -> str:
        return self.settings.description or self.default_description

    def examples(self, asker: Asker) -> Sequence[str]:
        """Questions to offer in the welcome, in help and after a "not found"."""
        return self.settings.examples

    async def refresh(self, progress: Progress) -> Refreshed:
        """Bring indexes and profiles up to date. Questions may be answered meanwhile."""
        return Refreshed()

    async def brief(self, turn: Turn) -> Briefing | None:
        """Look at the question before the model does. An expert that calls outside does so only when named."""
        return None

    async def quote(self, turn: Turn, briefing: Briefing) -> Reply | None:
        """Answer from the briefing when there is no model, or decline. Never guess."""
        return None

    @abstractmethod
    def tools(self, turn: Turn) -> Sequence[Tool]:
        """Keep them the same from turn to turn where possible: they are part of what the provider caches."""

    @abstractmethod
    def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        """Run one of its tools."""

    def resume(self, turn: Turn, state: JsonValue, reply: str) -> Work:
        """Go on after a `Pause`."""
        raise ExpertError(f"{self.name} has changed since it asked, and cannot go on")

    def original(self, source: str) -> Path | None:
        """The file behind a citation, for a signed link. None unless it is indexed and limited to nobody."""
        return None

    async def warm_up(self) -> None:
        """Load what would slow the first question. A server calls it after the first refresh. It never raises."""

    async def close(self) -> None:
        return None
