"""askdesk beside two stock bots, in one run.

python -m benchmarks.peers.compare [start] [paced] [cpu] [auth] [responses] [capacity]
"""

import asyncio
import itertools
import os
import random
import ssl
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

import psutil
import trustme

from benchmarks.peers import questions
from benchmarks.peers.bots import ASKDESK, new_conversation, prepare, running
from benchmarks.peers.stage import Authority, Stage

BOTS = os.environ.get("BENCH_BOTS", "nested flat askdesk").split()
KINDS = {"document": questions.about_documents, "SQL": questions.about_sales}
_TURNS_A_CONVERSATION = 4


async def converse(bot, asking, count):
    turns = []
    for number, question in enumerate(itertools.islice(asking, count)):
        if number % _TURNS_A_CONVERSATION == 0:
            conversation = new_conversation()
        turns.append(await bot.ask(question, conversation))
        assert turns[-1].text.startswith(("the policy", "We sold for €", "The ")), turns[-1].text
    return turns


async def start(name, folder, stage):
    times = []
    for _ in range(3):
        async with running(name, folder, stage) as bot:
            times.append(bot.seconds_to_ready)
            await asyncio.sleep(2)
            megabytes = bot.megabytes()
    yield "Start to ready", median(times), "s"
    yield "Idle memory", megabytes, "MB"
    if name == "askdesk":
        times = []
        for _ in range(5):
            started = time.perf_counter()
            subprocess.run([*ASKDESK, "--help"], check=True, capture_output=True)
            times.append(time.perf_counter() - started)
        yield "`askdesk --help`", median(times), "s"


async def paced(name, folder, stage):
    """Four conversations side by side, which no bot notices."""
    async with running(name, folder, stage) as bot:
        for kind, source in (KINDS | {"saved query": questions.saved}).items():
            stage.paced, asking = False, source()
            await converse(bot, asking, 2)
            stage.paced, turns = True, []
            if kind == "saved query":
                turns = await converse(bot, asking, 8)
            else:
                for some in await asyncio.gather(*(_later(at * 0.6, converse(bot, asking, 4)) for at in range(4))):
                    turns += some
            yield f"{kind}: model calls", mean(each.calls for each in turns), ""
            yield f"{kind}: first answer text", median(each.first_text for each in turns), "s"
            yield f"{kind}: whole answer", median(each.whole for each in turns), "s"
            yield f"{kind}: input tokens", mean(each.input_characters for each in turns) / 4, ""


async def _later(seconds, work):
    await asyncio.sleep(seconds)
    return await work


async def cpu(name, folder, stage, label="", **options):
    stage.paced = False
    async with running(name, folder, stage, **options) as bot:
        for kind, source in KINDS.items():
            asking, count = source(), 200 if name == "askdesk" else 60
            await converse(bot, asking, 12)
            before = bot.cpu()
            await converse(bot, asking, count)
            yield f"{kind}: CPU a turn{label}", (bot.cpu() - before) / count * 1000, "ms"


async def responses(name, folder, stage):
    async for row in cpu(name, folder, stage, ", Responses protocol", api="responses"):
        yield row


async def auth(name, folder, stage):
    signer, serving = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    signer.issue_cert("127.0.0.1").configure_cert(serving)
    signer.cert_pem.write_to_path(folder / "ca.pem")
    trust = dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], str(folder / "ca.pem"))
    async with Authority(serving) as authority:
        async for row in cpu(name, folder, stage, ", with JWT and a secret", authority=authority, environment=trust):
            yield row


async def capacity(name, folder, stage):
    """The bot has one core and the stage the other. Each conversation asks again as soon as it has its answer."""
    own, cores = psutil.Process(), psutil.Process().cpu_affinity()
    own.cpu_affinity(cores[-1:])  # The bot inherits it.
    try:
        async with running(name, folder, stage) as bot:
            own.cpu_affinity(cores[:-1])
            stage.paced, asking = False, questions.about_documents()
            await converse(bot, asking, 4)
            stage.paced = True
            alone = median(each.first_text for each in await converse(bot, asking, 3))
            # A bot that needs a second by itself can hold no conversation under one, so it is given its own time too.
            bars = {"under 1 s": 1, "within 0.5 s of its time alone": alone + 0.5}
            most, slowest_ack = dict.fromkeys(bars, 0), 0
            for count in [2, 4, 8, 12, 16, 24, 32, 48, 64, 80, 96, 128, 160, 192, 256][4 if name == "askdesk" else 0 :]:
                turns = await _crowd(bot, asking, count)
                p95 = quantiles([each.first_text for each in turns], n=20, method="inclusive")[-1]
                most |= {bar: count for bar, seconds in bars.items() if p95 < seconds}
                if p95 >= max(bars.values()):
                    break
                slowest_ack = quantiles([each.acknowledged for each in turns], n=100, method="inclusive")[-1]
    finally:
        own.cpu_affinity(cores)
    for bar, count in most.items():
        yield f"Conversations at once on one core, p95 first text {bar}", count, ""
    yield "Acknowledgement at the larger of those loads, p99", slowest_ack * 1000, "ms"


async def _crowd(bot, asking, count):
    begins = random.Random(count)
    talks = [_later(begins.uniform(0, 2.5), converse(bot, asking, 3)) for _ in range(count)]
    return [turn for turns in await asyncio.gather(*talks) for turn in turns]


def _cell(figure, unit):
    return f"{figure:,.0f} {unit}".strip() if figure >= 100 else f"{figure:.3g} {unit}".strip()


async def main(parts):
    rows = defaultdict(dict)
    with TemporaryDirectory() as folder:
        prepare(Path(folder))
        async with Stage() as stage:
            for part, name in itertools.product(parts, BOTS):
                if name != "nested" or part is not capacity:
                    async for measure, figure, unit in part(name, Path(folder), stage):
                        rows[measure][name] = _cell(figure, unit)
                        print(f"{name}: {measure}: {rows[measure][name]}", file=sys.stderr)
    print(f"| | {' | '.join(BOTS)} |\n|{' --- |' * (len(BOTS) + 1)}")
    for measure, cells in rows.items():
        print(f"| {measure[0].upper()}{measure[1:]} | {' | '.join(cells.get(name, '') for name in BOTS)} |")


if __name__ == "__main__":
    everything = {each.__name__: each for each in (start, paced, cpu, auth, responses, capacity)}
    asyncio.run(main([everything[name] for name in sys.argv[1:] or everything]))
