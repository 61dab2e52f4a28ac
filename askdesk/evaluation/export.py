"""Thumbs-down as cases, so that an answer that was wrong once is checked from then on."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from askdesk.errors import ConfigError
from askdesk.evaluation.checks import as_read
from askdesk.markdown import clip
from askdesk.settings import read_tables
from askdesk.state.feedback import Remark


def add_cases(path: Path, remarks: Iterable[Remark], *, judged: bool) -> int:
    """Append one for each thumbs-down whose question the file lacks, and say how many. `judged` adds a rubric."""
    listed = read_tables(path).get("case", []) if path.exists() else []
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise ConfigError(f"{path.name}: is not a file of cases: each starts with [[case]]")
    known = {str(text) for case in listed for text in (case.get("name"), _first_message(case))}
    new = {it.question: it for it in remarks if it.verdict == "dislike" and it.question.strip() and as_read(it.answer)}
    cases = [_case(remark, judged) for question, remark in new.items() if question not in known]
    if cases:
        try:
            with path.open("a", encoding="utf-8") as file:
                file.write(("" if file.tell() else "version = 1\n") + "".join(cases))
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
    return len(cases)


def _first_message(case: Any) -> object:
    """A case with no name is called by it."""
    said = case.get("ask") or case.get("turn") or case.get("goal")
    first = said[0] if isinstance(said, list) else said
    return first.get("ask") if isinstance(first, dict) else first


def _case(remark: Remark, judged: bool) -> str:
    answer = as_read(remark.answer).removesuffix("…")
    lines = [f"# Thumbs down on {remark.day}. Say what is right, with holds, number, source or rows."]
    lines += [f"# Comment: {_quoted(remark.comment)}"] if remark.comment else []
    lines += [f"# It drew on: {_quoted(each)}" for each in remark.sources]
    lines += ["[[case]]", f"ask = {_quoted(remark.question)}", f"lacks = {_quoted(answer)}"]
    if judged:
        why = f" Their comment: “{remark.comment}”" if remark.comment else ""
        rubric = (
            f"It answers the question, and mends this answer, which a user rated as bad: “{clip(answer, 1000)}”{why}"
        )
        lines.append(f"rubric = {_quoted(rubric)}")
    return "\n" + "\n".join(lines) + "\n"


def _quoted(text: str) -> str:
    """A TOML string on one line, with nothing that could command a terminal."""
    escaped = json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
    return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in escaped)
