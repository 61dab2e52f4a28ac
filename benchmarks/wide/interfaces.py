"""One conversation through each interface. Each yields a function that sends a message and waits for its answer."""

import asyncio
import json
import uuid
from contextlib import asynccontextmanager
from subprocess import DEVNULL, PIPE

from benchmarks.peers.bots import ASKDESK, ENVIRONMENT, new_conversation
from benchmarks.peers.questions import Question


@asynccontextmanager
async def teams(bot, folder):
    conversation = new_conversation()

    async def ask(text):
        return (await bot.ask(Question("any", text), conversation)).text

    yield ask


@asynccontextmanager
async def web_chat(bot, folder):
    async def post(path, token="", **body):
        async with bot.http.post(bot.url + path, json=body, headers={"Authorization": f"Bearer {token}"}) as response:
            response.raise_for_status()
            return await response.json()

    async def answer():
        async for frame in socket:
            for each in json.loads(frame.data or "{}").get("activities", ()):
                if each["type"] == "message" and each["from"].get("role") == "bot":
                    return each["text"]
        raise ConnectionError("the bot hung up")

    async def ask(text):
        path = f"/v3/directline/conversations/{grant['conversationId']}/activities"
        await post(path, token, type="message", text=text, channelData={"clientActivityID": uuid.uuid4().hex})
        return await answer()

    token = (await post("/chat/session"))["token"]
    grant = await post("/v3/directline/conversations", token)
    async with bot.http.ws_connect(grant["streamUrl"]) as socket:
        await answer()  # The welcome.
        yield ask


@asynccontextmanager
async def terminal(bot, folder):
    """Each line is a conversation of its own, so there is no history and there are no chat commands."""
    options = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL, "cwd": folder, "env": ENVIRONMENT}
    process = await asyncio.create_subprocess_exec(*ASKDESK, "ask", "--json", "-", **options)

    async def ask(text):
        process.stdin.write(f"{text}\n".encode())
        return json.loads(await process.stdout.readline())["text"]

    try:
        yield ask
    finally:
        process.stdin.close()
        await process.wait()
