"""askdesk feedback"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askdesk.errors import Refused
from cli.options import Config, Json
from cli.plain import one_line

if TYPE_CHECKING:
    from askdesk.settings import Settings
    from askdesk.state.feedback import Remark

_COLUMNS = ("day", "verdict", "times", "question", "answer", "comment", "sources")
_HEADINGS = {"unanswered": "Questions that found no source", "dislike": "Thumbs down", "like": "Thumbs up"}


class Verdict(StrEnum):
    unanswered = "unanswered"
    dislike = "dislike"
    like = "like"


def feedback(
    only: Annotated[Verdict | None, typer.Option(help="Keep to one kind.")] = None,
    csv: Annotated[Path | None, typer.Option(help="Write them to this CSV file, which must be new.")] = None,
    cases: Annotated[Path | None, typer.Option(help="Add each thumbs-down to this file of askdesk eval.")] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """List thumbs, comments and unanswered questions."""
    import asyncio

    from experts.opening import find_settings

    if sum(map(bool, (csv, cases, as_json))) > 1:
        raise Refused("Give one of --csv, --cases and --json.")
    settings = find_settings(config)
    remarks = [each for each in asyncio.run(_read(settings)) if only in (None, each.verdict)]
    remarks.sort(key=lambda each: (each.times, each.day, each.question), reverse=True)
    if cases:
        from askdesk.evaluation.export import add_cases

        added = add_cases(cases, remarks, judged=bool(settings.model))
        print(f"Added {added:,} case{'s' * (added != 1)} to {cases}", file=sys.stderr)
    elif csv:
        _export(remarks, csv)
    elif as_json:
        for remark in remarks:
            print(remark.model_dump_json(include=set(_COLUMNS)))
    else:
        _show(remarks)


async def _read(settings: "Settings") -> "list[Remark]":
    from askdesk.state.feedback import Remark
    from askdesk.state.opening import open_records

    async with open_records(settings) as records:
        return await records.find(Remark, readable=True)


def _export(remarks: "list[Remark]", path: Path) -> None:
    from askdesk.csv_export import to_csv

    rows = [(it.day, it.verdict, it.times, it.question, it.answer, it.comment, "\n".join(it.sources)) for it in remarks]
    try:
        with path.open("xb") as file:
            file.write(to_csv(_COLUMNS, rows))
    except OSError as error:
        raise Refused(f"{path}: {error.strerror}") from None
    print(f"Wrote {len(rows):,} rows to {path}", file=sys.stderr)


def _show(remarks: "list[Remark]") -> None:
    from askdesk.markdown import unescape

    if not remarks:
        print("No feedback yet.")
    for verdict, heading in _HEADINGS.items():
        if chosen := [each for each in remarks if each.verdict == verdict]:
            print(f"{heading} ({len(chosen):,})")
            for remark in chosen:
                times = f" (asked {remark.times:,} times)" if remark.times > 1 else ""
                question = one_line(remark.question, 300) or "(the answer is no longer kept)"
                print(f"  {remark.day}  {question}{times}")
                answer = unescape(remark.answer) if verdict != "unanswered" else ""
                details = {"Answer": answer, "Sources": "; ".join(remark.sources), "Comment": remark.comment}
                for name, text in details.items():
                    if text:
                        print(f"{'':14}{name}: {one_line(text, 300)}")
            print()
