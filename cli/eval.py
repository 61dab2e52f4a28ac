"""askdesk eval"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askdesk.errors import ConfigError
from cli.options import Config, start_with

if TYPE_CHECKING:
    from askdesk.evaluation.cases import Suite
    from askdesk.evaluation.report import CaseReport
    from askdesk.settings import Settings


def eval(
    file: Annotated[Path, typer.Argument(help="The cases, in TOML.")],
    json: Annotated[Path | None, typer.Option(help="Write the results to this JSON file.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write the results to this JUnit XML file.")] = None,
    compare: Annotated[Path | None, typer.Option(help="The JSON file of an earlier run.")] = None,
    only: Annotated[str, typer.Option(help="Run the cases whose names hold this text.")] = "",
    jobs: Annotated[int, typer.Option(min=1, max=256, help="How many cases run at once.")] = 4,
    simulate: Annotated[bool, typer.Option("--simulate", help="A model answers what the bot asks back.")] = False,
    config: Config = None,
) -> None:
    """Run cases through the brain, and check the answers. The status is 1 if any fails."""
    import asyncio

    from askdesk.evaluation.cases import read_suite
    from askdesk.evaluation.report import Report
    from cli.scoreboard import show_report

    settings = start_with(config)
    suite = read_suite(file, settings)
    chosen = tuple(case for case in suite.case if only.casefold() in case.title.casefold())
    if not chosen:
        raise ConfigError(f'{file.name}: no case has "{only}" in its name')
    earlier = Report.load(compare) if compare else None
    for path in filter(None, (json, junit)):  # Now, and not after a run that has been paid for.
        if path.exists() and path.samefile(file):
            raise ConfigError(f"{path}: holds the cases: name another file for the results")
        _write(path, "", "a")
    cases = asyncio.run(_run(settings, suite.model_copy(update={"case": chosen}), jobs, simulate))
    report = Report(name=file.stem, model=settings.model.name if settings.model else "", cases=cases)
    if json:
        _write(json, report.model_dump_json(indent=1))
    if junit:
        _write(junit, report.as_junit())
    show_report(report, earlier)
    raise typer.Exit(0 if all(each.passed for each in cases) else 1)


async def _run(settings: "Settings", suite: "Suite", jobs: int, simulate: bool) -> "list[CaseReport]":
    from contextlib import AsyncExitStack

    from askdesk.evaluation.runner import Runner
    from cli.progress import refresh_with_bars
    from experts.opening import open_brain

    def ended(case: "CaseReport") -> None:
        if sys.stderr.isatty():
            print("." if case.passed else "F", end="", file=sys.stderr, flush=True)

    async with open_brain(settings) as brain, AsyncExitStack() as stack:
        examiner = None
        if suite.model:
            from askdesk.models.providers import open_chat_model

            examiner = await stack.enter_async_context(open_chat_model(suite.model, settings, table="model"))
        await refresh_with_bars(brain.panel)
        return await Runner(brain, examiner, suite.stand_ins, simulate, jobs).run(suite.case, ended)


def _write(path: Path, text: str, mode: str = "w") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode, encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
