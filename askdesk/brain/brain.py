"""The brain: it takes a message in a conversation, and yields the events of the answer."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import TYPE_CHECKING

from askdesk.asker import Asker
from askdesk.brain import history, pauses
from askdesk.brain.delegate import Delegate
from askdesk.brain.direct import directly
from askdesk.brain.draft import Draft
from askdesk.brain.help import label
from askdesk.brain.inquiry import Inquiry
from askdesk.brain.message import Message
from askdesk.brain.notes import Notes
from askdesk.brain.panel import AnyExpert, Panel, split_names
from askdesk.brain.ranker import Ranker
from askdesk.brain.team import Team
from askdesk.errors import AskdeskError
from askdesk.events import Done, Event, Text
from askdesk.expert import Earlier, Notice, Turn
from askdesk.settings import Settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel

log = logging.getLogger(__name__)

_SPENT = "That question is no longer waiting for your answer, so I did nothing more."


class Brain:
    def __init__(self, settings: Settings, panel: Panel, model: "ChatModel | None" = None) -> None:
        self.settings = settings
        self.panel = panel
        self.model = model
        self.ranker = Ranker(settings)

    async def answer(self, message: Message, asker: Asker, conversation: OpenConversation) -> AsyncGenerator[Event]:
        """Answer a question, or go on with the asker's paused turn. The caller saves the conversation afterwards."""
        self.settings.limits.check_message(message.text)
        experts = [*message.attached, *self.panel.open_to(asker)]
        notes = await pauses.take(message.text, asker, conversation)
        if notes is pauses.Meaning.SPENT:
            yield Text(_SPENT)
            yield Done(_SPENT)
            return
        if notes is pauses.Meaning.NEW_QUESTION:
            named, question = split_names(message.text, experts)
            notes = Notes(question=question, named=named, quoted=message.quoted)
        draft = Draft(notes)
        async with aclosing(self._inquiry(message, asker, experts, draft, conversation.now).run()) as events:
            async for event in events:
                for shown in draft.notify(event) if isinstance(event, Notice) else [event]:
                    yield shown
        done = draft.done()
        for table in done.tables:
            yield table
        if done.question:
            pauses.keep(notes, asker, conversation, hours=self.settings.limits.pause_hours)
            yield done.question
        elif draft.fit_for_history:
            history.record(conversation, asker, notes, draft.answer, [each.passage.source for each in done.citations])
        yield done

    def _inquiry(
        self, message: Message, asker: Asker, experts: Sequence[AnyExpert], draft: Draft, conversation: Conversation
    ) -> Inquiry:
        notes = draft.notes
        summary, past = history.visible_to(asker, conversation)
        earlier = tuple(Earlier(each.question, each.answer, tuple(each.sources)) for each in past)
        turn = Turn(notes.question, asker, earlier, notes.named)
        chosen = [expert for expert in experts if not notes.named or expert.name in notes.named]
        team = Team(self.settings, self.model, chosen, self.panel.faults, self.ranker)
        inquiry = Inquiry(team, turn, message, draft, summary, past)
        if not notes.question:
            return inquiry
        direct, alone = self.settings.bot.mode == "direct", bool(notes.named) and len(chosen) == 1
        if direct and self.model and not alone:
            return directly(inquiry)
        if direct and alone:
            inquiry = replace(inquiry, heading=Notice(label(chosen[0].name)))
        if alone and isinstance(chosen[0], Delegate):
            # Named alone, a nested brain takes the turn over: one model call where there would be three, and streamed.
            draft.experts.append(chosen[0].name)
            return replace(inquiry, team=chosen[0].team(asker), turn=replace(turn, named=frozenset()))
        return inquiry

    async def summarise(self, conversation: Conversation, records: Records) -> None:
        """Fold older turns into the summary, if that is due. If it fails, it is tried again after the next turn."""
        if self.model:
            from askdesk.brain import summary

            if summary.is_due(conversation, self.model.settings.history_tokens):
                try:
                    await summary.summarise(conversation, self.model, records)
                except AskdeskError as error:
                    log.warning("No summary was made: %s", error)
