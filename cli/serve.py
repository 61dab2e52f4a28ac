"""askdesk serve"""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cli.options import Config


def serve(
    folder: Annotated[Path | None, typer.Argument(help="Serve its documents and tables, with no config.")] = None,
    host: Annotated[
        str | None, typer.Option(help="By default 127.0.0.1, or every interface with a MicrosoftAppId.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default PORT, or 3978.")] = None,
    config: Config = None,
) -> None:
    """Serve the bot and its chat page."""
    import asyncio

    from experts.opening import find_settings

    settings = find_settings(config, folder)  # First, so that a mistake in it shows before the slow imports.

    import app
    from cli.progress import refresh_with_bars

    with suppress(KeyboardInterrupt):
        asyncio.run(app.serve(settings, host, port, refresh_with_bars if sys.stderr.isatty() else app.refresh_and_log))
