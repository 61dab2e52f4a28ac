"""askdesk doctor"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cli.options import Config, Json
from cli.plain import harmless

if TYPE_CHECKING:
    from cli.checks.finding import Finding


def doctor(config: Config = None, as_json: Json = False) -> None:
    """Try each part, and say how to fix what fails."""
    import asyncio

    raise typer.Exit(asyncio.run(_doctor(config, as_json)))


async def _doctor(config: Path | None, as_json: bool) -> int:
    from cli.checks import examine
    from experts.opening import find_settings

    settings, failed = find_settings(config), 0
    if not as_json:
        print(f"Checking {settings.origin}", flush=True)
    async for finding in examine(settings):
        failed += finding.state == "fail"
        print(json.dumps(asdict(finding), ensure_ascii=False) if as_json else _lines(finding), flush=True)
    if not as_json:
        print(f"{failed} part{'s' * (failed > 1)} failed." if failed else "Nothing failed.")
    return 1 if failed else 0


_MOST_NOTES = 10


def _lines(finding: "Finding") -> str:
    state = finding.state.upper() if finding.state == "fail" else finding.state
    more = len(finding.notes) - _MOST_NOTES
    below = [*finding.notes[:_MOST_NOTES], f"and {more:,} more, which --json lists" * (more > 0)]
    below.append(f"Fix: {finding.fix}" * bool(finding.fix))
    return harmless("\n      ".join([f"{state:<5} {finding.part}: {finding.text}", *filter(None, below)]))
