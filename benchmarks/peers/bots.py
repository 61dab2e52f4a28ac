"""Starting a bot as a process of its own, and asking it as Teams does."""

import asyncio
import itertools
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager, suppress

import aiohttp
import psutil

from benchmarks.peers.stage import Turn
from tests.fakes.entra import APP_ID, PASSWORD, TENANT
from tests.needs import ROOT, free_port

ASKDESK = [sys.executable, "-m", "cli"]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
_numbers = itertools.count()


class Bot:
    def __init__(self, stage, authority, http, url, process):
        self.stage, self.http, self.url, self.process = stage, http, url, psutil.Process(process.pid)
        self.headers = {"Authorization": f"Bearer {authority.sign(stage.url)}"} if authority else {}

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def cpu(self):
        return sum(sum(each.cpu_times()[:4]) for each in self.family())

    def megabytes(self):
        return sum(each.memory_info().rss for each in self.family()) / 1e6

    def activity(self, text, conversation):
        return {
            "type": "message",
            "id": f"{time.time_ns()}-{next(_numbers)}",
            "text": text,
            "channelId": "msteams",
            "serviceUrl": self.stage.url,
            "conversation": {"id": conversation, "conversationType": "personal", "tenantId": TENANT},
            "from": {"id": f"29:{conversation}"},
            "recipient": {"id": "28:bot"},
        }

    async def post(self, activity):
        async with self.http.post(f"{self.url}/api/messages", json=activity, headers=self.headers) as response:
            return response.status

    async def ask(self, question, conversation):
        turn = self.stage.by_question[question.text] = self.stage.by_conversation[conversation] = Turn(question)
        status = await self.post(self.activity(question.text, conversation))
        turn.acknowledged = time.perf_counter() - turn.asked
        assert status < 300, status
        await asyncio.wait_for(turn.ended.wait(), 120)
        del self.stage.by_question[question.text], self.stage.by_conversation[conversation]
        return turn


def new_conversation():
    return f"a:{time.time_ns()}-{next(_numbers)}"


def configure(folder, stage, api="chat", authority=None, more="", config=""):
    """askdesk's config is the sample's unless one is given, with a model."""
    config = config or (ROOT / "askdesk/sample/askdesk.toml").read_text(encoding="utf-8")
    config += f'\n[model]\nname = "openai:scripted"\nbase_url = "{stage.url}/v1"\napi = "{api}"\n{more}\n'
    if authority:
        config += f'[cloud]\nauthority = "{authority.url}"\nopenid_metadata = "{authority.url}/metadata"\n'
    (folder / "askdesk.toml").write_text(config, encoding="utf-8")


@asynccontextmanager
async def running(name, folder, stage, *, api="chat", authority=None, more="", config="", environment=None, **options):
    """`folder` holds the sample. The bot's `seconds_to_ready` is set."""
    port, environment = str(free_port()), ENVIRONMENT | (environment or {})
    if name == "askdesk":
        configure(folder, stage, api, authority, more, config)
        command = [*ASKDESK, "serve", "--port", port, "--host", "127.0.0.1"]
        if authority:
            environment |= {"MicrosoftAppId": APP_ID, "MicrosoftAppPassword": PASSWORD, "MicrosoftAppTenantId": TENANT}
    else:
        command = [sys.executable, "-m", "benchmarks.peers.stock", name, port, f"{stage.url}/v1", api]
        command += [authority.url] if authority else []
    started = time.perf_counter()
    with (
        (folder / f"{name}.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, **options) as process,
    ):
        try:
            async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http:
                bot = Bot(stage, authority, http, f"http://127.0.0.1:{port}", process)
                while not await _is_ready(bot):
                    assert process.poll() is None, (folder / f"{name}.log").read_text()
                    await asyncio.sleep(0.02)
                bot.seconds_to_ready = time.perf_counter() - started
                yield bot
        finally:
            process.terminate()
            await asyncio.to_thread(process.wait)


async def _is_ready(bot):
    with suppress(aiohttp.ClientError):
        async with bot.http.get(f"{bot.url}/readyz") as response:
            return response.status == 200
    return False


def prepare(folder):
    """Write the sample there, and index it."""
    for command in ("init", "index"):
        subprocess.run([*ASKDESK, command], cwd=folder, env=ENVIRONMENT, check=True, capture_output=True)
