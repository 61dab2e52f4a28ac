"""The options that several commands share."""

import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from askdesk.asker import Asker

Config = Annotated[Path | None, typer.Option("--config", help="The config file. By default, ./askdesk.toml.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show each step, with its time and tokens.")]
AsUser = Annotated[str, typer.Option("--user", help="Act as the user with this id, to try access rules.")]
AsEmail = Annotated[str, typer.Option("--email", help="Act as the user with this mail address.")]
AsGroups = Annotated[list[str] | None, typer.Option("--group", help="Act as a member of this group. Repeatable.")]


def terminal_asker(user: str = "", groups: list[str] | None = None, email: str = "") -> "Asker":
    """Whoever can run the command can read the config, so they are a member, and may act as anyone."""
    from askdesk.asker import Asker

    within = frozenset(map(str.lower, groups or ()))
    return Asker("terminal", member=True, verified_id=user.lower(), email=email, groups=within)


async def each_question(words: list[str]) -> AsyncIterator[str]:
    """The words as one question, or for "-" each line of standard input that is not blank."""
    import asyncio

    if words != ["-"]:
        yield " ".join(words)
        return
    while line := await asyncio.to_thread(sys.stdin.readline):
        if question := line.strip().lstrip("\ufeff"):
            yield question
