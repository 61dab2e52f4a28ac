"""Direct mode: each chosen expert answers the asker itself, under its name."""

from collections.abc import Sequence
from dataclasses import replace

from askdesk.asker import Asker
from askdesk.brain.delegate import Delegate
from askdesk.brain.draft import Draft
from askdesk.brain.help import label
from askdesk.brain.inquiry import Inquiry
from askdesk.brain.notes import OpenCall, Round
from askdesk.brain.panel import AnyExpert
from askdesk.brain.team import Team
from askdesk.events import Done
from askdesk.expert import Briefing, ExpertSettings, Reply, Tool, Turn


def directly(inquiry: Inquiry) -> Inquiry:
    """The same inquiry, in which the model only chooses the experts, unless the asker has."""
    spokesmen = [_Spokesman(expert, inquiry) for expert in inquiry.team.experts]
    notes = inquiry.draft.notes
    if notes.named and not notes.rounds:
        asking = {"question": notes.question}
        calls = [OpenCall(id=f"call_{n}", tool=each.name, arguments=asking) for n, each in enumerate(spokesmen)]
        notes.rounds.append(Round(calls=calls))
    return replace(inquiry, team=replace(inquiry.team, experts=spokesmen))


class _Spokesman(Delegate[ExpertSettings]):
    """A brain with one expert, and the whole conversation."""

    def __init__(self, expert: AnyExpert, inquiry: Inquiry) -> None:
        super().__init__(expert.name, expert.settings, expert.workplace)
        self.usable = expert.usable
        self._expert = expert
        self._outer = inquiry
        self._briefing = Briefing()

    @property
    def description(self) -> str:
        return self._expert.description

    def examples(self, asker: Asker) -> Sequence[str]:
        return self._expert.examples(asker)

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [
            replace(it, description=f"{it.description}\nIt answers the asker itself.") for it in super().tools(turn)
        ]

    async def brief(self, turn: Turn) -> Briefing:
        """The model learns who has found something, but not what: it is not the one to answer."""
        found = self._briefing = await self._expert.brief(turn) or Briefing()
        hint = "It has passages that may fit." if found.passages else "It can look things up." if found.text else ""
        reply = found.reply and replace(found.reply, text=f"{label(self.name)}\n\n{found.reply.text}")
        return replace(found, text=hint, passages=(), reply=reply)

    async def quote(self, turn: Turn, briefing: Briefing) -> Reply | None:
        return await self._expert.quote(turn, self._briefing)

    def team(self, asker: Asker) -> Team:
        if isinstance(self._expert, Delegate):
            return self._expert.team(asker)
        return replace(self._outer.team, experts=[self._expert])

    def _inquiry(self, turn: Turn, draft: Draft) -> Inquiry:
        draft.notes.quoted = self._outer.draft.notes.quoted
        turn = replace(turn, named=self._outer.turn.named & {self.name})
        return replace(self._outer, team=self.team(turn.asker), turn=turn, draft=draft)

    def _outcome(self, done: Done) -> Reply:
        passages = tuple(each.passage for each in done.citations)
        text = f"{label(self.name)}\n\n{done.text}"
        return Reply(text, passages, done.tables, done.suggestions, unanswered=done.unanswered)
