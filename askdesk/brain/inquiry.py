"""The work on one question: brief, then answer with the model or without it."""

from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from askdesk.brain.briefing import Briefings
from askdesk.brain.draft import Draft
from askdesk.brain.help import NO_ACCESS, describe_experts
from askdesk.brain.history import without_code
from askdesk.brain.message import Message
from askdesk.brain.notes import Briefed
from askdesk.brain.panel import AnyExpert, examples
from askdesk.brain.quoting import answer_by_quoting, is_small_talk
from askdesk.errors import ModelFailure
from askdesk.events import Status, Step, Text
from askdesk.expert import Turn
from askdesk.markdown import escape, unescape
from askdesk.settings import Settings
from askdesk.state.conversation import Exchange

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel


@dataclass(frozen=True)
class Inquiry:
    settings: Settings
    model: "ChatModel | None"
    experts: Sequence[AnyExpert]
    faults: Mapping[str, str]
    turn: Turn
    message: Message
    draft: Draft
    summary: str = ""
    history: Sequence[Exchange] = ()

    async def run(self) -> AsyncGenerator[Status | Step | Text]:
        draft, briefings = self.draft, Briefings(self.experts)
        if introduction := self._nothing_to_work_on():
            draft.suggestions = examples(self.experts, self.turn.asker)
            for text in draft.say(introduction):
                yield text
            return
        if not draft.notes.rounds:  # A turn that goes on after a pause has been briefed.
            async with aclosing(briefings.gather(self.turn, self.settings.limits, self.faults)) as looking:
                async for event in looking:
                    yield event
            self._note(briefings)
        self._allow_links()
        async with aclosing(self._answer(briefings)) as writing:
            async for written in writing:
                draft.count(written)
                yield written
        for text in self._offer_contacts():
            yield text
        draft.unanswered = draft.unanswered or (not briefings.failed and self._met_no_source())

    def _nothing_to_work_on(self) -> str:
        if not self.experts and not self.turn.asker.member:
            return NO_ACCESS  # Nor may a stranger spend the company's tokens.
        if not self.turn.question and not self.message.images:
            return describe_experts(self.experts, self.turn.asker)
        return ""

    async def _answer(self, briefings: Briefings) -> AsyncGenerator[Status | Step | Text]:
        draft, outage = self.draft, ""
        if settled := next(((e.name, b.reply) for e, b in briefings.best_first() if b.reply), None):
            draft.links.allow(unescape(settled[1].text))  # No model has had a hand in it.
            for text in draft.reply(*settled):
                yield text
            return
        if self.model:
            try:
                async with aclosing(self._with_model(self.model)) as events:
                    async for event in events:
                        yield event
            except ModelFailure as failure:
                outage = f"{failure}{' (it may be unable to see images)' if self.message.images else ''}"
                draft.fit_for_history = not failure.would_recur
            if draft.text and not outage:
                return
        async for text in answer_by_quoting(draft, self.turn, briefings, name=self.settings.bot.name, outage=outage):
            yield text

    def _with_model(self, model: "ChatModel") -> AsyncGenerator[Status | Step | Text]:
        # These bring in LangChain, which takes seconds to import, and which a bot with no model never needs.
        from askdesk.brain.calling import Toolbox
        from askdesk.brain.loop import Loop
        from askdesk.brain.prompt import Prompt

        bot, limits, images = self.settings.bot, self.settings.limits, self.message.images
        prompt = Prompt(bot, model.settings, self.experts, self.turn.asker, self.summary, self.history, images)
        toolbox = Toolbox(self.experts, self.turn, self.draft, seconds=limits.tool_seconds, faults=self.faults)
        return Loop(model, prompt, toolbox, self.draft, most_calls=limits.model_calls).run(self.message.text)

    def _note(self, briefings: Briefings) -> None:
        notes = self.draft.notes
        for name in (expert.name for expert in self.experts):
            if name in briefings.failed:
                notes.briefings.append(Briefed(expert=name, text=f"Failed: {briefings.failed[name]}"))
            elif (briefing := briefings.found.get(name)) and (briefing.text or briefing.passages):
                notes.briefings.append(
                    Briefed(expert=name, text=briefing.text, numbers=notes.number(briefing.passages))
                )

    def _allow_links(self) -> None:
        notes, allow = self.draft.notes, self.draft.links.allow
        allow(notes.question, notes.quoted, self.message.text, *self.turn.asker.preferences)
        allow(self.settings.bot.instructions, *(f"{e.description} {e.settings.contact}" for e in self.experts))
        allow(*(each.text for each in notes.briefings))
        self.draft.links.allow_from(notes.passages)
        # Not from code in earlier answers: there, any address may stand as text.
        allow(*(f"{each.question} {without_code(each.answer)}" for each in self.history))

    def _offer_contacts(self) -> Iterator[Text]:
        draft = self.draft
        contacts = dict.fromkeys(expert.settings.contact for expert in self.experts if expert.settings.contact)
        if draft.unanswered and contacts and not any(contact in unescape(draft.text) for contact in contacts):
            yield from draft.say(f"You can also ask {' or '.join(map(escape, contacts))}.")

    def _met_no_source(self) -> bool:
        """Not every model marks what it could not answer, so an opening question that nothing matched counts too."""
        notes, question = self.draft.notes, self.turn.question
        if notes.passages or notes.rounds or self.draft.experts or self.history or self.message.images:
            return False
        return question.endswith("?") and len(question) < 300 and not is_small_talk(question, self.settings.bot.name)
