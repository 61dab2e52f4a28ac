"""A brain on a source."""

import sys
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from askdesk.brain.message import Message
from askdesk.settings import Settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from benchmarks.datasets import MEMBER
from experts.opening import open_brain


def expert_settings(path, **keys):
    where = {"kind": "sql", "url": f"sqlite:///{path}"} if path.suffix == ".sqlite" else {"kind": "table", "path": path}
    return where | keys


class Bench:
    def __init__(self, brain, records):
        self.brain = brain
        self.records = records
        [self.expert] = brain.panel.experts

    async def ask(self, question):
        """The turn's events, in a new conversation."""
        conversation = OpenConversation(self.records, await self.records.load(Conversation, "benchmark"))
        return [event async for event in self.brain.answer(Message(question), MEMBER, conversation)]


@asynccontextmanager
async def bench_on(path, model=None, **keys):
    """One expert with the default settings, no description and no notes. Its source has been profiled afresh."""
    with TemporaryDirectory() as folder:
        settings = Settings(model=model, experts={"data": expert_settings(path, **keys)})
        async with open_brain(settings.model_copy(update={"base": path.parent, "data": Path(folder)})) as brain:
            store = SqliteStore(Path(folder) / "state.db")
            bench = Bench(brain, Records(store))
            try:
                if problems := (await brain.panel.refresh(bench.expert, lambda *_: None)).problems:
                    print(f"{path.name}: {'; '.join(problems)}", file=sys.stderr)
                yield bench
            finally:
                await store.close()
