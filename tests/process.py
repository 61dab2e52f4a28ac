"""The bot as a process of its own, and an Emulator's messages to it."""

import asyncio
import os
import re
from contextlib import asynccontextmanager, suppress

import aiohttp

from tests.needs import ROOT


@asynccontextmanager
async def serving(*command, folder, **environment):
    """The process and its first line, once it is ready."""
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PORT": "0"} | environment
    process = await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=environment, stdout=asyncio.subprocess.PIPE
    )
    try:
        async with asyncio.timeout(300), aiohttp.ClientSession() as http:
            line = (await process.stdout.readline()).decode().strip()
            while (await http.get(f"{address(line)}/readyz")).status != 200:
                await asyncio.sleep(0.1)
        yield process, line
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


def address(line):
    return re.search(r"http://127\.0\.0\.1:\d+$", line)[0]


async def post(line, text, **fields):
    activity = {"type": "message", "channelId": "emulator", "conversation": {"id": "c"}, "from": {"id": "u"}}
    async with aiohttp.ClientSession(raise_for_status=True) as http:
        response = await http.post(f"{address(line)}/api/messages", json=activity | {"text": text} | fields)
        return await response.json(content_type=None)


async def ask(line, text):
    return (await post(line, text, deliveryMode="expectReplies"))["activities"][-1]["text"]
