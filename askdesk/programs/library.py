"""A program with the sub-programs that it calls, which are found beside its file."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Self

from askdesk.programs import templates
from askdesk.programs.asking import cancels
from askdesk.programs.graph import SUFFIX, GraphProgram
from askdesk.programs.steps import Action, AnyStep, Decision, Program, ProgramError, as_label, template_of
from askdesk.settings import did_you_mean

SPEAK, ASK_USER, UPDATE_OBJECTIVE = "Speak", "AskUser", "UpdateObjective"
BUILT_IN = (SPEAK, ASK_USER, UPDATE_OBJECTIVE, "Predict", "ChainOfThought")
ALWAYS_SET = frozenset({"objective", "asker"})
"""The variables that a template has without `var_in`."""


@dataclass(frozen=True)
class Library:
    entry: GraphProgram
    programs: Mapping[str, GraphProgram]
    """By the name that they are called by."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """`path` is a file, or a folder that holds main.cypher."""
        path = path / f"main{SUFFIX}" if path.is_dir() else path
        entry = GraphProgram.load(path)
        beside = {each.stem: each for each in path.parent.iterdir() if each.suffix.lower() == SUFFIX}
        programs, waiting = {entry.name: entry}, [entry]
        while waiting:
            caller = waiting.pop()
            for step in caller.steps.values():
                if isinstance(step, Program) and step.program not in programs:
                    if step.program not in beside:
                        missing = f"there is no {step.program}{SUFFIX} beside it{did_you_mean(step.program, beside)}"
                        raise caller.fault(step.id, f"calls a missing program: {missing}")
                    programs[step.program] = GraphProgram.load(beside[step.program])
                    waiting.append(programs[step.program])
        return cls(entry, programs)

    @cached_property
    def edition(self) -> str:
        """It changes with any step or edge, but not with comments and layout."""
        shape = [(name, list(it.steps.values()), it.edges) for name, it in sorted(self.programs.items())]
        return sha256(ascii(shape).encode()).hexdigest()[:16]

    def steps(self) -> Iterator[tuple[GraphProgram, AnyStep]]:
        return ((program, step) for program in self.programs.values() for step in program.steps.values())

    @property
    def needs_model(self) -> bool:
        return any(isinstance(step, Action | Decision) and not step.disable_inference for _, step in self.steps())

    def check(self, experts: Collection[str]) -> list[str]:
        """Raises what cannot run with these experts, and returns what will run but looks like a slip."""
        faults, tools = [], [*BUILT_IN, *experts]
        for program, step in self.steps():
            if not isinstance(step, Action):
                continue
            if step.tool not in tools and step.tool.partition(".")[0] not in experts:
                fix = did_you_mean(step.tool, tools) or f": add [experts.{step.tool}], or use one of {', '.join(tools)}"
                faults.append(program.fault(step.id, f'uses the unknown tool "{step.tool}"{fix}'))
            if step.choices and step.tool != ASK_USER:
                faults.append(program.fault(step.id, f"has choices, which only {ASK_USER} takes"))
            if len(set(map(as_label, step.choices))) < len(step.choices):
                faults.append(program.fault(step.id, "has the same choice twice"))
            for choice in filter(cancels, step.choices):
                fix = f'add a word or two, as in "{choice} the order"'
                faults.append(program.fault(step.id, f'has the choice "{choice}", which would end the run: {fix}'))
        if faults:
            raise ProgramError("\n".join(map(str, faults)))
        return list(map(str, self._slips()))

    def _slips(self) -> Iterator[ProgramError]:
        written = {step.var_out for _, step in self.steps() if isinstance(step, Action)} | ALWAYS_SET
        for program, step in self.steps():
            if isinstance(step, Action | Decision):
                for name in sorted(templates.check(template_of(step)) - {*step.var_in, *ALWAYS_SET}):
                    yield program.fault(step.id, f'reads "{name}", which is empty as it is not in its var_in')
                for name in sorted(set(step.var_in) - written):
                    yield program.fault(step.id, f'takes "{name}", which is empty as no step has it as var_out')
