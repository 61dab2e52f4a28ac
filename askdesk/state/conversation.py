"""A conversation's record: its history, its pauses, and the activities that wait for their turn."""

import time
from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import BaseModel, Field, JsonValue

from askdesk.state.records import Records, Stored
from askdesk.state.store import Conflict

_EMPTY_LIFETIME = 30 * 86_400


class Call(BaseModel):
    id: str
    tool: str
    arguments: dict[str, Any]
    result: str = ""


class Exchange(BaseModel):
    """A question, the tool calls made for it with their results, and the answer. It is kept or dropped whole."""

    id: str
    user: str
    name: str = ""
    member: bool = False
    question: str
    calls: list[Call] = Field(default_factory=list)
    answer: str
    sources: list[str] = Field(default_factory=list)
    reply: str = ""
    """What the asker said to let it go on, if it had paused."""


class Waiting(BaseModel):
    """A paused turn, as the brain left it."""

    expires: float
    notes: JsonValue


class Accepted(BaseModel):
    """An activity that was acknowledged, and whose turn has not ended."""

    id: str
    user: str
    activity: dict[str, Any]
    attempts: int = 1


class Delivered(BaseModel):
    """A recent answer, kept so that a thumb can be stored with what it rated."""

    ids: list[str]
    """Our own id for the answer, then the channel's for each of its messages."""
    user: str
    question: str
    answer: str
    sources: list[str] = Field(default_factory=list)


class Upload(BaseModel):
    blob: str
    name: str
    user: str
    expires: float
    image_type: str = ""


class Conversation(Stored):
    kind: ClassVar[str] = "conversation"

    shared: bool = False
    welcomed: bool = False
    summary: str = ""
    summary_users: set[str] = Field(default_factory=set)
    history: list[Exchange] = Field(default_factory=list)
    waiting: dict[str, Waiting] = Field(default_factory=dict)
    dialogs: dict[str, list[dict[str, Any]]] = Field(default_factory=dict)
    """Each user's stack of open dialogs."""
    inbox: list[Accepted] = Field(default_factory=list)
    seen: list[str] = Field(default_factory=list)
    """Digests of the newest activity ids, to know a resend by."""
    delivered: list[Delivered] = Field(default_factory=list)
    uploads: list[Upload] = Field(default_factory=list)

    def users(self) -> frozenset[str]:
        owned: list[Exchange | Accepted | Delivered | Upload]
        owned = [*self.history, *self.inbox, *self.delivered, *self.uploads]
        return frozenset([*(each.user for each in owned), *self.waiting, *self.dialogs, *self.summary_users])

    def pending(self) -> bool:
        return bool(self.inbox)

    def expires(self) -> float | None:
        # Every opening of the chat page makes one, whether or not anything is asked.
        return None if self.users() else time.time() + _EMPTY_LIFETIME

    def start_afresh(self) -> None:
        self.summary, self.summary_users, self.history, self.waiting, self.uploads = "", set(), [], {}, []

    def forget(self, user: str) -> None:
        if user in self.summary_users:
            self.summary, self.summary_users = "", set()
        self.history = [each for each in self.history if each.user != user]
        self.delivered = [each for each in self.delivered if each.user != user]
        self.uploads = [each for each in self.uploads if each.user != user]
        self.waiting.pop(user, None)
        self.dialogs.pop(user, None)


class OpenConversation:
    """A conversation during a turn.

    Others write the record meanwhile: the next message is accepted, a summary is made. So the turn's edits are kept
    as functions, and are applied again to the newest copy if the one that it read has gone stale.
    """

    def __init__(self, records: Records, conversation: Conversation) -> None:
        self.now = conversation
        self._records = records
        self._edits: list[Callable[[Conversation], object]] = []

    def edit(self, change: Callable[[Conversation], object]) -> None:
        change(self.now)
        self._edits.append(change)

    async def save(self) -> None:
        edits, self._edits = self._edits, []
        if edits:
            try:
                await self._records.save(self.now)
            except Conflict:
                self.now = await self._records.update(Conversation, self.now.key, lambda it: [e(it) for e in edits])
