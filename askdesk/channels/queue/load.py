"""How much one instance takes on: for a user, for a conversation, and in all."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from cachetools import TTLCache

from askdesk.channels.incoming import Incoming
from askdesk.errors import Refused
from askdesk.settings import Limits
from askdesk.state.conversation import Conversation
from askdesk.state.records import MOST_BYTES, weigh

_AGAIN = "Please send that again soon."


class Load:
    def __init__(self, limits: Limits, *, local: bool) -> None:
        self._limits = limits
        self._local = local
        self._recent: TTLCache[str, deque[float]] = TTLCache(100_000, 60)
        self._places = asyncio.Semaphore(limits.turns)
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._wanted = 0

    def check(self, incoming: Incoming, conversation: Conversation) -> None:
        """Raises `Refused` if this one is too many."""
        limits = self._limits
        limits.check_message(incoming.text)
        for key, most, whose in self._rates(incoming):
            if len(recent := self._recent.get(key, deque())) >= most and recent[0] > time.monotonic() - 60:
                raise Refused(f"I take up to {most} messages a minute{whose}. {_AGAIN}")
        if len(conversation.inbox) > limits.waiting_messages:
            raise Refused(f"{limits.waiting_messages} messages are waiting here, which is the limit. {_AGAIN}")
        if sum(weigh(each.model_dump_json()) for each in conversation.inbox) > MOST_BYTES // 3:
            raise Refused(f"The messages that are waiting here are as long as I can keep. {_AGAIN}")
        if not conversation.inbox and self._wanted >= limits.turns + limits.waiting_turns:
            raise Refused(f"I am sorry, I am busy with too many questions just now. {_AGAIN}")

    def count(self, incoming: Incoming) -> None:
        for key, most, _ in self._rates(incoming):
            recent = self._recent.get(key) or deque(maxlen=most)
            recent.append(time.monotonic())
            self._recent[key] = recent

    def _rates(self, incoming: Incoming) -> Iterator[tuple[str, int, str]]:
        yield incoming.user, self._limits.messages_per_minute, ""
        if incoming.anonymous and incoming.type == "message" and not self._local:  # One can pose as any number.
            yield "visitors", self._limits.visitor_messages_per_minute, " from people who are not signed in"

    @asynccontextmanager
    async def place(self, user: str) -> AsyncIterator[None]:
        """For one turn. No user gets more than a quarter of them."""
        share = self._shares.setdefault(user, asyncio.Semaphore(max(self._limits.turns // 4, 1)))
        async with share:
            self._wanted += 1
            try:
                async with self._places:
                    yield
            finally:
                self._wanted -= 1
