"""askdesk ask"""

import json
import re
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from askdesk.errors import Refused
from cli.options import AsEmail, AsGroups, AsUser, Config, Json, Verbose, each_question, terminal_asker

if TYPE_CHECKING:
    from askdesk.asker import Asker


def ask(
    question: Annotated[list[str], typer.Argument(help='The question, or "-" to read one a line.')],
    as_json: Json = False,
    verbose: Verbose = False,
    config: Config = None,
    user: AsUser = "",
    group: AsGroups = None,
    email: AsEmail = "",
) -> None:
    """Answer a question."""
    import asyncio

    for word in question:
        if re.fullmatch(r"--?[a-z][\w=-]*", word):
            raise Refused(f"No such option: {word}")
    if not " ".join(question).strip():
        raise Refused("The question is empty.")
    asker, json_to = terminal_asker(user, group, email), sys.stdout if as_json else None
    # What an owner's function prints must not come between the objects.
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        raise typer.Exit(asyncio.run(_ask(question, config, asker, json_to, verbose)))


async def _ask(words: list[str], config: Path | None, asker: "Asker", json_to: TextIO | None, verbose: bool) -> int:
    from cli.terminal import as_object, open_terminal

    status = 0
    async with open_terminal(config, verbose=verbose) as terminal:
        async for question in each_question(words):
            terminal.start_afresh()
            try:
                done = await terminal.answer(question, asker, quietly=bool(json_to))
                if json_to:
                    print(json.dumps(as_object(done), ensure_ascii=False), file=json_to, flush=True)
                elif done.question:
                    print("To answer a question like this one, use askdesk chat.", file=sys.stderr)
            except Refused as refusal:
                status = 2
                print(refusal, file=sys.stderr)
                if json_to:  # Each line in still gets its line out.
                    print(json.dumps({"error": str(refusal)}), file=json_to, flush=True)
    return status
