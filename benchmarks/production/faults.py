"""Two instances on the Cosmos DB server, under resends, kill -9, and spells of faults in all that they depend on.

NODE_SERVERS=FOLDER python -m benchmarks.production.faults [QUESTIONS [CONVERSATIONS [SEED]]]
"""

import asyncio
import itertools
import random
import re
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
from aiohttp import web

from tests.fakes.cosmos import LOST_REPLY, STALL, CosmosGateway
from tests.fakes.model import Fail, FakeModel, Say
from tests.fakes.teams import FakeTeams, Refusal
from tests.needs import free_port
from tests.offline import ASKDESK
from tests.process import serving
from tests.servers import run_cosmos_server

FAULTS = {"model": [429, 500, STALL], "connector": [429, 502, STALL], "store": [429, 503, STALL, LOST_REPLY]}
_QUESTION = re.compile(r"q(\d+)x(\d+)")


@dataclass
class Plan:
    questions: int = 2000
    conversations: int = 200
    seed: int = 1
    seconds: float = 400
    """Over which the questions are spread."""
    between_kills: float = 25
    spell_seconds: float = 4
    between_spells: float = 8


class Storm:
    def __init__(self, plan, folder, model, teams, cosmos):
        self.plan, self.folder, self.teams, self.cosmos = plan, folder, teams, cosmos
        self.random = random.Random(plan.seed)
        self.ports = [free_port(), free_port()]
        self.processes = {}
        self.spell = {}
        self.acknowledged = set()
        self.counts = Counter()
        model.always, cosmos.fault = self._model, lambda *_: self._fault("store")
        (folder / "askdesk.toml").write_text(f'[model]\nname = "openai:scripted"\nbase_url = "{model.url}/v1"\n')

    def _fault(self, part):
        if fault := self.spell.get(part):
            self.counts[f"faults from the {part}"] += 1
        return fault

    def _model(self, request):
        fault, asked = self._fault("model"), _QUESTION.findall(request.last)[-1]
        words = ["The answer ", "to q{}x{} ".format(*asked), 0.3, "is ", 0.3, "this."]
        if fault in (429, 500):
            return Fail(fault, headers={"retry-after-ms": "200"})
        return Say([8, *words] if fault else words)

    @web.middleware
    async def connector(self, request, handler):
        if (fault := self._fault("connector")) == STALL:
            await asyncio.sleep(8)
        elif fault:
            return Refusal(fault, headers={"Retry-After": "1"}).response()
        return await handler(request)

    async def keep_running(self, port):
        """As a host does."""
        while True:
            with suppress(TypeError, aiohttp.ClientError):  # It could not start, as the store was down.
                command = *ASKDESK, "serve", "--port", str(port)
                async with serving(*command, folder=self.folder, **self.cosmos.environment) as (process, _):
                    self.processes[port] = process
                    await process.wait()
            self.processes.pop(port, None)

    async def kill_now_and_then(self):
        for port in itertools.cycle(self.ports):
            await asyncio.sleep(self.plan.between_kills * self.random.uniform(0.7, 1.3))
            if process := self.processes.pop(port, None):
                process.kill()
                self.counts["kills"] += 1

    async def cast_spells(self):
        spells = [(part, fault) for part, faults in FAULTS.items() for fault in faults]
        try:
            for part, fault in itertools.cycle(self.random.sample(spells, len(spells))):
                await asyncio.sleep(self.plan.between_spells * self.random.uniform(0.5, 1.5))
                self.spell = {part: fault}
                await asyncio.sleep(self.plan.spell_seconds)
                self.spell = {}
        finally:
            self.spell = {}

    async def converse(self, http, chat):
        """A question follows once the last is acknowledged, which is often before it is answered."""
        each = self.plan.questions // self.plan.conversations
        started, bursts = time.monotonic(), [self.random.uniform(0, self.plan.seconds) for _ in range(each // 2 + 1)]
        for number, due in enumerate(sorted(self.random.choices(bursts, k=each))):
            await asyncio.sleep(started + due - time.monotonic())
            activity = {
                "type": "message",
                "id": f"q{chat}x{number}",
                "text": f"Tell me about q{chat}x{number}",
                "channelId": "msteams",
                "serviceUrl": self.teams.service_url,
                "conversation": {"id": f"a:{chat}", "conversationType": "personal"},
                "from": {"id": f"29:{chat}"},
            }
            await self._deliver(http, activity)
            self.acknowledged.add(activity["id"])
            if self.random.random() < 0.2:
                self.counts["resends of an acknowledged question"] += 1
                await self._deliver(http, activity)

    async def _deliver(self, http, activity):
        while True:
            with suppress(aiohttp.ClientError, TimeoutError):
                url = f"http://127.0.0.1:{self.random.choice(self.ports)}/api/messages"
                async with http.post(url, json=activity) as response:
                    assert response.status in (200, 503), await response.text()
                    if response.status == 200:
                        return
            self.counts["posts that were not acknowledged"] += 1
            await asyncio.sleep(0.5)

    def answers(self):
        """A stream that its instance had to abandon ends with an ellipsis, and is no answer."""
        return [each for each in self.teams.messages if not each["text"].endswith("…")]

    def verdict(self):
        numbers, answered, kinds = defaultdict(list), Counter(), Counter()
        astray = 0
        for answer in self.answers():
            chat, number = _QUESTION.fullmatch(answer["replyToId"]).groups()
            named = _QUESTION.search(answer["text"])
            astray += answer["conversation"]["id"] != f"a:{chat}" or bool(named and named[0] != answer["replyToId"])
            if answer["text"].startswith(("Sorry", "I am sorry")):
                kinds["apologies"] += 1
                continue
            kinds["answers from the model" if named else "answers without the model, which was failing"] += 1
            numbers[chat].append(int(number))
            answered[answer["replyToId"]] += 1
        return {
            "acknowledged": len(self.acknowledged),
            "unanswered": len(self.acknowledged - answered.keys()),
            "out of order": sum(a > b for chat in numbers.values() for a, b in itertools.pairwise(chat)),
            "in the wrong conversation": astray,
            "doubles": answered.total() - len(answered),
            **kinds,
            **self.counts,
        }


async def run(plan, cosmos_server):
    with TemporaryDirectory() as folder:
        model, teams, cosmos = FakeModel(), FakeTeams(), CosmosGateway(cosmos_server)
        teams.app.middlewares.append(web.middleware(lambda request, handler: storm.connector(request, handler)))
        async with model, teams, cosmos, aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=15)) as http:
            storm = Storm(plan, Path(folder), model, teams, cosmos)
            hosts = [asyncio.create_task(storm.keep_running(port)) for port in storm.ports]
            try:
                await _blow(storm, http)
            finally:
                for host in hosts:
                    host.cancel()
                await asyncio.gather(*hosts, return_exceptions=True)
            # A killed instance leaves its stream open, so Teams refuses the next one, and the answer goes as a message.
            teams.violations[:] = [each for each in teams.violations if each != "one open stream a conversation"]
            return storm.verdict()


async def _blow(storm, http):
    async with asyncio.timeout(300):
        while len(storm.processes) < 2:
            await asyncio.sleep(0.1)
    faults = [asyncio.create_task(each) for each in (storm.kill_now_and_then(), storm.cast_spells())]
    await asyncio.gather(*(storm.converse(http, chat) for chat in range(storm.plan.conversations)))
    for fault in faults:
        fault.cancel()
    with suppress(TimeoutError):
        async with asyncio.timeout(120):
            while storm.acknowledged - {each["replyToId"] for each in storm.answers()}:
                await asyncio.sleep(0.5)


if __name__ == "__main__":
    with run_cosmos_server() as server:
        for name, figure in asyncio.run(run(Plan(*map(int, sys.argv[1:])), server)).items():
            print(f"{figure:>7,}  {name}")
