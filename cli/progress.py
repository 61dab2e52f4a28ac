"""Refreshing the experts, with progress bars on standard error."""

import asyncio
import sys
from collections.abc import Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from askdesk.brain.panel import AnyExpert, Panel
from askdesk.expert import Refreshed
from cli.plain import harmless

_FEW = 3


async def refresh_with_bars(
    panel: Panel, experts: Sequence[AnyExpert] | None = None, *, briefly: bool = False
) -> dict[str, Refreshed]:
    """Each problem is printed, with its expert's name. `briefly` keeps them from burying an answer."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bars = Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal)
    tasks: dict[str, TaskID] = {}

    async def refresh(expert: AnyExpert) -> tuple[str, Refreshed]:
        def report(what: str, done: int, total: int) -> None:
            if expert.name not in tasks:
                tasks[expert.name] = bars.add_task("")
            bars.update(tasks[expert.name], description=f"{expert.name}: {what}", completed=done, total=total or None)

        return expert.name, await panel.refresh(expert, report)

    with bars:
        results = dict(await asyncio.gather(*map(refresh, panel.experts if experts is None else experts)))
    for name, refreshed in results.items():
        problems = list(refreshed.problems)
        if briefly and len(problems) > _FEW + 1:
            problems[_FEW:] = [f"and {len(problems) - _FEW:,} more, which askdesk index lists"]
        for problem in problems:
            print(f"{name}: {harmless(problem)}", file=sys.stderr)
    return results
