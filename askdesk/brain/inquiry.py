"""The work on one question: brief, then answer with the model or without it."""

from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from askdesk.brain.briefing import Briefings
from askdesk.brain.calling import Toolbox
from askdesk.brain.draft import Draft
from askdesk.brain.help import NO_ACCESS, describe_experts
from askdesk.brain.leader import Leader
from askdesk.brain.message import Message
from askdesk.brain.notes import Briefed, Round
from askdesk.brain.offer import Offer
from askdesk.brain.panel import examples
from askdesk.brain.quoting import NOT_FOUND, answer_by_quoting, is_small_talk
from askdesk.brain.team import Team
from askdesk.errors import ModelFailure
from askdesk.events import OUTAGE, Status, Step, Text
from askdesk.expert import Notice, Turn
from askdesk.markdown import escape, unescape, without_code
from askdesk.state.conversation import Exchange

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel


@dataclass(frozen=True)
class Inquiry:
    team: Team
    turn: Turn
    message: Message
    draft: Draft
    summary: str = ""
    history: Sequence[Exchange] = ()
    heading: Notice | None = None
    leader: Leader[Any] | None = None

    def run(self) -> AsyncGenerator[Status | Step | Notice | Text]:
        return self.leader.lead(self.turn, self.draft) if self.leader else self._inquire()

    async def _inquire(self) -> AsyncGenerator[Status | Step | Notice | Text]:
        draft, briefings = self.draft, Briefings(self.team.experts)
        if introduction := self._nothing_to_work_on():
            draft.suggestions = examples(self.team.experts, self.turn.asker)
            for text in draft.say(introduction):
                yield text
            return
        if self.heading:
            yield self.heading
        if not draft.notes.rounds:  # A turn that goes on after a pause has been briefed.
            async with aclosing(briefings.gather(self.turn, self.team.settings.limits, self.team.faults)) as looking:
                async for event in looking:
                    yield event
            self._note(briefings)
            for notice in filter(None, (briefing.notice for _, briefing in briefings.best_first())):
                yield notice
        self._allow_links()
        async with aclosing(self._answer(briefings)) as writing:
            async for written in writing:
                draft.count(written)
                yield written
        for text in self._offer_contacts():
            yield text
        draft.unanswered = draft.unanswered or (not briefings.failed and self._met_no_source())

    def _nothing_to_work_on(self) -> str:
        if not self.team.experts and not self.turn.asker.member and not self.team.general:
            return NO_ACCESS  # Nor may a stranger spend the company's tokens.
        if not self.team.model and (self.team.general or self.draft.notes.rounds):
            return "That needs a language model, and I have none. Nothing was done."
        if not self.turn.question and not self.message.images:
            return describe_experts(self.team.experts, self.turn.asker)
        return ""

    async def _answer(self, briefings: Briefings) -> AsyncGenerator[Status | Step | Notice | Text]:
        draft, outage = self.draft, ""
        if settled := next(((e.name, b.reply) for e, b in briefings.best_first() if b.reply), None):
            if not self.turn.original:  # No model has had a hand in it.
                draft.links.allow(unescape(settled[1].text))
            for text in draft.reply(*settled):
                yield text
            return
        if self.team.model:
            try:
                async with aclosing(self._with_model(self.team.model, briefings)) as events:
                    async for event in events:
                        yield event
            except ModelFailure as failure:
                outage = f"{failure.sentence}{' (it may be unable to see images)' if self.message.images else ''}"
                draft.fit_for_history = not failure.would_recur
                yield Step("model", OUTAGE, failure.sentence, failed=True)
            if not outage:
                for text in () if draft.answer else draft.say(NOT_FOUND):  # It wrote only its mark.
                    yield text
                return
            for text in draft.withdraw():
                yield text
        async for text in answer_by_quoting(
            draft, self.turn, briefings, name=self.team.settings.bot.name, outage=outage
        ):
            yield text

    async def _with_model(
        self, model: "ChatModel", briefings: Briefings
    ) -> AsyncGenerator[Status | Step | Notice | Text]:
        # These bring in LangChain, which takes seconds to import, and which a bot with no model never needs.
        from askdesk.brain.loop import Loop
        from askdesk.brain.prompt import Prompt

        team, turn, limits = self.team, self.turn, self.team.settings.limits
        offer = Offer(team.experts, turn, team.ranker, most=limits.tools_offered, may_ask=team.settings.bot.clarify)
        if offer.crowded:
            recent: list[Round | Exchange] = [*self.draft.notes.rounds, *self.history[-1:]]
            briefed = briefings.promising(turn.question)
            await offer.choose(turn.question, used=[c.tool for each in recent for c in each.calls], briefed=briefed)
        shown, images = [expert for expert in team.experts if not offer.hides(expert)], self.message.images
        bot = team.settings.bot
        prompt = Prompt(bot, model.settings, shown, turn.asker, self.summary, self.history, images, team.general)
        toolbox = Toolbox(team, offer, turn, self.draft)
        async with aclosing(Loop(model, prompt, toolbox, self.draft, most_calls=limits.model_calls).run()) as events:
            async for event in events:
                yield event

    def _note(self, briefings: Briefings) -> None:
        notes = self.draft.notes
        for name in (expert.name for expert in self.team.experts):
            if name in briefings.failed:
                notes.briefings.append(Briefed(expert=name, text=f"Failed: {briefings.failed[name]}"))
            elif (briefing := briefings.found.get(name)) and (briefing.text or briefing.passages):
                notes.briefings.append(
                    Briefed(expert=name, text=briefing.text, numbers=notes.number(briefing.passages))
                )

    def _allow_links(self) -> None:
        notes, allow = self.draft.notes, self.draft.links.allow
        allow(self.turn.own_words, notes.quoted, notes.reply, *self.turn.asker.preferences)
        allow(
            self.team.settings.bot.instructions, *(f"{e.description} {e.settings.contact}" for e in self.team.experts)
        )
        if not self.turn.original:  # A briefing can repeat the question.
            allow(*(each.text for each in notes.briefings))
        self.draft.links.allow_from(notes.passages)
        # Not from code in earlier answers: there, any address may stand as text.
        allow(*(without_code(each.answer) for each in self.turn.earlier))

    def _offer_contacts(self) -> Iterator[Text]:
        draft = self.draft
        # If the model took the question to the web, say, it is none of the personnel office's business.
        asked = [expert for expert in self.team.experts if expert.name in draft.experts] or self.team.experts
        contacts = dict.fromkeys(expert.settings.contact for expert in asked if expert.settings.contact)
        if draft.unanswered and contacts and not any(contact in unescape(draft.text) for contact in contacts):
            yield from draft.say(f"You can also ask {' or '.join(map(escape, contacts))}.")

    def _met_no_source(self) -> bool:
        """Not every model marks what it could not answer, so an opening question that nothing matched counts too."""
        notes, question = self.draft.notes, self.turn.question
        if self.team.general or self.message.images or self.history:
            return False
        if notes.passages or notes.rounds or self.draft.experts:
            return False
        return (
            question.endswith("?") and len(question) < 300 and not is_small_talk(question, self.team.settings.bot.name)
        )
