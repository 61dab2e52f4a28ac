"""A brain opened from a config, as the commands open it, with a conversation in a real store."""

import asyncio
import os
import sys
from contextlib import AsyncExitStack
from textwrap import dedent

import pytest

from askdesk.asker import Asker
from askdesk.brain.message import Message
from askdesk.events import Done, Step, Text
from askdesk.settings import load_settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from experts import kinds
from experts.opening import open_brain
from tests.fakes.model import Say
from tests.needs import ROOT

ADA = Asker("ada", "Ada", member=True, verified_id="ada-id", email="ada@example.com")
BEN = Asker("ben", "Ben", member=True, verified_id="ben-id", email="ben@example.com")
VISITOR = Asker("visitor")
TEST_KINDS = {"notes": "tests.fakes.experts:Notebook", "clerk": "tests.fakes.experts:Clerk"}


class Desk:
    def __init__(self, folder, model):
        self.folder = folder
        self.model = model
        self.stack = AsyncExitStack()
        self.events = []

    def write(self, config, model=""):
        """`model` holds more keys for the scripted model's table. With None, there is no model."""
        path, config = self.folder / "askdesk.toml", dedent(config)
        if model is not None:
            config += f'\n[model]\nname = "openai:scripted"\nbase_url = "{self.model.url}/v1"\n{model}\n'
        path.write_text(config, encoding="utf-8")
        return path

    async def open(self, config="", model=""):
        self.write(config, model)
        await self.restart()

    async def restart(self):
        await self.stack.aclose()
        self.brain = await self.stack.enter_async_context(open_brain(load_settings(self.folder / "askdesk.toml")))
        store = SqliteStore(self.folder / "state.db")
        self.stack.push_async_callback(store.close)
        self.records = Records(store)
        panel = self.brain.panel
        self.refreshed = {each.name: await panel.refresh(each, lambda *_: None) for each in panel.experts}

    async def conversation(self):
        return await self.records.load(Conversation, "test")

    async def ask(self, message, asker=ADA, conversation=None):
        conversation = OpenConversation(self.records, conversation or await self.conversation())
        message = Message(message) if isinstance(message, str) else message
        self.events = events = [event async for event in self.brain.answer(message, asker, conversation)]
        await conversation.save()
        done = events[-1]
        assert isinstance(done, Done)
        shown = ""
        for each in (each for each in events if isinstance(each, Text)):
            shown = each.text if each.anew else shown + each.text
        assert shown == done.text
        return done

    async def use(self, tool, arguments, asker=ADA):
        """What the model is told when it calls a tool."""
        self.model.will(Say(calls=[(tool, arguments)]), "Noted.")
        assert not (await self.ask("Please do that", asker)).question
        return self.model.requests[-1].last

    async def propose(self, tool, arguments, asker=ADA):
        """What the asker is asked when the model calls a tool."""
        self.model.will(Say(calls=[(tool, arguments)]))
        return (await self.ask("Please do that", asker)).question

    async def confirm(self, question, asker=ADA):
        """What the model is told when the asker presses Confirm."""
        self.model.will("Done.")
        await self.ask(question.choices[0], asker)
        return self.model.requests[-1].last

    def expert(self, name):
        return next(each for each in self.brain.panel.experts if each.name == name)

    @property
    def steps(self):
        return [each for each in self.events if isinstance(each, Step)]

    async def run(self, *arguments, stdin=""):
        """The askdesk command, in a process of its own: its status, standard output and standard error."""
        start = f"import cli, experts.kinds; experts.kinds.KINDS.update({TEST_KINDS}); cli.main()"
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-c", start, *arguments, cwd=self.folder, env=environment, **pipes
        )
        out, error = await process.communicate(stdin.encode())
        return process.returncode, out.decode(), error.decode()


@pytest.fixture
async def desk(tmp_path, model, monkeypatch):
    for kind, target in TEST_KINDS.items():
        monkeypatch.setitem(kinds.KINDS, kind, target)
    desk = Desk(tmp_path, model)
    async with desk.stack:
        yield desk
