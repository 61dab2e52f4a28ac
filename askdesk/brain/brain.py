"""The brain: it takes a message in a conversation, and yields the events of the answer."""

import logging
import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import JsonValue

from askdesk.asker import Asker
from askdesk.brain import history
from askdesk.brain.draft import Draft
from askdesk.brain.inquiry import Inquiry
from askdesk.brain.message import Message
from askdesk.brain.notes import Notes
from askdesk.brain.panel import Panel, split_names
from askdesk.errors import AskdeskError
from askdesk.events import Done, Event, Text
from askdesk.expert import Earlier, Pause, Result, Turn, Work
from askdesk.settings import Settings
from askdesk.state.conversation import Conversation, Exchange, OpenConversation, Waiting
from askdesk.state.records import Records

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel

log = logging.getLogger(__name__)


class Brain:
    def __init__(self, settings: Settings, panel: Panel, model: "ChatModel | None" = None) -> None:
        self.settings = settings
        self.panel = panel
        self.model = model

    async def answer(self, message: Message, asker: Asker, conversation: OpenConversation) -> AsyncGenerator[Event]:
        """Answer a question, or go on with the asker's paused turn. The caller saves the conversation afterwards."""
        self.settings.limits.check_message(message.text)
        experts = [*message.attached, *self.panel.open_to(asker)]
        notes = await self._take_pause(asker, conversation)
        if notes is None:
            named, question = split_names(message.text, experts)
            notes = Notes(question=question, named=named, quoted=message.quoted)
        experts = [expert for expert in experts if not notes.named or expert.name in notes.named]
        summary, past = history.visible_to(asker, conversation.now)
        earlier = tuple(Earlier(each.question, each.answer, tuple(each.sources)) for each in past)
        turn, draft = Turn(notes.question, asker, earlier, notes.named), Draft(notes)
        inquiry = Inquiry(self.settings, self.model, experts, self.panel.faults, turn, message, draft, summary, past)
        async with aclosing(inquiry.run()) as events:
            async for event in events:
                yield event
        done = draft.done()
        for table in done.tables:
            yield table
        if done.question:
            self._pause(notes, asker, conversation)
            yield done.question
        elif draft.fit_for_history:
            self._remember(notes, done, asker, conversation)
        yield done

    async def consult(self, turn: Turn, paused: JsonValue = None, reply: str = "") -> Work:
        """The work of an expert that is itself a brain. Its `Pause` carries the state to give back as `paused`."""
        draft = Draft(Notes.model_validate(paused) if paused else Notes(question=turn.question))
        turn = replace(turn, question=draft.notes.question, named=frozenset())
        experts = self.panel.open_to(turn.asker)
        inquiry = Inquiry(self.settings, self.model, experts, self.panel.faults, turn, Message(reply), draft)
        async with aclosing(inquiry.run()) as events:
            async for event in events:
                if not isinstance(event, Text):
                    yield event
        done = draft.done()
        if done.question:
            yield Pause(done.question.text, done.question.choices, draft.notes.model_dump(mode="json"))
        else:
            yield Result(done.text, tuple(each.passage for each in done.citations), done.tables)

    async def summarise(self, conversation: Conversation, records: Records) -> None:
        """Fold older turns into the summary, if that is due. If it fails, it is tried again after the next turn."""
        if self.model:
            from askdesk.brain import summary

            if summary.is_due(conversation, self.model.settings.history_tokens):
                try:
                    await summary.summarise(conversation, self.model, records)
                except AskdeskError as error:
                    log.warning("No summary was made: %s", error)

    async def _take_pause(self, asker: Asker, conversation: OpenConversation) -> Notes | None:
        if not (waiting := conversation.now.waiting.get(asker.id)):
            return None
        # Saved before the expert goes on, so that not even a crash lets a confirmed action run twice.
        conversation.edit(lambda it: it.waiting.pop(asker.id, None))
        await conversation.save()
        return Notes.model_validate(waiting.notes) if waiting.expires > time.time() and self.model else None

    def _pause(self, notes: Notes, asker: Asker, conversation: OpenConversation) -> None:
        expires = time.time() + self.settings.limits.pause_hours * 3600
        waiting = Waiting(expires=expires, notes=notes.model_dump(mode="json"))
        conversation.edit(lambda it: it.waiting.update({asker.id: waiting}))

    def _remember(self, notes: Notes, done: Done, asker: Asker, conversation: OpenConversation) -> None:
        exchange = Exchange(
            id=secrets.token_hex(6),
            user=asker.id,
            name=asker.name,
            member=asker.member,
            question=notes.question or "(no question)",
            calls=history.for_history([call for each in notes.rounds for call in each.calls]),
            answer=history.without_citations(done.text),
            sources=list(dict.fromkeys(each.passage.source for each in done.citations)),
        )
        conversation.edit(lambda it: history.remember(it, exchange))
