"""What a run of cases came to: as JSON, as JUnit XML, and beside an earlier run."""

import re
from math import ceil
from pathlib import Path
from typing import Literal, Self
from xml.etree import ElementTree

from pydantic import BaseModel, Field, ValidationError, computed_field

from askdesk.errors import ConfigError

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Verdict(BaseModel):
    check: str
    passed: bool
    detail: str = ""
    turn: int | None = None
    """The message whose answer it is about, from 1. None for the whole conversation."""
    model_judged: bool = False

    def __str__(self) -> str:
        where = f"turn {self.turn}, " if self.turn else ""
        return f"{where}{self.check}{' (model-judged)' if self.model_judged else ''}: {self.detail}"


class TurnReport(BaseModel):
    message: str
    answer: str
    experts: list[str]
    sources: list[str]
    queries: list[str]
    steps: list[str]
    not_carried_out: list[str]
    elapsed_ms: int
    model_calls: int
    input_tokens: int
    output_tokens: int


class CaseReport(BaseModel):
    name: str
    verdicts: list[Verdict] = Field(default_factory=list)
    error: str = ""
    """Why it could not be run to its end."""
    turns: list[TurnReport] = Field(default_factory=list)
    simulated: bool = False
    examiner_calls: int = 0
    examiner_tokens: int = 0
    """These two are what simulating and judging took. They are not the bot's."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.error and all(each.passed for each in self.verdicts)

    @property
    def faults(self) -> list[str]:
        return [*filter(None, [self.error]), *(str(each) for each in self.verdicts if not each.passed)]

    @property
    def elapsed_ms(self) -> int:
        return sum(each.elapsed_ms for each in self.turns)

    @property
    def model_calls(self) -> int:
        return sum(each.model_calls for each in self.turns)

    @property
    def tokens(self) -> int:
        return sum(each.input_tokens + each.output_tokens for each in self.turns)


class Totals(BaseModel):
    cases: int
    passed: int
    accuracy: float
    median_ms: int
    p95_ms: int
    """These two are of single answers."""
    model_calls: int
    tokens: int


class Report(BaseModel):
    version: Literal[1] = 1
    name: str
    model: str = ""
    cases: list[CaseReport]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def totals(self) -> Totals:
        times = sorted(turn.elapsed_ms for case in self.cases for turn in case.turns) or [0]
        passed = sum(each.passed for each in self.cases)
        return Totals(
            cases=len(self.cases),
            passed=passed,
            accuracy=passed / max(1, len(self.cases)),
            median_ms=times[ceil(len(times) * 0.5) - 1],
            p95_ms=times[ceil(len(times) * 0.95) - 1],
            model_calls=sum(each.model_calls for each in self.cases),
            tokens=sum(each.tokens for each in self.cases),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except ValidationError:
            raise ConfigError(f"{path}: is not what this version of askdesk eval writes with --json") from None

    def changes_since(self, earlier: "Report") -> dict[str, list[str]]:
        """The names of the cases whose result is another, under a heading for each kind of change."""
        then, now = ({each.name: each.passed for each in it.cases} for it in (earlier, self))
        changes = {
            "Failing now": [name for name, passed in now.items() if not passed and then.get(name)],
            "Passing now": [name for name, passed in now.items() if passed and then.get(name) is False],
            "New": [name for name in now if name not in then],
            "Not run": [name for name in then if name not in now],
        }
        return {heading: names for heading, names in changes.items() if names}

    def as_junit(self) -> str:
        errors = sum(bool(each.error) for each in self.cases)
        counts = {"tests": len(self.cases), "errors": errors, "failures": len(self.cases) - self.totals.passed - errors}
        root = ElementTree.Element("testsuites")
        suite = ElementTree.SubElement(root, "testsuite", {k: str(v) for k, v in counts.items()}, name=self.name)
        suite.set("time", f"{sum(each.elapsed_ms for each in self.cases) / 1000:.3f}")
        for case in self.cases:
            facts = {"classname": self.name, "name": case.name, "time": f"{case.elapsed_ms / 1000:.3f}"}
            element = ElementTree.SubElement(suite, "testcase", facts)
            if not case.passed:
                fault = ElementTree.SubElement(element, "error" if case.error else "failure", message=case.faults[0])
                fault.text = "\n".join(case.faults)
            said = [f"> {each.message}\n{each.answer}" for each in case.turns]
            said += [str(each) for each in case.verdicts if each.model_judged]
            ElementTree.SubElement(element, "system-out").text = "\n\n".join(said)
        ElementTree.indent(root)
        return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_IN_XML.sub("", ElementTree.tostring(root, "unicode"))
