"""Working through a conversation's activities in order, for as long as this instance holds its lease."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol
from weakref import WeakValueDictionary

from cachetools import TTLCache

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line
from askdesk.channels.queue.load import Load
from askdesk.errors import StoreError
from askdesk.logs import log_fault, turn_context
from askdesk.state.conversation import Accepted, Conversation, LeaseLost, OpenConversation
from askdesk.state.instances import Instances
from askdesk.state.records import Records
from askdesk.state.store import Unavailable

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 4
_SIDE_BY_SIDE = {3: 20, 4: 1}
"""By attempt: how many turns start together, once they are suspected of crashing the bot."""
_SUSPECT_SECONDS = 10
_GIVEN_UP = "I am sorry: I was interrupted each time that I worked on your message. Please try it in other words."


class Turns(Protocol):
    async def take(self, incoming: Incoming, conversation: OpenConversation, line: Line | None) -> None: ...

    async def tell(self, incoming: Incoming, text: str, line: Line | None) -> None: ...

    async def tidy(self, conversation: Conversation) -> None:
        """Work that follows a turn, and that the next turn does not wait for."""


@dataclass
class _Caller:
    """An HTTP request that waits for its replies."""

    line: Line
    conversation: str
    answered: bool = False
    """Its turn has run on this line."""
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Lanes:
    def __init__(self, records: Records, instances: Instances, load: Load, turns: Turns) -> None:
        self._records = records
        self._instances = instances
        self._load = load
        self._turns = turns
        self._offered: set[str] = set()
        self._workers: dict[str, asyncio.Task[None]] = {}
        """By lease."""
        self._running: dict[str, asyncio.Task[None]] = {}
        self._stopped: TTLCache[str, bool] = TTLCache(100_000, 60)
        self._callers: dict[str, _Caller] = {}
        self._doors: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._tidying: set[str] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._suspects = {attempt: asyncio.Semaphore(most) for attempt, most in _SIDE_BY_SIDE.items()}
        self.draining = False

    @property
    def busy(self) -> bool:
        return bool(self._workers)

    def holds(self, lease: str) -> bool:
        return lease in self._workers or lease in self._offered

    def door(self, conversation: str) -> asyncio.Lock:
        """Held while an activity is added to its inbox, or dropped from it."""
        return self._doors.setdefault(conversation, asyncio.Lock())

    @contextmanager
    def new_lease(self) -> Iterator[str]:
        """It counts as held while it is being written."""
        self._offered.add(lease := f"{self._instances.own}/{secrets.token_hex(4)}")
        try:
            yield lease
        finally:
            self._offered.remove(lease)

    @asynccontextmanager
    async def answering_on(self, line: Line | None, entry: Accepted, conversation: str) -> AsyncIterator[None]:
        """Around storing the entry. Given a line, the turn answers on it, and is waited for."""
        if not line or entry.id in self._callers:
            yield
            return
        self._callers[entry.id] = caller = _Caller(line, conversation)
        try:
            yield
            await caller.ended.wait()
        finally:
            del self._callers[entry.id]
        if not caller.answered and entry.id not in self._stopped:
            raise Unavailable("the turn was cut off before its replies were ready")

    def start(self, conversation: Conversation, *, begun: bool) -> None:
        """Its lease was just written. `begun` tells whether that write counted an attempt at the first activity."""
        lease = conversation.lease
        self._workers[lease] = worker = self.spawn(self._work(conversation, begun))
        worker.add_done_callback(lambda _: self._workers.pop(lease))  # Also if it is cancelled before it starts.

    def stop(self, turns: Iterable[str]) -> None:
        for turn in turns:
            self._stopped[turn] = True  # It may be about to start.
            self._hang_up(turn)
            if (task := self._running.get(turn)) and not task.cancelling():
                task.cancel()

    def abandon(self) -> None:
        """Their activities stay stored."""
        for worker in self._workers.values():
            worker.cancel()

    async def idle(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def drain(self, seconds: float) -> None:
        """Let running turns end, and abandon those that do not."""
        self.draining = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self.idle(), seconds)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[None, None, None]) -> "asyncio.Task[None]":
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                log_fault(log, "Work in the background failed", error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)
        return task

    async def _work(self, record: Conversation, begun: bool) -> None:
        lease = record.lease
        try:
            if not begun:
                record = await self._resume(record)
            while record.lease == lease:
                record = await self._take(record)
        except (LeaseLost, StoreError, asyncio.CancelledError) as error:
            if isinstance(error, StoreError):
                log.error("A turn could not be saved, and will be taken up again: %s", error)
            for turn in [turn for turn, caller in self._callers.items() if caller.conversation == record.key]:
                self._hang_up(turn)
            if isinstance(error, asyncio.CancelledError):
                raise

    async def _resume(self, record: Conversation) -> Conversation:
        """Turns that were cut off twice start a few at a time, then alone: one that crashes the bot must fail alone."""
        if suspects := self._suspects.get(record.inbox[0].attempts + 1):
            await suspects.acquire()
            self.spawn(_watch_suspect(self._workers[record.lease], suspects))
        conversation = OpenConversation(self._records, record)
        conversation.edit(Conversation.begin_next)
        await conversation.save()
        return conversation.now

    async def _take(self, record: Conversation) -> Conversation:
        entry, conversation = record.inbox[0], OpenConversation(self._records, record)
        if entry.direct and await self._drop_unawaited(entry, conversation):
            return conversation.now
        if entry.id not in self._stopped:
            caller = self._callers.get(entry.id)
            # In a task of its own, which "stop" cancels without cancelling the lane.
            self._running[entry.id] = turn = asyncio.create_task(self._turn(entry, conversation, caller))
            try:
                with suppress(asyncio.CancelledError):
                    await turn
            finally:
                del self._running[entry.id]
            if (worker := asyncio.current_task()) and worker.cancelling():
                raise asyncio.CancelledError
        await conversation.end_turn(entry.id)
        self._hang_up(entry.id)
        if record.key not in self._tidying:
            self._tidying.add(record.key)
            tidying = self.spawn(self._turns.tidy(conversation.now))
            tidying.add_done_callback(lambda _: self._tidying.discard(record.key))
        return conversation.now

    async def _drop_unawaited(self, entry: Accepted, conversation: OpenConversation) -> bool:
        """It was never acknowledged, so a resend must count as new, also one that comes meanwhile."""
        async with self.door(conversation.now.key):
            if entry.id in self._callers:
                return False
            conversation.edit(lambda it: setattr(it, "seen", [each for each in it.seen if each != entry.id]))
            await conversation.end_turn(entry.id)
            return True

    async def _turn(self, entry: Accepted, conversation: OpenConversation, caller: _Caller | None) -> None:
        line = caller.line if caller else None
        with turn_context(entry.id):
            try:
                incoming = Incoming.model_validate(entry.activity)
                if entry.attempts > MOST_ATTEMPTS:
                    log.error("A message was given up: the bot stopped each time that it worked on it")
                    await self._turns.tell(incoming, _GIVEN_UP, line)
                else:
                    async with self._load.place(entry.user):
                        await self._turns.take(incoming, conversation, line)
            except LeaseLost:
                raise
            except Exception as error:
                log_fault(log, "A turn failed", error)
        if caller:
            caller.answered = True

    def _hang_up(self, turn: str) -> None:
        if caller := self._callers.get(turn):
            caller.ended.set()


async def _watch_suspect(worker: "asyncio.Task[None]", suspects: asyncio.Semaphore) -> None:
    try:
        await asyncio.wait([worker], timeout=_SUSPECT_SECONDS)
    finally:
        suspects.release()
