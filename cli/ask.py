"""askdesk ask"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askdesk.errors import Refused
from cli.options import AsGroups, AsUser, Config, Json, each_question, terminal_asker

if TYPE_CHECKING:
    from askdesk.asker import Asker


def ask(
    question: Annotated[list[str], typer.Argument(help='The question, or "-" to read one a line.')],
    as_json: Json = False,
    config: Config = None,
    user: AsUser = "",
    group: AsGroups = None,
) -> None:
    """Answer a question."""
    import asyncio

    if not " ".join(question).strip():
        raise Refused("The question is empty.")
    raise typer.Exit(asyncio.run(_ask(question, config, terminal_asker(user, group), as_json)))


async def _ask(words: list[str], config: Path | None, asker: "Asker", as_json: bool) -> int:
    from cli.terminal import open_terminal

    status = 0
    async with open_terminal(config) as terminal:
        async for question in each_question(words):
            terminal.start_afresh()
            try:
                await terminal.answer(question, asker, as_json=as_json)
            except Refused as refusal:
                status = 2
                print(refusal, file=sys.stderr)
                if as_json:  # Each line in still gets its line out.
                    print(json.dumps({"error": str(refusal)}), flush=True)
    return status
