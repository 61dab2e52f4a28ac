"""The options that several commands share."""

import io
import logging
import sys
from collections.abc import AsyncIterator
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from askdesk.asker import Asker
    from askdesk.settings import Settings

Config = Annotated[Path | None, typer.Option("--config", help="The config, or its folder. By default, ./askdesk.toml.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show each step, with its time and tokens.")]
AsUser = Annotated[str, typer.Option("--user", help="Act as the user with this id, to try access rules.")]
AsEmail = Annotated[str, typer.Option("--email", help="Act as the user with this mail address.")]
AsGroups = Annotated[list[str] | None, typer.Option("--group", help="Act as a member of this group. Repeatable.")]


def start_with(config: Path | None) -> "Settings":
    """The settings, for a command whose own output is the point: only warnings are logged."""
    from askdesk.logs import start_logging
    from experts.opening import SAMPLE, find_settings

    settings = find_settings(config)
    start_logging(messages=settings.server.log_messages, level=logging.WARNING)
    if settings.origin == SAMPLE:
        fix = "For your own files: askdesk init --from FOLDER"
        print(f"There is no askdesk.toml here, so this is {SAMPLE}. {fix}", file=sys.stderr)
    return settings


def terminal_asker(user: str = "", groups: list[str] | None = None, email: str = "") -> "Asker":
    """Whoever can run the command can read the config, so they are a member, and may act as anyone."""
    from askdesk.asker import Asker

    within = frozenset(map(str.lower, groups or ()))
    return Asker("terminal", member=True, verified_id=user.lower(), email=email, groups=within)


async def each_question(words: list[str]) -> AsyncIterator[str]:
    """The words as one question, or for "-" each line of standard input that is not blank."""
    if words != ["-"]:
        yield " ".join(words)
        return
    while line := await _next_line():
        if question := line.strip().lstrip("\ufeff"):
            yield question


async def _next_line() -> str:
    """In a daemon thread: after Ctrl+C, the loop would wait for one of its own until a line came."""
    import asyncio

    line: Future[str] = Future()
    line.set_running_or_notify_cancel()
    # Unbuffered, as Python aborts if it shuts down while a thread holds the buffer's lock.
    stdin = io.FileIO(sys.stdin.fileno(), closefd=False)
    Thread(target=lambda: line.set_result(stdin.readline().decode(errors="replace")), daemon=True).start()
    return await asyncio.wrap_future(line)
