"""Letting the experts look at the question, side by side and within a time budget."""

import asyncio
import logging
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from askdesk.brain.concurrency import side_by_side
from askdesk.brain.panel import AnyExpert
from askdesk.brain.ranker import shared_words
from askdesk.errors import AskdeskError, ExpertError
from askdesk.events import NOTHING, Status, Step, since
from askdesk.expert import Briefing, Expert, Turn
from askdesk.logs import log_fault
from askdesk.settings import Limits

log = logging.getLogger(__name__)

_SLOW_SECONDS = 5


@contextmanager
def occupying(expert: AnyExpert, limits: Limits) -> Iterator[None]:
    """A burst that is quickly served is no overload, so the cap holds only once calls have begun to wait."""
    running, now = expert.in_flight, time.monotonic()
    if len(running) >= limits.expert_calls and now - next(iter(running.values())) >= _SLOW_SECONDS:
        raise ExpertError(f"it is busy with {len(running)} other questions, so try again shortly")
    running[key := object()] = now
    try:
        yield
    finally:
        del running[key]


def explain_fault(expert: AnyExpert, error: Exception) -> str:
    """Why an expert failed, in words that the asker and the model may see."""
    if isinstance(error, AskdeskError):
        return str(error)
    if isinstance(error, TimeoutError):
        return "it did not answer in time" if expert.usable.is_set() else "it is still reading its sources"
    log_fault(log, f"{expert.name} failed", error)
    return "it ran into an unexpected fault"


@dataclass
class Briefings:
    experts: Sequence[AnyExpert]
    found: dict[str, Briefing] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def best_first(self) -> list[tuple[AnyExpert, Briefing]]:
        pairs = [(expert, self.found[expert.name]) for expert in self.experts if expert.name in self.found]
        return sorted(pairs, key=lambda pair: -pair[1].score)

    def promising(self, question: str) -> list[str]:
        """The experts that found something. A schema comes with any question, so it counts by the words it shares."""
        fits = {
            name: (found.score, len(found.passages), shared_words(question, found.text))
            for name, found in self.found.items()
        }
        names = [expert.name for expert in self.experts if any(fits.get(expert.name, ()))]
        return sorted(names, key=fits.__getitem__, reverse=True)

    async def gather(self, turn: Turn, limits: Limits, faults: Mapping[str, str]) -> AsyncGenerator[Status | Step]:
        """It ends early if a briefing settles the question while another expert is still opening its source."""
        async with aclosing(side_by_side([self._brief(each, turn, limits, faults) for each in self.experts])) as events:
            async for event in events:
                yield event
                waiting = [each for each in self.experts if each.name not in self.found | self.failed]
                settled = any(briefing.reply for briefing in self.found.values())
                if settled and waiting and not any(each.usable.is_set() for each in waiting):
                    return

    async def _brief(
        self, expert: AnyExpert, turn: Turn, limits: Limits, faults: Mapping[str, str]
    ) -> AsyncIterator[Status | Step]:
        started, briefs = time.monotonic(), type(expert).brief is not Expert.brief
        try:
            if waited := not expert.usable.is_set():
                yield Status(expert.name, f"Getting {expert.name} ready…")
                await asyncio.wait_for(expert.usable.wait(), limits.tool_seconds)
            if expert.name in faults:
                raise ExpertError("it could not open its source")
            if briefs:
                yield Status(expert.name, f"Searching {expert.name}…")
            async with asyncio.timeout(limits.briefing_seconds):
                with occupying(expert, limits) if briefs else nullcontext():
                    briefing = self.found[expert.name] = await expert.brief(turn) or Briefing()
            if not briefs and not waited:
                return
            step = Step(expert.name, "brief", _describe(briefing))
        except Exception as error:
            self.failed[expert.name] = explain_fault(expert, error)
            step = Step(expert.name, "brief", self.failed[expert.name], failed=True, error=type(error).__name__)
        yield replace(step, elapsed_ms=since(started))


def _describe(briefing: Briefing) -> str:
    if briefing.reply:
        return "answered with no model"
    return "; ".join(passage.label for passage in briefing.passages) or briefing.text or NOTHING
