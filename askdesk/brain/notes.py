"""What a turn has gathered so far. It is plain JSON, so a paused turn is stored as its notes."""

import re
import secrets
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, JsonValue

from askdesk.events import Passage
from askdesk.expert import Reply
from askdesk.markdown import CODE
from askdesk.state.conversation import Call

_MARKER = re.compile(rf"{CODE}|(?<!\\)\[(\d{{1,3}})\]")


class Asked(BaseModel):
    """An expert's question, which holds up its call."""

    expert: str
    question: str
    choices: tuple[str, ...] = ()
    state: JsonValue = None
    said: Reply | None = None


class OpenCall(Call):
    expert: str = ""
    asked: Asked | None = None
    reply: Reply | None = None
    """Kept while another call of its round waits for the asker."""


class Round(BaseModel):
    """One reply of the model that called tools."""

    calls: list[OpenCall]
    message: Any = Field(None, exclude=True)
    """The reply as it came, with the reasoning that some providers want back. It does not outlast a pause."""


class Briefed(BaseModel):
    expert: str
    text: str = ""
    numbers: list[int] = Field(default_factory=list)


class Notes(BaseModel):
    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    """That of its exchange in the history."""
    question: str
    named: frozenset[str] = frozenset()
    leader: str = ""
    """The expert that has taken the turn over."""
    quoted: str = ""
    """The message that the asker replied to."""
    briefings: list[Briefed] = Field(default_factory=list)
    passages: list[Passage] = Field(default_factory=list)
    """The model knows each by its place in this list, from 1."""
    rounds: list[Round] = Field(default_factory=list)
    confirmations: list[str] = Field(default_factory=list)
    """Those that were put to the asker. None is put twice."""
    reply: str = ""
    """The asker's answer to the latest pause."""

    def number(self, passages: Sequence[Passage]) -> list[int]:
        """Add the ones that are new, and give the number of each."""
        known = {(each.expert, each.source, each.page, each.text): n for n, each in enumerate(self.passages, 1)}
        numbers = []
        for passage in passages:
            number = known.setdefault((passage.expert, passage.source, passage.page, passage.text), len(known) + 1)
            if number > len(self.passages):
                self.passages.append(passage)
            numbers.append(number)
        return numbers

    def adopt(self, text: str, passages: Sequence[Passage]) -> str:
        """An expert's text, with its citations changed from its own numbering to the turn's."""
        numbers = dict(enumerate(self.number(passages), 1))

        def renumber(found: re.Match[str]) -> str:
            if found[1]:
                return found[0]
            return f"[{numbers[int(found[2])]}]" if int(found[2]) in numbers else "\\" + found[0]

        return _MARKER.sub(renumber, text)

    def held_up(self) -> OpenCall | None:
        """The call whose question the asker answers next."""
        return next((call for each in self.rounds[-1:] for call in each.calls if call.asked), None)
