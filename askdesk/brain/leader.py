"""Experts that can take a whole turn over, with a model or without one."""

from abc import abstractmethod
from collections.abc import AsyncGenerator, Sequence

from askdesk.brain.draft import Draft
from askdesk.brain.notes import Notes
from askdesk.brain.panel import AnyExpert
from askdesk.events import Status, Step, Text
from askdesk.expert import Expert, Notice, S, Turn


class Leader(Expert[S]):
    @abstractmethod
    def lead(self, turn: Turn, draft: Draft) -> AsyncGenerator[Status | Step | Notice | Text]:
        """Write the answer into the draft, going on from wherever its notes stand."""


def called_for(notes: Notes, experts: Sequence[AnyExpert], always: str) -> str:
    """Who leads a new question: the one that always does, one named alone, or one whose example this is."""
    if always:
        return always
    for expert in experts:
        examples = map(_bare, expert.settings.examples) if not notes.named else ()
        if isinstance(expert, Leader) and (notes.named == {expert.name} or _bare(notes.question) in examples):
            return expert.name
    return ""


def _bare(question: str) -> str:
    return question.casefold().strip(" .!?")
