"""A folder of documents with a real brain in front of it."""

from askdesk.asker import Asker
from askdesk.brain.message import Message
from askdesk.settings import ModelSettings, Settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from experts.opening import open_brain

MEMBER = Asker("member", member=True, verified_id="member")
POLICIES = {
    "leave.md": "# Leave\n\n## Vacation\n\nEmployees get 27 vacation days a year.\n\n## Illness\n\nCall in by nine.",
    "travel.md": "# Travel\n\nThe hotel limit is EUR 160 a night.",
    "it/password.txt": "Reset your password in the account portal.",
}


class Desk:
    def __init__(self, home, stack):
        self.home, self.folder, self._stack = home, home / "docs", stack
        self.folder.mkdir()

    def write(self, files):
        for source, content in files.items():
            (self.folder / source).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / source).write_bytes(content.encode() if isinstance(content, str) else content)

    async def start(self, files=None, *, environment=None, model=None, data="data", refresh=True, **keys):
        """As a bot starts. It goes by keywords alone unless told otherwise. A key that is None is left out."""
        self.write(files or {})
        table = {"kind": "documents", "path": "docs", "embeddings": "none"} | keys
        chat = model and ModelSettings(name="openai:fake", base_url=f"{model.url}/v1")
        settings = Settings(experts={"docs": {key: it for key, it in table.items() if it is not None}}, model=chat)
        place = {"base": self.home, "data": self.home / data, "environment": environment or {}}
        self.brain = await self._stack.enter_async_context(open_brain(settings.model_copy(update=place)))
        [self.expert] = self.brain.panel.experts
        store = SqliteStore()
        self._stack.push_async_callback(store.close)
        self._conversation = OpenConversation(Records(store), Conversation(key="test"))
        return await self.refresh() if refresh else None

    async def refresh(self, progress=lambda *_: None):
        return await self.brain.panel.refresh(self.expert, progress)

    async def ask(self, question, asker=MEMBER):
        self._conversation.edit(Conversation.start_afresh)
        return await self.follow_up(question, asker)

    async def follow_up(self, question, asker=MEMBER):
        return [event async for event in self.brain.answer(Message(question), asker, self._conversation)][-1]

    async def found(self, query, asker=MEMBER):
        return [passage.source for _, passage in await self.expert.rank(query, asker, 20)]


def cited(done):
    return [citation.passage.source for citation in done.citations]
