"""The four kinds of step, and the edges between them."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from askdesk.errors import ConfigError
from askdesk.settings import did_you_mean

START, END, NEXT = "start", "end", "NEXT"


class ProgramError(ConfigError):
    """A fault in a program. The message names its line or step."""


def _name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("should be a name, on one line")
    return text


def _variable(text: str) -> str:
    if not text.isidentifier():
        raise ValueError(f'"{text}" is no name for a variable: use letters, digits and _')
    return text


Name = Annotated[str, AfterValidator(_name)]
Variable = Annotated[str, AfterValidator(_variable)]


class _Step(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def __init__(self, /, **properties: Any) -> None:
        try:
            super().__init__(**properties)
        except ValidationError as error:
            # A mistyped key is also a missing one, and the first is the better thing to say.
            fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            key, known = str(fault["loc"][0]) if fault["loc"] else "a property", type(self).model_fields
            problem = {
                "missing": "is missing",
                "extra_forbidden": f"is unknown{did_you_mean(key, known) or ': it takes ' + ', '.join(known)}",
                "tuple_type": 'should be a list, such as ["a", "b"]',
            }.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
            raise ProgramError(f'{type(self).__name__} "{properties.get("id", "")}": {key} {problem}') from None


class Control(_Step):
    id: Literal["start", "end"]


class Action(_Step):
    id: Name
    purpose: str
    tool: Name
    prompt: str
    var_in: tuple[Variable, ...] = ()
    var_out: Variable | None = None
    choices: tuple[Name, ...] = ()
    """For AskUser: the only replies that it takes, shown as buttons."""
    disable_inference: bool = False
    """No model is asked: the rendered prompt is the tool's input."""


class Decision(_Step):
    id: Name
    purpose: str
    question: str
    var_in: tuple[Variable, ...] = ()
    disable_inference: bool = False
    """No model is asked: the rendered question is the label."""


class Program(_Step):
    id: Name
    purpose: str
    program: Name


AnyStep = Control | Action | Decision | Program


@dataclass(frozen=True)
class Edge:
    source: str
    target: str
    label: str = NEXT


def as_label(words: str) -> str:
    """ "Fetch prices" is FETCH_PRICES."""
    return re.sub(r"\s", "_", words.strip()).upper()


def template_of(step: Action | Decision) -> str:
    return step.prompt if isinstance(step, Action) else step.question
