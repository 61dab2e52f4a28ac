"""Every expert and command through Teams, Web Chat and the CLI, at the usual size and at ten times that.

python -m benchmarks.wide.timing

The model and the outside services answer at once, so the time is askdesk's own. The wiki is a real MediaWiki.
"""

import asyncio
import itertools
import subprocess
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.peers.bots import ASKDESK, ENVIRONMENT, configure, running
from benchmarks.peers.stage import Stage
from benchmarks.wide import company, interfaces
from tests.fakes.api import FakeApi
from tests.fakes.model import Say
from tests.fakes.web import FakeSearch
from tests.mediawiki import mediawiki

INTERFACES = {"Teams": interfaces.teams, "Web Chat": interfaces.web_chat, "CLI": interfaces.terminal}
CHAT_COMMANDS = ["help", "remember that I work in Oslo", "stop", "new", "forget me", "yes"]
COMMANDS = [
    ["index"],
    ["ask", "What is the hotel limit when I travel?"],
    ["ask", "What did the Nordics sell in 2025?"],
    ["search", "hotel limit"],
    ["program", "check", "programs/purchase.cypher"],
    ["feedback"],
]
_REPEATS = 7
_numbers = itertools.count(2)


class InstantStage(Stage):
    def __init__(self):
        super().__init__()
        self.paced, self.next_call, self.failed = False, None, ""

    def _reply(self, request, characters):
        if request.messages[-1][0] == "tool" and request.last.startswith("Error"):
            self.failed = request.last
        if not self.next_call or not request.all_tools:  # A summary comes with no tools.
            return Say(company.ANSWER)
        say, self.next_call = self.next_call, None
        assert say.calls[0][0] in request.tools, (say, request.tools)
        return say


async def timed(work):
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def converse(ask, stage, earlier_turns):
    """Seconds by kind of expert."""
    seconds = defaultdict(list)
    for _ in range(earlier_turns):
        await ask(company.questions(next(_numbers))["documents"][0])
    for n in range(2, 2 + _REPEATS):
        for kind, (text, stage.next_call) in company.questions(n).items():
            started, answer = time.perf_counter(), await ask(text)
            seconds[kind].append(time.perf_counter() - started)
            assert not stage.next_call and not stage.failed, (kind, answer, stage.failed)
        await ask("cancel")  # The program's question.
    return seconds


async def measure(folder, times, stage, services):
    """(row, column, seconds)"""
    config = company.write(folder, times, services)
    configure(folder, stage, config=config)

    def command(*words):
        return asyncio.to_thread(
            subprocess.run, [*ASKDESK, *words], cwd=folder, env=ENVIRONMENT, check=True, capture_output=True
        )

    yield "`askdesk index`, the first time", "CLI", await timed(command("index"))
    async with running("askdesk", folder, stage, config=config) as bot:
        for name, interface in INTERFACES.items():
            async with interface(bot, folder) as ask:
                seconds = await converse(ask, stage, company.EARLIER_TURNS * times)
                for text in CHAT_COMMANDS * _REPEATS if name != "CLI" else ():
                    seconds[f"“{text}”"].append(await timed(ask(text)))
            for row, all_times in seconds.items():
                yield row, name, median(all_times)
    for words in COMMANDS:
        yield f"`askdesk {' '.join(words)}`", "CLI", min([await timed(command(*words)) for _ in range(2)])


async def main():
    cells = defaultdict(lambda: defaultdict(list))
    async with AsyncExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory()))
        stage, search, rates = [await stack.enter_async_context(each()) for each in (InstantStage, FakeSearch, FakeApi)]
        services = {"search": search.url, "rates": rates.url, "wiki": stack.enter_context(mediawiki(scratch))}
        for times in (1, 10):
            (folder := scratch / f"times-{times}").mkdir()
            async for row, column, seconds in measure(folder, times, stage, services):
                cells[row][column].append(f"{seconds * 1000:,.0f}")
    print(f"| Milliseconds: usual; ten times | {' | '.join(INTERFACES)} |\n| --- | --- | --- | --- |")
    for row, columns in cells.items():
        print(f"| {row} | {' | '.join('; '.join(columns[name]) for name in INTERFACES)} |")


if __name__ == "__main__":
    asyncio.run(main())
