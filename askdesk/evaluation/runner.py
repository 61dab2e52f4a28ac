"""Putting cases to the brain, side by side."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from askdesk.brain.brain import Brain
from askdesk.errors import AskdeskError, Refused
from askdesk.evaluation.cases import Case
from askdesk.evaluation.checks import steps_taken, verdicts
from askdesk.evaluation.examiner import Examiner
from askdesk.evaluation.rehearsal import WITHHELD, rehearsing
from askdesk.evaluation.report import CaseReport, TurnReport, Verdict
from askdesk.evaluation.transcript import Answered, Talk
from askdesk.logs import log_fault
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel

log = logging.getLogger(__name__)

Scorer = Callable[[Case, Sequence[Answered]], Iterable[Verdict]]


@dataclass(frozen=True)
class Runner:
    brain: Brain
    """Its experts have been refreshed."""
    examiner: "ChatModel | None" = None
    """The model for rubrics and simulated users, if not the brain's."""
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    simulate: bool = False
    """In every case, a question that the script leaves open is answered by a simulated user."""
    jobs: int = 4
    scorer: Scorer | None = None
    """More checks, in code."""

    async def run(self, cases: Sequence[Case], ended: Callable[[CaseReport], object] = id) -> list[CaseReport]:
        """Each case has a conversation of its own, in memory. `ended` is told of each as it ends."""
        store, places = SqliteStore(), asyncio.Semaphore(self.jobs)

        async def one(number: int, case: Case) -> CaseReport:
            async with places:
                report = await self._try(case, f"case {number}", Records(store))
            ended(report)
            return report

        try:
            with rehearsing(self.brain.panel, self.stand_ins):
                async with asyncio.TaskGroup() as group:
                    running = [group.create_task(one(*each)) for each in enumerate(cases)]
            return [each.result() for each in running]
        finally:
            await store.close()

    async def _try(self, case: Case, key: str, records: Records) -> CaseReport:
        asker, panel = case.asker(key), self.brain.panel
        talk, examiner = Talk(self.brain, records, asker), Examiner(self.examiner or self.brain.model)
        report = CaseReport(name=case.title)
        try:
            for before, line in enumerate(case.script):
                await _say(talk, _meant(line.ask, talk.transcript))
                found = await verdicts(line, talk.transcript, asker, panel, examiner, before)
                report.verdicts += [each.model_copy(update={"turn": before + 1}) for each in found]
            if case.profile or case.goal or self.simulate:
                await _go_on(case, talk, examiner)
            report.verdicts += await verdicts(case, talk.transcript, asker, panel, examiner)
            report.verdicts += self.scorer(case, talk.transcript) if self.scorer else ()
        except AskdeskError as error:
            report.error = str(error)
        except Exception as error:  # The other cases have been paid for.
            log_fault(log, f"{key} failed", error)
            report.error = f"an unexpected fault ({type(error).__name__}), which is in the log"
        report.turns = [_describe(each) for each in talk.transcript]
        report.simulated = len(report.turns) > len(case.script)
        report.examiner_calls, report.examiner_tokens = examiner.calls, examiner.tokens
        return report


async def _say(talk: Talk, message: str) -> None:
    if outage := (await talk.say(message)).outage:
        raise Refused(outage)


def _meant(message: str, transcript: Sequence[Answered]) -> str:
    """A script cannot know the number on a confirmation's buttons, so "Confirm" presses "Confirm #1234"."""
    question = transcript[-1].done.question if transcript else None
    return (
        next((each for each in question.choices if each.startswith(f"{message} #")), message) if question else message
    )


async def _go_on(case: Case, talk: Talk, examiner: Examiner) -> None:
    for _ in range(case.most_turns):
        if (message := await examiner.play(talk.transcript, case.profile, case.goal)) is None:
            return
        await _say(talk, message)
    if talk.transcript[-1].done.question:
        raise Refused(f"the bot was still asking after {case.most_turns} simulated messages, which is most_turns")


def _describe(answered: Answered) -> TurnReport:
    done = answered.done
    return TurnReport(
        message=answered.message,
        answer=done.text,
        experts=list(done.experts),
        sources=[each.passage.source_and_page for each in done.citations],
        queries=[table.query for table in done.tables],
        steps=[each.brief for each in steps_taken([answered])],
        not_carried_out=[f"{each.expert}: {each.detail}" for each in answered.steps if each.action == WITHHELD],
        elapsed_ms=done.elapsed_ms,
        model_calls=done.model_calls,
        input_tokens=done.input_tokens,
        output_tokens=done.output_tokens,
    )
