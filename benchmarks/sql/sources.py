"""The public data sets, and a brain on a source."""

import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from askdesk.asker import Asker
from askdesk.brain.message import Message
from askdesk.settings import Settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from experts.opening import open_brain

ROOT = Path(__file__).resolve().parents[2]
MEMBER = Asker("benchmark", member=True)


def data(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        sys.exit(f"Skipped: this needs the data set ../shared/data/{name}")
    return path


def questions(name):
    with data(f"{name}/questions.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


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
