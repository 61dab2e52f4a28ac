"""Each limit of the chat, at its default, passed against a bot whose memory is capped. Linux only.

python -m benchmarks.production.limits [PROBE...]
"""

import asyncio
import io
import resource
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from askdesk.settings import Limits
from benchmarks.peers.bots import new_conversation, prepare, running
from tests.channels.webchat.client import Client
from tests.fakes.model import FakeModel, Say, call
from tests.fakes.teams import FakeTeams

MOST_BYTES, MOST_SECONDS = 2_000_000_000, 360
LIMITS = Limits()
_STUCK = '''
import asyncio

async def stuck() -> str:
    """Never answers."""
    await asyncio.Event().wait()
'''
_WITH_STUCK = '[experts.stuck]\nkind = "function"\ntarget = "stuck.py:stuck"\ntimeout = 3600'


class Trial:
    def __init__(self, bot, model, teams):
        self.bot, self.model, self.teams = bot, model, teams
        self.http, self.url = bot.http, bot.url

    async def send(self, text, conversation=None, **fields):
        activity = self.bot.activity(text, conversation or new_conversation())
        return await self.bot.post(activity | {"serviceUrl": self.teams.service_url} | fields)

    async def told(self, words):
        while not any(words in text for text in self.teams.texts):
            await asyncio.sleep(0.02)

    async def drop(self, conversation, *files):
        self.teams.files |= {f"/{name}": content for name, content in files}
        attachments = [{"name": name, "contentUrl": f"{self.teams.url}/{name}"} for name, _ in files]
        await self.send("", conversation, attachments=attachments)


async def request_of_100_megabytes(trial):
    assert await trial.send("x" * 100_000_000) == 413


async def message_characters(trial):
    await trial.send("x " * 450_000)
    await trial.told("the limit is 20,000")


async def upload_megabytes(trial):
    await trial.drop(None, ("big.txt", b"x" * 10 * LIMITS.upload_bytes))
    await trial.told("limit of 25 MB")


async def uploads(trial):
    await trial.drop(None, *((f"{number}.txt", b"Some words.") for number in range(10 * LIMITS.uploads)))
    await trial.told("up to 10 files")


async def image_megapixels(trial):
    Image.new("1", (25_000, 24_000)).save(png := io.BytesIO(), "PNG")
    await trial.drop(None, ("big.png", png.getvalue()))
    await trial.told("megapixels")


async def messages_per_minute(trial):
    for _ in range(10 * LIMITS.messages_per_minute):
        await trial.send("help", **{"from": {"id": "29:flood"}})
    await trial.told("120 messages a minute")


async def visitor_messages_per_minute(trial):
    async def flood():
        client = await Client(trial).begin()
        client.path = (await client.call("POST", "/v3/directline/conversations"))[1]["conversationId"]
        client.path = f"/v3/directline/conversations/{client.path}"
        for _ in range(20):
            await client.post("help")
        return client

    clients = await asyncio.gather(*(flood() for _ in range(2 * LIMITS.visitor_messages_per_minute // 20)))
    while "600 messages a minute" not in str([await client.texts() for client in clients]):
        await asyncio.sleep(0.1)


async def daily_tokens(trial):
    trial.model.always = "An answer."
    while not any("budget" in text for text in trial.teams.texts):
        await trial.send("How many days of leave do I get?")
        await asyncio.sleep(0.1)


async def expert_calls(trial):
    trial.model.always = _call_stuck
    for _ in range(10):
        await asyncio.gather(*(trial.send("Call it") for _ in range(LIMITS.expert_calls // 4)))
        await asyncio.sleep(1)
    await trial.told("it is busy with")


async def tool_seconds(trial):
    trial.model.always = _call_stuck
    await trial.send("Call it")
    await trial.told("did not answer in time")


def _call_stuck(request):
    return request.last if request.messages[-1][0] == "tool" else call("stuck")


async def model_calls(trial):
    trial.model.always = lambda request: "Enough." if "none" in str(request.body.get("tool_choice")) else _again(trial)
    await trial.send("Go on for ever")
    await trial.told("Enough.")
    assert len(trial.model.requests) == LIMITS.model_calls


def _again(trial):
    return call("docsearch", query=f"again {len(trial.model.requests)}")


async def waiting_messages(trial):
    conversation = new_conversation()
    for _ in range(2 * LIMITS.waiting_messages):
        await trial.send("Wait", conversation)
    await trial.told("50 messages are waiting")


async def turns_and_waiting_turns(trial):
    for _ in range((LIMITS.turns + LIMITS.waiting_turns + 100) // 20):
        await asyncio.gather(*(trial.send("Wait") for _ in range(20)))
    await trial.told("I am busy")


async def turn_seconds(trial):
    trial.model.always = Say(["more ", 20] * 100)
    await trial.send("Never end")
    await trial.told("limit of 300 seconds")


PROBES = [request_of_100_megabytes, message_characters, upload_megabytes, uploads, image_megapixels]
PROBES += [messages_per_minute, visitor_messages_per_minute, waiting_messages, turns_and_waiting_turns]
PROBES += [daily_tokens, model_calls, expert_calls, tool_seconds, turn_seconds]
CONFIGS = {
    visitor_messages_per_minute: '[server]\nmessages = false\npublic_url = "https://askdesk.invalid"',
    daily_tokens: "[limits]\ndaily_tokens = 1000",
    expert_calls: _WITH_STUCK,
    tool_seconds: _WITH_STUCK,
}


def _cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))


async def main(chosen):
    with TemporaryDirectory() as name:
        prepare(folder := Path(name))
        (folder / "stuck.py").write_text(_STUCK)
        for probe in [each for each in PROBES if each.__name__ in chosen or not chosen]:
            for state in folder.glob(".askdesk/state.db*"):
                state.unlink()
            async with (
                FakeModel() as model,
                FakeTeams() as teams,
                running("askdesk", folder, model, more=CONFIGS.get(probe, ""), preexec_fn=_cap) as bot,
            ):
                model.always, started = Say(["Wait ", 30] * 100), time.perf_counter()
                await asyncio.wait_for(probe(Trial(bot, model, teams)), MOST_SECONDS)
                seconds, status = time.perf_counter() - started, Path(f"/proc/{bot.process.pid}/status").read_text()
                peak = int(status.partition("VmHWM:")[2].split()[0]) / 1000
                assert (await bot.http.get(f"{bot.url}/healthz")).status == 200
                print(f"| {probe.__name__} | {seconds:.1f} s | {peak:.0f} MB |", flush=True)
                bot.process.kill()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
