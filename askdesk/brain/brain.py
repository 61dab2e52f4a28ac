"""The brain: it takes a message in a conversation, and yields the events of the answer."""

import asyncio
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
from askdesk.brain.help import NO_ACCESS, label
from askdesk.brain.inquiry import Inquiry
from askdesk.brain.leader import Leader, called_for
from askdesk.brain.message import Message
from askdesk.brain.notes import Notes
from askdesk.brain.offer import Offer
from askdesk.brain.panel import AnyExpert, Panel, split_names
from askdesk.brain.quoting import past_greeting
from askdesk.brain.ranker import Ranker
from askdesk.brain.team import Team
from askdesk.errors import AskdeskError
from askdesk.events import Done, Event, Text
from askdesk.expert import Earlier, Notice, Turn
from askdesk.models.meter import Meter
from askdesk.settings import Settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel

log = logging.getLogger(__name__)

_SPENT = "That question is no longer waiting for your answer, so I did nothing more."
_EARLY = "You wrote that before I asked, so it confirms nothing. Please answer my question above."
_LATE = Notice("*My earlier question has expired, so I take this as a new one.*")
_GONE = "What I was asking about has been removed, or is no longer open to you, so I did nothing more."


class Brain:
    def __init__(
        self, settings: Settings, panel: Panel, model: "ChatModel | None" = None, meter: Meter | None = None
    ) -> None:
        self.settings = settings
        self.panel = panel
        self.model = model
        self.ranker = Ranker(settings)
        self._meter = meter or (model.meter if model else Meter())

    @property
    def resting(self) -> str:
        """Why no model may be called just now."""
        return self._meter.resting

    @resting.setter
    def resting(self, reason: str) -> None:
        self._meter.resting = reason

    @property
    def tokens_spent(self) -> int:
        return self._meter.tokens

    async def answer(self, message: Message, asker: Asker, conversation: OpenConversation) -> AsyncGenerator[Event]:
        """Answer a question, or go on with the asker's paused turn. The caller saves the conversation afterwards."""
        self.settings.limits.check_message(message.text)
        experts = [*message.attached, *self.panel.open_to(asker)]
        named, question = split_names(message.text, () if self.settings.bot.program else experts)
        notes = await pauses.take(message.text, asker, conversation, named=bool(named and question))
        if notes in (pauses.Meaning.SPENT, pauses.Meaning.EARLY):
            spent = _EARLY if notes is pauses.Meaning.EARLY else pauses.unreported(asker, conversation.now) or _SPENT
            yield Text(spent)
            yield Done(spent)
            return
        late = notes is pauses.Meaning.LATE
        if isinstance(notes, pauses.Meaning):
            notes = Notes(question=question, named=named, quoted=message.quoted)
            notes.leader = called_for(notes, experts, self.settings.bot.program)
        if notes.leader and not any(each.name == notes.leader and isinstance(each, Leader) for each in experts):
            refusal = _GONE if notes.rounds else NO_ACCESS
            yield Text(refusal)
            yield Done(refusal)
            return
        draft = Draft(notes)
        for text in draft.notify(_LATE) if late else ():
            yield text
        async with aclosing(self._write(message, asker, experts, draft, conversation)) as events:
            async for event in events:
                yield event

    async def _write(
        self, message: Message, asker: Asker, experts: Sequence[AnyExpert], draft: Draft, conversation: OpenConversation
    ) -> AsyncGenerator[Event]:
        notes = draft.notes
        try:
            async with aclosing(self._inquiry(message, asker, experts, draft, conversation.now).run()) as events:
                async for event in events:
                    for shown in draft.notify(event) if isinstance(event, Notice) else [event]:
                        yield shown
        finally:
            if draft.resumed:
                pauses.note_outcome(asker, notes, draft.resumed, conversation)
        done = draft.done()
        for table in done.tables:
            yield table
        if done.question:
            pauses.keep(notes, asker, conversation, hours=self.settings.limits.pause_hours)
            yield done.question
        elif draft.fit_for_history:
            answer = history.with_tables(draft.answer, () if notes.rounds else done.tables)
            history.record(conversation, asker, notes, answer, [each.passage.source for each in done.citations])
        yield done

    def _inquiry(
        self, message: Message, asker: Asker, experts: Sequence[AnyExpert], draft: Draft, conversation: Conversation
    ) -> Inquiry:
        notes = draft.notes
        summary, past = history.visible_to(asker, conversation)
        past = [each for each in past if each.id != notes.id]
        earlier = tuple(Earlier(each.question, each.answer, tuple(each.sources)) for each in past)
        turn = Turn(past_greeting(notes.question, self.settings.bot.name), asker, earlier, notes.named)
        chosen = [expert for expert in experts if not notes.named or expert.name in notes.named]
        team = Team(self.settings, self.model, chosen, self.panel.faults, self.ranker)
        inquiry = Inquiry(team, turn, message, draft, summary, past)
        if leader := next((each for each in experts if each.name == notes.leader and isinstance(each, Leader)), None):
            return replace(inquiry, leader=leader)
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
            team = chosen[0].team(asker)
            team = replace(team, experts=[*message.attached, *team.experts])
            return replace(inquiry, team=team, turn=replace(turn, named=frozenset()))
        return inquiry

    async def warm_up(self) -> None:
        """Do what the first question would otherwise wait for."""
        await asyncio.gather(*(expert.warm_up() for expert in self.panel.experts))
        if self.model:
            turn = Turn("", Asker("nobody", member=True))
            await Offer(self.panel.experts, turn, self.ranker, most=self.settings.limits.tools_offered).warm_up()

    async def summarise(self, conversation: Conversation, records: Records) -> None:
        """Fold older turns into the summary, if that is due. If it fails, it is tried again after the next turn."""
        if self.model:
            from askdesk.brain import summary

            if summary.is_due(conversation, self.model.settings.history_tokens):
                try:
                    await summary.summarise(conversation, self.model, records)
                except AskdeskError as error:
                    log.warning("No summary was made: %s", error)
