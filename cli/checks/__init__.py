"""The checks of `askdesk doctor`. Each uses its part as the bot does, and none stops another."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from askdesk.settings import Settings
from cli.checks import experts, microsoft, models, state, telemetry
from cli.checks.finding import Examiner, Finding


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    """Side by side, and given in a fixed order."""
    examiner = Examiner()
    with examiner.listening():
        async with AsyncExitStack() as stack:
            panel, mistakes = await experts.open_panel(settings, stack)
            runs = [
                *(examiner.run(*check) for check in microsoft.checks(settings, panel.groups_named())),
                *(examiner.run(*check, None) for check in models.checks(settings, panel)),
                examiner.run("store", state.store(settings)),
                examiner.run("files", state.files(settings)),
                examiner.run("telemetry", telemetry.export(settings)),
                # With no limit of ours, as a first indexing may take long.
                *(examiner.run(f"experts.{each.name}", experts.check(each), None) for each in panel.experts),
            ]
            tasks = [asyncio.create_task(each) for each in runs]
            for task in tasks:
                stack.callback(task.cancel)
            for task in tasks:
                yield await task
            for mistake in mistakes:
                yield mistake
