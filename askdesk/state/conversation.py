"""A conversation's record: its history, its pauses, and the activities that wait for their turn."""

import logging
import secrets
import time
from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import BaseModel, Field, JsonValue

from askdesk.state.records import Records, Stored, Unstorable
from askdesk.state.store import Conflict
from askdesk.state.webchat import LIFETIME

log = logging.getLogger(__name__)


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
    since: float = 0


class Accepted(BaseModel):
    """An activity that was acknowledged, and whose turn has not ended."""

    id: str
    user: str
    activity: dict[str, Any]
    at: float = 0
    attempts: int = 0
    """How often its turn has been started."""
    direct: bool = False
    """Its caller waits for the replies, so only the instance that accepted it can answer."""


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
    ages: ClassVar[bool] = True

    shared: bool = False
    anonymous: bool = False
    """With a browser that nobody vouches for, which may never be back to say "forget me"."""
    welcomed: bool = False
    summary: str = ""
    summary_users: set[str] = Field(default_factory=set)
    history: list[Exchange] = Field(default_factory=list)
    waiting: dict[str, Waiting] = Field(default_factory=dict)
    dialogs: dict[str, list[dict[str, Any]]] = Field(default_factory=dict)
    """Each user's stack of open dialogs."""
    inbox: list[Accepted] = Field(default_factory=list)
    lease: str = ""
    """`INSTANCE/RANDOM`: who works through the inbox. Empty just when the inbox is."""
    saved: str = ""
    """A random mark of the last write that a turn made."""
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
        return time.time() + LIFETIME if self.anonymous or not self.users() else None

    def shrink(self) -> bool:
        for kept in (self.delivered, self.history):
            if kept:
                del kept[: len(kept) // 4 + 1]
                return True
        if self.waiting:
            del self.waiting[min(self.waiting, key=lambda user: self.waiting[user].expires)]
            return True
        return False

    @property
    def holder(self) -> str:
        return self.lease.partition("/")[0]

    def came_before(self, waiting: Waiting) -> bool:
        """Whether the message that is being answered was sent before that question was put."""
        return bool(self.inbox) and self.inbox[0].at < waiting.since

    def begin_next(self) -> None:
        if self.inbox:
            self.inbox[0].attempts += 1
        else:
            self.lease = ""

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


class LeaseLost(Exception):
    """Another instance has taken the conversation over, and takes its turn again."""


class OpenConversation:
    """A conversation during a turn.

    Others write the record meanwhile: the next message is accepted, a summary is made. So the turn's edits are kept
    as functions, and are applied again to the newest copy if the one that it read has gone stale.
    """

    def __init__(self, records: Records, conversation: Conversation) -> None:
        self.now = conversation
        self._records = records
        self._lease = conversation.lease
        self._edits: list[Callable[[Conversation], object]] = []

    def edit(self, change: Callable[[Conversation], object]) -> None:
        change(self.now)
        self._edits.append(change)

    async def save(self) -> None:
        if self._edits:
            await self._save(ending=False)

    async def end_turn(self, activity: str) -> None:
        """One write keeps the turn's edits, takes its activity off the inbox, and passes on to the next."""

        def end(it: Conversation) -> None:
            it.inbox = [each for each in it.inbox if each.id != activity]
            it.begin_next()

        self.edit(end)
        try:
            await self._save(ending=True)
        except Unstorable as error:  # Left in the inbox, it would be answered again and again.
            log.error("A turn is left out of the history: %s", error)
            self.now, self._edits = await self._records.load(Conversation, self.now.key), []
            if self.now.lease != self._lease:
                raise LeaseLost from None
            self.edit(end)
            await self._save(ending=True)

    async def _save(self, *, ending: bool) -> None:
        mark = secrets.token_hex(4)

        def again(newest: Conversation) -> None:
            made = newest.saved == mark  # Its reply was lost, and it conflicts only with itself.
            if newest.lease != self._lease and not (made and ending):
                raise LeaseLost
            for edit in () if made else self._edits:
                edit(newest)

        self.edit(lambda it: setattr(it, "saved", mark))
        try:
            await self._records.save(self.now)
        except Conflict:
            self.now = await self._records.update(Conversation, self.now.key, again)
        self._edits = []
