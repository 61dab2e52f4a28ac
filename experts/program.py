"""The `program` kind: an expert that follows a graph program."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, JsonValue, PositiveInt

from askdesk.asker import Asker
from askdesk.brain.brain import Brain
from askdesk.brain.delegate import pause_of
from askdesk.brain.draft import Draft
from askdesk.brain.history import without_citations
from askdesk.brain.leader import Leader
from askdesk.brain.notes import Asked, Notes, OpenCall, Round
from askdesk.brain.panel import AnyExpert
from askdesk.brain.team import Team
from askdesk.errors import ExpertError
from askdesk.events import Step, Text
from askdesk.expert import ExpertSettings, Progress, Refreshed, Reply, Tool, Turn, Work
from askdesk.markdown import clip, escape, without_code
from askdesk.programs.interpreter import Interpreter
from askdesk.programs.library import Library
from askdesk.programs.run import FINISH, VERSION, Run
from askdesk.programs.stage import Doing, Stage
from askdesk.programs.steps import Action
from askdesk.programs.tools import wrong_tools
from askdesk.settings.section import ExistingPath

_CHANGED = "This procedure has been changed since I asked, so I cannot go on from there. Please start it again."


class ProgramSettings(ExpertSettings):
    path: ExistingPath
    max_steps: int = Field(20, ge=1, le=1000)
    history: PositiveInt = 5


class _Arguments(BaseModel):
    objective: str = Field(min_length=1, description="What the asker wants, whole and in their language")


@dataclass(frozen=True)
class _Within(Turn):
    programs: tuple[str, ...] = ()
    """Those that have called their way here, through agents too."""


class GraphExpert(Leader[ProgramSettings]):
    settings_model = ProgramSettings
    refresh_seconds = 5
    library: Library | None = None

    @property
    def description(self) -> str:
        own = " ".join(self.library.entry.description.split()) if self.library else ""
        return self.settings.description or own or f"The procedure {self.name}"

    def join(self, brain: Brain) -> None:
        self._brain = brain

    async def refresh(self, progress: Progress) -> Refreshed:
        """If an edit has broken the program, the last sound one stays."""
        self.library, slips = await asyncio.to_thread(self._load, self.settings.path)
        if not self.usable.is_set():
            self.usable.set()
            await self._wait_for_named_tools(self.library)
        wrong = wrong_tools(self.library, self._opened(self._brain.panel.experts), Turn("", Asker("")))
        count = len(self.library.programs)
        return Refreshed(f"{count} program{'s' * (count != 1)}", [*wrong, *slips])

    async def _wait_for_named_tools(self, library: Library) -> None:
        """Experts open side by side. One that takes longer than this is checked at a later refresh."""
        tools = [step.tool for _, step in library.steps() if isinstance(step, Action)]
        named = {tool.partition(".")[0] for tool in tools if "." in tool}
        with suppress(TimeoutError):
            async with asyncio.timeout(self.workplace.settings.limits.briefing_seconds):
                for expert in (each for each in self._brain.panel.experts if each.name in named):
                    await expert.usable.wait()

    def _opened(self, experts: Sequence[AnyExpert]) -> list[AnyExpert]:
        return [each for each in experts if each.usable.is_set() and each.name not in self._brain.panel.faults]

    def _load(self, path: Path) -> tuple[Library, list[str]]:
        library = Library.load(path)
        return library, library.check(self.workplace.settings.experts.keys() - {self.name})

    def tools(self, turn: Turn) -> Sequence[Tool]:
        manual = "It asks the asker for whatever it needs and answers them itself, so call it at once."
        return [replace(self._tool, description=f"{self.description.rstrip('.')}. {manual}")]

    @cached_property
    def _tool(self) -> Tool:
        return Tool.of(self.name, "", _Arguments)

    def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        return self._as_a_tool(turn, Notes(question=_Arguments.model_validate(arguments).objective))

    def resume(self, turn: Turn, state: JsonValue, reply: str) -> Work:
        return self._as_a_tool(turn, Notes.model_validate(state).model_copy(update={"reply": reply}))

    async def _as_a_tool(self, turn: Turn, notes: Notes) -> Work:
        if self.name in getattr(turn, "programs", ()):
            raise ExpertError("it is running already, and cannot be a step of itself")
        draft = Draft(notes)
        turn = replace(turn, question=notes.question, original=turn.original or turn.question or "(no question)")
        async with aclosing(self.lead(turn, draft)) as events:
            async for event in events:
                if not isinstance(event, Text):
                    yield event
        done = draft.done()
        if done.question:
            # The caller numbers passages its own way, and a question carries none along.
            yield replace(pause_of(done, notes), question=without_citations(done.question.text))
        else:
            passages = tuple(each.passage for each in done.citations)
            yield Reply(
                done.text, passages, done.tables, detail=notes.rounds[0].calls[0].result, unanswered=done.unanswered
            )

    async def lead(self, turn: Turn, draft: Draft) -> Doing:
        await self.usable.wait()
        notes, brain, library = draft.notes, self._brain, self.library
        draft.experts.append(self.name)
        if not notes.rounds:  # The history, and the brain's pauses, know the run as one call.
            call = OpenCall(id=f"call_{len(turn.earlier)}_run", tool=self.name, arguments={"objective": turn.question})
            notes.rounds.append(Round(calls=[call]))
        call = notes.rounds[0].calls[0]
        run = self._run(library, turn, call.asked) if library else None
        call.asked, call.expert, call.result = None, self.name, "It did not run."
        team = Team(brain.settings, brain.model, brain.panel.open_to(turn.asker), brain.panel.faults, brain.ranker)
        if obstacle := self._obstacle(run, team, turn):
            for text in draft.say(obstacle):
                yield text
            yield Step(self.name, FINISH, "error", failed=True)
            return
        assert library and run
        draft.links.allow(
            turn.own_words, brain.settings.bot.instructions, *(without_code(e.answer) for e in turn.earlier)
        )
        draft.links.allow_from(notes.passages)
        within = replace(_Within(**vars(turn)), programs=(*getattr(turn, "programs", ()), self.name))
        stage = Stage(self.name, team, within, draft, run)
        interpreter = Interpreter(library, stage, max_steps=self.settings.max_steps, history=self.settings.history)
        async with aclosing(interpreter.go(notes.reply)) as events:
            async for event in events:
                draft.count(event)
                yield event
        call.result = "\n".join(f"Asked: {clip(q, 200)} Reply: {clip(a, 200)}" for q, a in run.chat) or "It ran."
        if asking := run.asking:
            call.asked = Asked(
                expert=self.name, question=asking.question, choices=asking.choices, state=run.model_dump(mode="json")
            )
            for text in draft.ask(self.name, asking):
                yield text

    def _obstacle(self, run: Run | None, team: Team, turn: Turn) -> str:
        """What the asker is told in place of a run. One that cannot end must not first carry out half of its steps."""
        if not self.library:
            return "I could not read this procedure, so I did nothing."
        if not run:
            return _CHANGED
        if not run.taken and (fault := next(wrong_tools(self.library, self._opened(team.experts), turn), "")):
            return f"This procedure has a fault, so I did nothing: {escape(fault)}"
        return ""

    def _run(self, library: Library, turn: Turn, asked: Asked | None) -> Run | None:
        """A new run, or the paused one. None if that was a run of another edition."""
        if not asked:
            return Run(edition=library.edition, objective=turn.question or self.description)
        state: Any = asked.state
        return Run.model_validate(state) if (state["version"], state["edition"]) == (VERSION, library.edition) else None
