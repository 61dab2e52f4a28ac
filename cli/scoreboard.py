"""The results of a run of cases, for the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from askdesk.evaluation.report import CaseReport, Report
from askdesk.markdown import unescape
from cli.plain import one_line


def show_report(report: Report, earlier: Report | None = None) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    console.width = console.width if console.is_terminal else 120
    table = Table("Case", "Result", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Turns", "Time", "Calls", "Tokens"):
        table.add_column(heading, justify="right")
    for case in report.cases:
        figures = (f"{len(case.turns)}", f"{case.elapsed_ms:,} ms", f"{case.model_calls}", f"{case.tokens:,}")
        table.add_row(Text(one_line(case.name, 60)), _result(case), *figures)
    console.print(table)
    for line in [*_failures(report), *_summary(report, earlier)]:
        console.print(line, soft_wrap=True)


def _result(case: CaseReport) -> Text:
    marks = {"model-judged": any(each.model_judged for each in case.verdicts), "simulated": case.simulated}
    word = "pass" if case.passed else "ERROR" if case.error else "FAIL"
    note = ", ".join(mark for mark, applies in marks.items() if applies)
    return Text(f"{word} ({note})" if note else word, "green" if case.passed else "bold red")


def _failures(report: Report) -> Iterator[str]:
    for case in report.cases:
        if not case.passed:
            yield one_line(case.name)
            yield from (f"  {one_line(fault)}" for fault in case.faults)
            yield from (f"  last answer: {one_line(unescape(turn.answer), 300)}" for turn in case.turns[-1:])
            yield ""


def _figures(report: Report) -> dict[str, str]:
    it = report.totals
    return {
        "Accuracy": f"{it.accuracy:.1%}, {it.passed:,} of {it.cases:,}",
        "Latency": f"median {it.median_ms:,} ms, 95th percentile {it.p95_ms:,} ms",
        "Model calls": f"{it.model_calls:,}",
        "Tokens": f"{it.tokens:,}",
        "Model": one_line(report.model) or "none",
    }


def _summary(report: Report, earlier: Report | None) -> Iterator[str]:
    before = _figures(earlier) if earlier else {}
    for name, figure in _figures(report).items():
        yield f"{name + ':':13}{figure}" + (f"  (was {before[name]})" if before.get(name, figure) != figure else "")
    if calls := sum(each.examiner_calls for each in report.cases):
        tokens = sum(each.examiner_tokens for each in report.cases)
        yield f"Simulating and judging took {calls:,} more calls and {tokens:,} more tokens."
    if withheld := sum(len(turn.not_carried_out) for each in report.cases for turn in each.turns):
        yield f"Actions that were not carried out: {withheld:,}."
    if earlier:
        changes = report.changes_since(earlier)
        yield from [] if changes else ["Every case has the result that it had in the earlier run."]
        for heading, names in changes.items():
            yield f"{heading}:"
            yield from (f"  {one_line(name)}" for name in names)
