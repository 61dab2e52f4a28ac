"""A program: its steps, its edges, and the rules that they keep."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from askdesk.markdown import clip
from askdesk.programs import cypher, templates
from askdesk.programs.steps import (
    END,
    NEXT,
    START,
    Action,
    AnyStep,
    Control,
    Decision,
    Edge,
    ProgramError,
    as_label,
    template_of,
)
from askdesk.settings import did_you_mean

SUFFIX = ".cypher"
MOST_BYTES = 1_000_000


class GraphProgram:
    def __init__(self, name: str, description: str = "") -> None:
        self.name = name
        self.description = "\n".join(line.strip() for line in description.strip().splitlines())
        self.steps: dict[str, AnyStep] = {START: Control(id=START), END: Control(id=END)}
        self.exits: dict[str, dict[str, str]] = {START: {}, END: {}}
        """For each step, where each of its labels leads."""
        self._lines: dict[str, int] = {}

    def add(self, step: AnyStep) -> None:
        if step.id in self.steps:
            raise ProgramError(f'there is a step "{step.id}" already: give each its own id')
        self.steps[step.id], self.exits[step.id] = step, {}

    def connect(self, source: str, target: str, label: str = NEXT) -> None:
        label = as_label(label)
        for end in (source, target):
            if end not in self.steps:
                raise ProgramError(f'there is no step "{end}"{did_you_mean(end, self.steps)}')
        if target == START or source == END:
            raise ProgramError('nothing may enter "start" or leave "end"')
        if not label or not label.isprintable():
            raise ProgramError(f'step "{source}": a label should be a word or two')
        exits = self.exits[source]
        if isinstance(self.steps[source], Decision):
            if label in exits:
                raise ProgramError(f'step "{source}" has an exit {label} already')
        elif exits:
            raise ProgramError(f'step "{source}" has an exit already, and only a Decision may have several')
        elif label != NEXT and target != END:
            raise ProgramError(f'step "{source}" is no Decision, so its exit is labelled NEXT, not {label}')
        exits[label] = target

    @property
    def edges(self) -> list[Edge]:
        return [Edge(source, target, label) for source, exits in self.exits.items() for label, target in exits.items()]

    def build(self) -> Self:
        """Check that each step can be reached, can reach the end, and has a sound template."""
        edges = self.edges
        reached = _reach(START, ((each.source, each.target) for each in edges))
        ending = _reach(END, ((each.target, each.source) for each in edges))
        for step in self.steps:
            if step != END and not self.exits[step]:
                raise self.fault(step, 'has no exit, so no way to "end"')
        for step in self.steps:
            if step != END and step not in reached:
                raise self.fault(step, 'is unreachable: no way leads to it from "start"')
        # From the last, as the steps before a closed loop are only its victims.
        for step in reversed(self.steps):
            if step not in ending:
                raise self.fault(step, 'has no way to "end"')
        for each in self.steps.values():
            if isinstance(each, Action | Decision):
                try:
                    templates.check(template_of(each))
                except templates.TemplateFault as error:
                    raise self.fault(each.id, f"has a faulty template: {error}") from None
        return self

    def fault(self, step: str, problem: str) -> ProgramError:
        place = f"{self.name}{SUFFIX}, line {self._lines[step]}" if step in self._lines else self.name
        return ProgramError(f'{place}: step "{step}" {problem}')

    def to_cypher(self) -> str:
        return cypher.write(self.description, self.steps.values(), self.edges)

    @classmethod
    def from_cypher(cls, text: str, name: str = "main") -> Self:
        """The program in `text`, built."""
        try:
            source = cypher.read(text)
            program = cls(name, source.description)
            for line, step in source.steps:
                with _at(line):
                    if not isinstance(step, Control) or step.id in program._lines:
                        program.add(step)
                program._lines[step.id] = line
            for line, edge in source.edges:
                with _at(line):
                    program.connect(edge.source, edge.target, edge.label)
        except cypher.Misread as error:
            raise ProgramError(f"{name}{SUFFIX}, line {error.line}: {clip(str(error), 400)}") from None
        return program.build()

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """The program has the name of its file."""
        path = Path(path)
        try:
            if path.stat().st_size > MOST_BYTES:
                raise ProgramError(f"{path.name}: is larger than {MOST_BYTES:,} bytes: split it into sub-programs")
            return cls.from_cypher(path.read_text(encoding="utf-8-sig"), path.stem)
        except OSError as error:
            raise ProgramError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise ProgramError(f"{path.name}: is not UTF-8 text: save it as UTF-8") from None

    def save(self, folder: Path | str = ".") -> Path:
        path = Path(folder, f"{self.name}{SUFFIX}")
        text = self.build().to_cypher()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n", encoding="utf-8")
        return path

    def __str__(self) -> str:
        return self.to_cypher()

    def __eq__(self, other: object) -> bool:
        def parts(it: GraphProgram) -> object:
            return it.name, it.description, list(it.steps.values()), it.edges

        return isinstance(other, GraphProgram) and parts(self) == parts(other)


@contextmanager
def _at(line: int) -> Iterator[None]:
    try:
        yield
    except ProgramError as error:
        raise cypher.Misread(line, str(error)) from None


def _reach(origin: str, pairs: Iterable[tuple[str, str]]) -> set[str]:
    onward = defaultdict(list)
    for here, there in pairs:
        onward[here].append(there)
    reached, waiting = set(), [origin]
    while waiting:
        if (step := waiting.pop()) not in reached:
            reached.add(step)
            waiting += onward[step]
    return reached
