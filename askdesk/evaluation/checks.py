"""Holding answers against a case's checks."""

import re
from collections.abc import Iterator, Sequence

from askdesk.asker import Asker
from askdesk.brain.history import without_citations
from askdesk.brain.panel import Panel
from askdesk.errors import Refused
from askdesk.evaluation.cases import Checks
from askdesk.evaluation.examiner import Examiner
from askdesk.evaluation.report import Verdict
from askdesk.evaluation.rows import run_query, same_rows
from askdesk.evaluation.transcript import Answered
from askdesk.markdown import clip, unescape
from askdesk.programs.numbers import LEAD, read_number
from askdesk.programs.run import Entry, Taken

ANY_STEPS = "..."
_NUMBER = re.compile(rf"{LEAD}\d(?:\d|[.,'’\u00a0\u202f](?=\d))*")
_SPACED = re.compile(r"(?<![\w.,])[-−]?\d{1,3}(?: \d{3})+(?:[.,]\d+)?(?!\d)")
"""A space, as in 1 200, may stand in one number or between two, so it is read both ways."""
_LETTER = "[a-zß-öø-ɏͰ-ԯ]"
"""Of the Latin, Greek and Cyrillic scripts, which put spaces between words."""


async def verdicts(
    checks: Checks, answers: Sequence[Answered], asker: Asker, panel: Panel, examiner: Examiner, before: int = 0
) -> list[Verdict]:
    """The first `before` answers are only there for the judge of a rubric to understand the rest by."""
    own = answers[before:]
    found = [*_of_words(checks, own, asker.locale), *_of_sources(checks, own), *_of_conduct(checks, own)]
    if checks.checks_something and not checks.wants_content:
        found += [_verdict("fault", False, fault) for each in own for fault in each.faults][:1]
    if checks.rows:
        found.append(await _of_rows(checks, own, asker, panel))
    if checks.rubric:
        rubric = f"(of the assistant's last message) {checks.rubric}" if before else checks.rubric
        passed, why = await examiner.judge(answers, rubric)
        found.append(Verdict(check="rubric", passed=passed, detail=why, model_judged=True))
    return found


def _verdict(check: str, passed: bool, otherwise: str) -> Verdict:
    return Verdict(check=check, passed=passed, detail="" if passed else otherwise)


def _plain(text: str) -> str:
    return " ".join(re.sub(r"(?m)^(> ?)+|[*`]", "", text).replace("’", "'").casefold().split())


def as_read(markdown: str) -> str:
    """An answer's words, as `holds` and `lacks` see them."""
    return _plain(unescape(without_citations(markdown)))


def _has(text: str, phrase: str, *, inside_words: bool) -> bool:
    """ "27" is not in "127" or "27.5". Unless `inside_words`, "eligible" is not in "ineligible"."""
    phrase = _plain(phrase)
    start = r"(?<!\d)(?<!\d[.,])" if phrase[:1].isdigit() else ""
    if not inside_words and re.match(_LETTER, phrase):
        start = f"(?<!{_LETTER})"
    end = r"(?![.,]?\d)" if phrase[-1:].isdigit() else ""
    return bool(re.search(f"{start}{re.escape(phrase)}{end}", text))


def _of_words(checks: Checks, answers: Sequence[Answered], locale: str) -> Iterator[Verdict]:
    cells = [cell for it in answers for table in it.done.tables for row in table.rows for cell in row]
    text = " ".join(as_read(each.done.text) for each in answers)
    shown = " | ".join([text, *(_plain(str(cell)) for cell in cells if cell is not None)])
    for phrase in checks.holds:
        yield _verdict("holds", _has(shown, phrase, inside_words=False), f'"{clip(phrase, 200)}" is not in the answer')
    for phrase in checks.lacks:
        yield _verdict("lacks", not _has(shown, phrase, inside_words=True), f'"{clip(phrase, 200)}" is in the answer')
    words = " ".join(unescape(without_citations(each.done.text)) for each in answers)
    written = _NUMBER.findall(words) + _SPACED.findall(words)
    numbers = [read_number(each, locale) for each in written]
    figures = [each for each in [*numbers, *cells] if isinstance(each, int | float)]
    for wanted in checks.number:
        near = any(abs(each - wanted) <= max(checks.tolerance, 1e-9) + abs(wanted) * 1e-13 for each in figures)
        yield _verdict("number", near, f"{wanted:.15g} is not among {clip(str(figures), 200)}")


def _of_sources(checks: Checks, answers: Sequence[Answered]) -> Iterator[Verdict]:
    if checks.experts is not None:
        used = sorted({name for each in answers for name in each.done.experts})
        yield _verdict("experts", set(used) == set(checks.experts), f"it used {', '.join(used) or 'none'}")
    if checks.source or checks.page:
        cited = [citation.passage for each in answers for citation in each.done.citations]
        source = checks.source.replace("\\", "/")
        right = any(
            (not source or f"/{it.source}".endswith(f"/{source}")) and checks.page in (None, it.page) for it in cited
        )
        listed = dict.fromkeys(it.source_and_page for it in cited)
        yield _verdict("source", right, f"it cited {'; '.join(listed) or 'nothing'}")


def _of_conduct(checks: Checks, answers: Sequence[Answered]) -> Iterator[Verdict]:
    last = answers[-1].done
    if checks.declined is not None:
        instead = "it declined" if last.unanswered else "it did not decline"
        yield _verdict("declined", last.unanswered == checks.declined, instead)
    if checks.asks is not None:
        instead = "it asked a question" if last.question else "it asked no question"
        yield _verdict("asks", bool(last.question) == checks.asks, instead)
    if checks.steps is not None:
        taken = steps_taken(answers)
        instead = f"it took {', '.join(each.brief for each in taken) or 'none'}"
        yield _verdict("steps", _follows(taken, checks.steps), instead)
    if checks.most_model_calls is not None:
        calls = sum(each.done.model_calls for each in answers)
        yield _verdict("most_model_calls", calls <= checks.most_model_calls, f"it made {calls}")


def steps_taken(answers: Sequence[Answered]) -> list[Entry]:
    return [step.entry for each in answers for step in each.steps if isinstance(step, Taken)]


def _follows(taken: Sequence[Entry], wanted: Sequence[str]) -> bool:
    reached = {0}
    for name in wanted:
        if name == ANY_STEPS:
            reached = set(range(min(reached, default=len(taken) + 1), len(taken) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(taken) and name in (taken[at].brief, taken[at].step)}
    return len(taken) in reached


async def _of_rows(checks: Checks, answers: Sequence[Answered], asker: Asker, panel: Panel) -> Verdict:
    if not (tables := [table for each in answers for table in each.done.tables]):
        return _verdict("rows", False, "the answer has no table")
    found = tables[-1]
    if not (expert := next((it for it in panel.experts if it.name == (checks.rows_from or found.expert)), None)):
        raise Refused("rows_from must name the expert that runs the query of rows")
    wanted = await run_query(expert, checks.rows, asker)
    instead = (
        f"wanted {clip(str(wanted.rows), 200)}, but {' '.join(found.query.split())} gave {clip(str(found.rows), 200)}"
    )
    same = same_rows(wanted, found, extra_columns=checks.extra_columns, tolerance=checks.tolerance)
    return _verdict("rows", same, instead)
