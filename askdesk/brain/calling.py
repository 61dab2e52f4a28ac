"""Running the tool calls of one round, side by side. Whatever goes wrong becomes the call's result."""

import asyncio
import json
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from askdesk.brain import clarifying
from askdesk.brain.briefing import explain_fault, occupying
from askdesk.brain.concurrency import side_by_side
from askdesk.brain.confirmation import is_confirmation
from askdesk.brain.draft import Draft
from askdesk.brain.elements import as_data, show_passages
from askdesk.brain.guard import looks_like_a_link
from askdesk.brain.notes import Asked, OpenCall
from askdesk.brain.offer import FINDER, Offer
from askdesk.brain.panel import AnyExpert
from askdesk.brain.team import Team
from askdesk.errors import ExpertError, Feedback
from askdesk.events import Status, Step, since
from askdesk.expert import Notice, Outcome, Pause, Reply, Result, Turn, Work
from askdesk.markdown import clip, unescape, without_code
from askdesk.settings import did_you_mean

_MOST_CALLS = 12
_LONGEST_RESULT = 40_000


class Toolbox:
    def __init__(self, team: Team, offer: Offer, turn: Turn, draft: Draft) -> None:
        self.offer = offer
        self.outcomes: dict[str, Result | Reply] = {}
        """What each call of the latest round gave, by its id. A call that failed or paused has none."""
        self._team = team
        self._turn = turn
        self._draft = draft

    async def call(self, calls: Sequence[OpenCall]) -> AsyncGenerator[Status | Step | Notice]:
        jobs, turn, self.outcomes = [], self._turn_so_far(), {}
        for place, call in enumerate(calls):
            if call.result:
                continue
            if place >= _MOST_CALLS:
                call.result = f"Error: at most {_MOST_CALLS} calls run at once."
            elif expert := self.offer.owners.get(call.tool):
                jobs.append((call, expert, partial(expert.call, turn, call.tool, call.arguments)))
            elif call.tool == clarifying.ASK.name and self.offer.may_ask:
                clarifying.ask(call)
            elif call.tool == FINDER.name and self.offer.crowded:
                call.result = await self.offer.find(str(call.arguments.get("need", "")))
            else:
                known = did_you_mean(call.tool, self.offer.owners) or ". Use one of those that are offered."
                call.result = f'Error: there is no tool "{call.tool}"{known}'
        async with aclosing(self._run(jobs)) as events:
            async for event in events:
                yield event

    async def resume(self, call: OpenCall, asked: Asked, reply: str) -> AsyncGenerator[Status | Step | Notice]:
        call.asked = None
        if not call.expert:
            clarifying.hear(call, reply)
            return
        if not (expert := next((each for each in self._team.experts if each.name == asked.expert), None)):
            call.result = f"Error: {asked.expert} is no longer available to this asker, so nothing was done."
            return
        going_on = partial(expert.resume, self._turn_so_far(), asked.state, reply)
        async with aclosing(self._run([(call, expert, going_on)])) as events:
            async for event in events:
                yield event
        self._draft.resumed = call.result

    def _turn_so_far(self) -> Turn:
        turn, draft = self._turn, self._draft
        return replace(turn, passages=tuple(draft.notes.passages), tables=turn.tables + draft.found_tables)

    async def _run(
        self, jobs: Sequence[tuple[OpenCall, AnyExpert, Callable[[], Work]]]
    ) -> AsyncGenerator[Status | Step | Notice]:
        outcomes: dict[str, Outcome] = {}
        async with aclosing(side_by_side([self._attempt(*job, outcomes) for job in jobs])) as events:
            async for event in events:
                yield event
        # In the order of the calls, not of their ending, so that the same turn always gives the same prompt.
        for call, expert, _ in jobs:
            if call.id in outcomes:
                self._record(call, expert.name, outcomes[call.id])

    async def _attempt(
        self, call: OpenCall, expert: AnyExpert, start: Callable[[], Work], outcomes: dict[str, Outcome]
    ) -> AsyncIterator[Status | Step | Notice]:
        started, limits, kind = time.monotonic(), self._team.settings.limits, ""
        yield Status(expert.name, f"Asking {expert.name}…")
        try:
            if expert.name in self._team.faults:
                raise ExpertError("it could not open its source")
            async with asyncio.timeout(limits.tool_seconds):
                await expert.usable.wait()
                with occupying(expert, limits):
                    async for event in start():
                        if isinstance(event, Status | Step | Notice):
                            yield event
                        else:
                            outcomes[call.id] = event
            outcomes.setdefault(call.id, Result())
        except Exception as error:
            call.result, kind = f"Error: {_explain(expert, error)}", type(error).__name__
        tool = "" if call.tool == expert.name else call.tool
        detail = f"{tool} {json.dumps(call.arguments, ensure_ascii=False)} {call.result}".strip()
        yield Step(expert.name, "call", detail, since(started), bool(kind), error=kind)

    def _record(self, call: OpenCall, expert: str, outcome: Outcome) -> None:
        draft, call.expert = self._draft, expert
        draft.experts.append(expert)
        if isinstance(outcome, Pause):
            self._hold(call, outcome)
            return
        self.outcomes[call.id] = outcome
        draft.found_tables += outcome.tables
        text = draft.notes.adopt(outcome.text, outcome.passages) if outcome.passages else outcome.text
        detail = ""
        if isinstance(outcome, Reply):
            detail = outcome.detail
            call.reply = _storable(outcome)
        passages = show_passages(draft.notes, draft.notes.number(outcome.passages))
        words = as_data(clip("\n".join(filter(None, [text, detail])), _LONGEST_RESULT))
        call.result = "\n".join(filter(None, [words, passages])) or "Nothing found."
        draft.links.allow_from(outcome.passages)
        # A tool can echo its input, and a query or a program can build any string: none makes a source of an address.
        if outcome.tables:
            draft.links.tolerate(str([table.rows for table in outcome.tables]))
        elif looks_like_a_link(str(call.arguments)) or (isinstance(outcome, Result) and outcome.computed):
            draft.links.tolerate(text)
        else:
            draft.links.allow(unescape(without_code(text)))

    def _hold(self, call: OpenCall, pause: Pause) -> None:
        notes = self._draft.notes
        if is_confirmation(pause.choices):
            if pause.question in notes.confirmations:
                call.result = "Error: the asker has been asked to confirm this very call already. Do not repeat it."
                return
            notes.confirmations.append(pause.question)
        call.asked = Asked(expert=call.expert, question=pause.question, choices=pause.choices, state=pause.state)
        if pause.said:  # It comes from a nested draft, whose guard it has passed.
            call.asked.said = _storable(pause.said)
            self._draft.links.allow(unescape(without_code(f"{pause.said.text} {pause.question}")))


def _explain(expert: AnyExpert, error: Exception) -> str:
    if isinstance(error, ValidationError):
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        return f"bad arguments. {'; '.join(problems)}"
    return str(error) if isinstance(error, Feedback) else f"{expert.name} failed: {explain_fault(expert, error)}"


def _storable(reply: Reply) -> Reply:
    return replace(reply, tables=tuple(replace(table, csv=None) for table in reply.tables))
