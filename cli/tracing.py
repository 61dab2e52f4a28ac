"""A program's run in the terminal: its steps as they are taken, and its questions."""

import asyncio
import sys
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing

from askdesk.asker import Asker
from askdesk.brain.brain import Brain
from askdesk.brain.message import Message
from askdesk.evaluation.examiner import Examiner
from askdesk.evaluation.rehearsal import WITHHELD, rehearsing
from askdesk.evaluation.transcript import Answered
from askdesk.events import Event, Step, Text
from askdesk.programs.run import FINISH, STEP
from askdesk.settings import Settings
from askdesk.state.conversation import OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from cli.plain import harmless, read_line
from cli.progress import refresh_with_bars
from cli.terminal import Terminal
from experts.opening import open_brain

_MOST_SIMULATED = 50


class _Traced(Brain):
    """It prints each step, and holds a turn's words back until its steps have been printed."""

    ending = ""

    async def answer(self, message: Message, asker: Asker, conversation: OpenConversation) -> AsyncGenerator[Event]:
        held: list[Event] = []
        async with aclosing(super().answer(message, asker, conversation)) as events:
            async for event in events:
                if not isinstance(event, Step):
                    held.append(event)
                elif event.action == STEP:
                    _print(event.detail)
                elif event.action == WITHHELD:
                    _print(f"(Not carried out, as the user is simulated: {event.expert})")
                elif event.action == FINISH:
                    self.ending = event.detail
        if any(isinstance(each, Text) for each in held):
            print()
        for event in held:
            yield event


def trace(settings: Settings, objective: str, asker: Asker, profile: str | None) -> bool:
    """Run `[bot] program`, and say whether it reached its end. With a profile, even an empty one, nobody is asked."""
    # The loop runs a turn at a time, so that input() has the main thread.
    with asyncio.Runner() as runner:
        stack, store = AsyncExitStack(), SqliteStore()
        stack.push_async_callback(store.close)
        try:
            opened = runner.run(stack.enter_async_context(open_brain(settings)))
            runner.run(refresh_with_bars(opened.panel, briefly=True))
            brain, examiner = _Traced(opened.settings, opened.panel, opened.model), Examiner(opened.model)
            if profile is not None:
                stack.enter_context(rehearsing(brain.panel, {}))
            terminal, transcript = Terminal(brain, Records(store)), list[Answered]()
            message: str | None = objective
            while message is not None:
                transcript.append(Answered(message, runner.run(terminal.answer(message, asker))))
                if not transcript[-1].done.question:
                    break
                if profile is None:
                    message = read_line("> ")
                elif len(transcript) < _MOST_SIMULATED:
                    message = runner.run(examiner.play(transcript, profile))
                    _print(f"Simulated user: {message}\n")
                else:
                    break
        finally:
            runner.run(stack.aclose())
    ending = "left at a question" if transcript[-1].done.question else brain.ending or "not started"
    simulated = f", and {examiner.calls} for the simulated user" if profile is not None else ""
    print(f"\nEnd: {ending}. Model calls: {sum(it.done.model_calls for it in transcript)}{simulated}.", file=sys.stderr)
    return ending == "finished"


def _print(text: str) -> None:
    print(harmless(text), flush=True)
