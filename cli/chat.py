"""askdesk chat"""

import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from askdesk.errors import Refused
from cli.options import AsEmail, AsGroups, AsUser, Config, Verbose, terminal_asker
from cli.plain import read_line

if TYPE_CHECKING:
    from askdesk.asker import Asker
    from cli.terminal import Terminal

_COMMANDS = "Commands: help, new, stop, remember that …, preferences, exit. Ctrl+C stops an answer."


def chat(
    verbose: Verbose = False, config: Config = None, user: AsUser = "", group: AsGroups = None, email: AsEmail = ""
) -> None:
    """Hold a conversation in the terminal."""
    import asyncio

    from askdesk.brain.pauses import unreported
    from askdesk.preferences import Wish
    from cli.terminal import open_terminal

    with suppress(ImportError):  # Line editing; Windows has its own.
        import readline  # noqa: F401

    asker = terminal_asker(user, group, email)
    # The loop runs a turn at a time, so that input() has the main thread, and Ctrl+C cancels just the turn.
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        terminal = runner.run(stack.enter_async_context(open_terminal(config, verbose=verbose)))
        print(f"{terminal.brain.settings.bot.name} is listening. {_COMMANDS}", file=sys.stderr)
        try:
            while (line := read_line("\n> ")) is not None and _command(terminal, line) not in ("exit", "quit"):
                try:
                    if wish := Wish.read(line):
                        reply, preferences = wish.grant(asker.preferences)
                        asker, line = replace(asker, preferences=preferences), wish.question
                        terminal.show(reply)
                    if line:
                        runner.run(_take(terminal, line, asker))
                except KeyboardInterrupt:
                    print(f"\nStopped. {unreported(asker, terminal.conversation.now)}".rstrip())
                except Refused as refusal:
                    print(refusal)
        finally:
            runner.run(stack.aclose())


def _command(terminal: "Terminal", line: str) -> str:
    """After "New or used?", "new" is no command. With a slash it always is."""
    return "" if line.lower() in map(str.lower, terminal.choices) else line.lower().removeprefix("/").rstrip(".!?")


async def _take(terminal: "Terminal", line: str, asker: "Asker") -> None:
    from askdesk.brain.help import describe_experts
    from askdesk.state.conversation import Conversation

    brain, conversation = terminal.brain, terminal.conversation
    match _command(terminal, line):
        case "help":
            terminal.show(f"{describe_experts(brain.panel.open_to(asker), asker)}\n\n{_COMMANDS}")
        case "new":
            terminal.start_afresh()
            print("Starting afresh.")
        case "stop" | "cancel":
            conversation.edit(lambda it: it.waiting.clear())
            terminal.choices = ()
            print("Stopped.")
        case "forget me":
            print("Nothing is stored: this conversation and its preferences end when you exit.")
        case _:
            await terminal.answer(line, asker)
            await brain.summarise(conversation.now, terminal.records)
            conversation.now = await terminal.records.load(Conversation, conversation.now.key)
