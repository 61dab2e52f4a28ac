"""Where a run stands. It is plain JSON, so a paused run is stored as it is."""

import json
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, JsonValue, PlainSerializer

from askdesk.brain.notes import Asked, OpenCall
from askdesk.errors import AskdeskError
from askdesk.events import Step, Table
from askdesk.programs.templates import Words

VERSION = 1
STEP, FINISH = "step", "finish"
"""The actions of a program's `Step` events. The detail of the last says why the run ended."""

Tables = Annotated[
    list[Table], PlainSerializer(lambda tables: [replace(each, csv=None) for each in tables], list[Table])
]


class Halt(AskdeskError):
    """The current step cannot be done. The message tells the asker why."""


class Cancelled(Exception):
    """The asker does not want to go on."""


class Value(BaseModel):
    """What a step gave, for its `var_out`."""

    data: JsonValue
    parts: dict[str, JsonValue] = Field(default_factory=dict)
    is_markdown: bool = False
    tables: Tables = Field(default_factory=list)

    def for_templates(self) -> object:
        if not isinstance(self.data, str):
            return self.data
        rows = [dict(zip(table.columns, row, strict=True)) for table in self.tables for row in table.rows]
        return Words.of(self.data, {**self.parts, "rows": rows, "tables": self.tables}, is_markdown=self.is_markdown)


class Entry(BaseModel):
    """A step that was taken."""

    number: int
    kind: Literal["call", "action", "decision", "end"]
    name: str
    """The program's, the tool, or the label that was chosen."""
    step: str = ""
    purpose: str = ""
    question: str = ""
    output: dict[str, Any] = Field(default_factory=dict)
    found: str = ""
    """An expert's results, with their passages, as the model is shown them."""

    @property
    def brief(self) -> str:
        """ "call main", "decision CLARIFY", "AskUser" or "end main"."""
        return self.name if self.kind == "action" else f"{self.kind} {self.name}"

    def __str__(self) -> str:
        lines = {
            "call": {"Call Program": self.name, "Program Purpose": self.purpose},
            "action": {"Action Purpose": self.purpose, "Action": json.dumps(self.output, ensure_ascii=False, indent=2)},
            "decision": {"Decision Purpose": self.purpose, "Decision Question": self.question, "Decision": self.name},
            "end": {"End Program": self.name},
        }[self.kind]
        return "\n".join([f"--- Step {self.number} ---", *(f"{key}: {value}" for key, value in lines.items())])


@dataclass(frozen=True, kw_only=True)
class Taken(Step):
    entry: Entry


class Frame(BaseModel):
    program: str
    step: str


class Run(BaseModel):
    version: int = VERSION
    edition: str
    objective: str
    stack: list[Frame] = Field(default_factory=list)
    taken: int = 0
    variables: dict[str, Value] = Field(default_factory=dict)
    recent: list[Entry] = Field(default_factory=list)
    """The calls and actions that the model is shown."""
    chat: list[tuple[str, str]] = Field(default_factory=list)
    """Each question to the asker, with its reply."""
    asking: Asked | None = None
    """What the current step waits to hear from the asker."""
    calls: list[OpenCall] = Field(default_factory=list)
    results: list[Value] = Field(default_factory=list)
    """These two hold the current step's calls to its expert, and what those that have ended gave."""
    tables: Tables = Field(default_factory=list)
    """Found, and to be shown with the next message that the model writes."""
    carried_out: list[str] = Field(default_factory=list)
    """The purposes of the confirmed steps that have run."""
    addresses: list[str] = Field(default_factory=list)
    """Those that came from a source, so that they may still be links after a pause."""
