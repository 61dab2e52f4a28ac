"""An expert that is itself a brain, on the same loop."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field, JsonValue

from askdesk.asker import Asker
from askdesk.brain.confirmation import CANCELLED
from askdesk.brain.draft import Draft
from askdesk.brain.inquiry import Inquiry
from askdesk.brain.message import Message
from askdesk.brain.notes import Notes
from askdesk.brain.team import Team
from askdesk.events import Done, Text
from askdesk.expert import Expert, Outcome, Pause, Reply, Result, S, Tool, Turn, Work


class _Arguments(BaseModel):
    question: str = Field(min_length=1, description="The whole question, which must stand on its own.")


def pause_of(done: Done, notes: Notes) -> Pause:
    """A nested turn that has paused, as its caller sees it."""
    assert done.question
    before = done.text.removesuffix(done.question.text).strip()
    said = Reply(before, tuple(each.passage for each in done.citations), done.tables) if before else None
    return Pause(done.question.text, done.question.choices, notes.model_dump(mode="json"), said)


class Delegate(Expert[S]):
    @abstractmethod
    def team(self, asker: Asker) -> Team: ...

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [self._tool]

    @cached_property
    def _tool(self) -> Tool:
        return Tool.of(self.name, self.description, _Arguments)

    def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        return self._consult(turn, Notes(question=_Arguments.model_validate(arguments).question))

    def resume(self, turn: Turn, state: JsonValue, reply: str) -> Work:
        return self._consult(turn, Notes.model_validate(state).model_copy(update={"reply": reply}))

    async def _consult(self, turn: Turn, notes: Notes) -> Work:
        draft = Draft(notes)
        # An image may come with no words, and what the model made of it must not then pass for the asker's.
        original = turn.original or ((turn.question or "(no question)") if turn.question != notes.question else "")
        turn = replace(turn, question=notes.question, original=original, named=frozenset())
        async with aclosing(self._inquiry(turn, draft).run()) as events:
            async for event in events:
                if not isinstance(event, Text):
                    yield event
        done = draft.done()
        if done.question:
            yield pause_of(done, notes)
        elif done.text == CANCELLED.text:  # It ends the outer turn too, whose model might otherwise try again.
            yield CANCELLED
        else:
            yield self._outcome(done)

    def _inquiry(self, turn: Turn, draft: Draft) -> Inquiry:
        return Inquiry(self.team(turn.asker), turn, Message(turn.question), draft)

    def _outcome(self, done: Done) -> Outcome:
        return Result(done.text, tuple(each.passage for each in done.citations), done.tables)
