"""askdesk index"""

from pathlib import Path

import typer

from cli.options import Config, start_with


def index(config: Config = None) -> None:
    """Bring the indexes up to date."""
    import asyncio

    raise typer.Exit(asyncio.run(_index(config)))


async def _index(config: Path | None) -> int:
    from cli.progress import refresh_with_bars
    from experts.opening import open_brain

    async with open_brain(start_with(config), with_model=False) as brain:
        for name, refreshed in (await refresh_with_bars(brain.panel)).items():
            if refreshed.summary:
                print(f"{name}: {refreshed.summary}")
        return 0 if brain.panel.current else 1
