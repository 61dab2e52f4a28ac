"""A conversation with the brain, and what was said in it."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass

from askdesk.asker import Asker
from askdesk.brain.brain import Brain
from askdesk.brain.message import Message
from askdesk.errors import Refused
from askdesk.events import OUTAGE, Done, Step
from askdesk.markdown import clip, unescape
from askdesk.programs.run import FINISH
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records

_SHOWN_ROWS = 30


@dataclass(frozen=True)
class Answered:
    message: str
    done: Done
    steps: tuple[Step, ...] = ()

    @property
    def outage(self) -> str:
        """Why the model gave no answer. The bot then quotes, which says nothing of how it answers with one."""
        return next((each.detail for each in self.steps if each.action == OUTAGE), "")

    @property
    def faults(self) -> list[str]:
        """The sources that failed and the programs that stopped. A model's slip in a call is none: it can try again."""
        return [
            f"{it.expert} stopped before its end" if it.action == FINISH else f"{it.expert} failed"
            for it in self.steps
            if it.failed and (it.action in (FINISH, "brief") or f"Error: {it.expert} failed: " in it.detail)
        ]

    def as_seen(self) -> str:
        """All that the asker reads."""
        done = self.done
        lines = [unescape(done.text)]
        for table in done.tables:
            lines += [" | ".join(map(str, row)) for row in [table.columns, *table.rows[:_SHOWN_ROWS]]]
        lines += [f"[{each.number}] {each.passage.label}: {clip(each.passage.text, 1500)}" for each in done.citations]
        if done.question and done.question.choices:
            lines.append(f"Buttons: {' | '.join(done.question.choices)}")
        return "\n".join(lines)


def as_chat(transcript: Sequence[Answered]) -> str:
    return "\n\n".join(f"User: {each.message}\n\nAssistant: {each.as_seen()}" for each in transcript)


class Talk:
    def __init__(self, brain: Brain, records: Records, asker: Asker) -> None:
        self.transcript: list[Answered] = []
        self._brain = brain
        self._records = records
        self._asker = asker

    async def say(self, message: str) -> Answered:
        brain, records, steps = self._brain, self._records, []
        before = await records.load(Conversation, self._asker.id)
        await brain.summarise(before, records)
        conversation = OpenConversation(records, await records.load(Conversation, self._asker.id))
        seconds = brain.settings.limits.turn_seconds
        try:
            async with (
                asyncio.timeout(seconds),
                aclosing(brain.answer(Message(message), self._asker, conversation)) as events,
            ):
                async for event in events:
                    if isinstance(event, Step):
                        steps.append(event)
        except TimeoutError:
            raise Refused(f"there was no answer within {seconds:g} s, which is limits.turn_seconds") from None
        assert isinstance(event, Done)
        await conversation.save()
        self.transcript.append(Answered(message, event, tuple(steps)))
        return self.transcript[-1]
