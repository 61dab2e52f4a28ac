"""Taking activities in: each is stored, acknowledged, and given its turn, in order within its conversation."""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import Coroutine
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Protocol
from weakref import WeakValueDictionary

from cachetools import TTLCache

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line
from askdesk.errors import Refused
from askdesk.logs import log_fault
from askdesk.settings.tables import Limits
from askdesk.state.conversation import Accepted, Conversation, OpenConversation
from askdesk.state.records import Records

log = logging.getLogger(__name__)

_MOST_SEEN = 200
_MOST_ATTEMPTS = 3
_GIVEN_UP = "I am sorry: I was interrupted each time that I worked on your message. Please try it in other words."


class Turns(Protocol):
    async def take(self, incoming: Incoming, conversation: OpenConversation, line: Line | None) -> None: ...

    async def tell(self, incoming: Incoming, text: str, line: Line | None) -> None: ...

    async def tidy(self, conversation: Conversation) -> None:
        """Work that follows a turn, and that the next turn does not wait for."""


class _Resent(Exception):
    pass


@dataclass
class _Job:
    id: str
    incoming: Incoming
    line: Line | None = None
    ended: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class _Lane:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    waiting: deque[_Job] = field(default_factory=deque)
    running: tuple[_Job, asyncio.Task[None]] | None = None
    busy: bool = False
    tidying: bool = False


class Inbox:
    def __init__(self, records: Records, limits: Limits, turns: Turns) -> None:
        self._records = records
        self._limits = limits
        self._turns = turns
        self._lanes: WeakValueDictionary[str, _Lane] = WeakValueDictionary()
        self._tasks: set[asyncio.Task[None]] = set()
        self._recent: TTLCache[str, deque[float]] = TTLCache(100_000, 60)
        self._just_told: TTLCache[tuple[str, str], bool] = TTLCache(100_000, 5)

    async def accept(self, incoming: Incoming, line: Line | None = None) -> None:
        """Returns once the activity is safely stored. Given a `line` to answer on, it waits for the turn too."""
        if incoming.thumb:
            conversation = await self._records.load(Conversation, incoming.key)
            await self._turns.take(incoming, OpenConversation(self._records, conversation), line)
        elif incoming.type == "message" or (incoming.type == "conversationUpdate" and incoming.added):
            try:
                job = await self._enqueue(incoming, line)
            except _Resent:
                return
            except Refused as refusal:
                await self._refuse(incoming, str(refusal), line)
                return
            if line:
                await job.ended.wait()

    async def recover(self) -> None:
        """Take up what was acknowledged before the last stop, and not answered."""
        for found in await self._records.find(Conversation, pending=True):
            lane = self._lanes.setdefault(found.key, _Lane())
            async with lane.lock:
                await self._recover(found.key, lane)

    async def drain(self, seconds: float) -> None:
        """Let running turns end. Those that do not are still stored, for `recover`."""
        deadline = time.monotonic() + seconds
        while self._tasks and (left := deadline - time.monotonic()) > 0:
            await asyncio.wait(self._tasks, timeout=left)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _enqueue(self, incoming: Incoming, line: Line | None) -> _Job:
        self._limits.check_message(incoming.text)
        # By id alone: a resend may have a new timestamp.
        named = f"{incoming.type} {incoming.id or secrets.token_hex()}"
        job = _Job(sha256(named.encode()).hexdigest()[:16], incoming, line)

        def store(conversation: Conversation) -> None:
            if job.id in conversation.seen:
                raise _Resent
            if incoming.says_stop:
                conversation.inbox = [each for each in conversation.inbox if each.user != incoming.user]
            else:
                self._check_load(incoming.user, conversation)
            conversation.shared = conversation.shared or incoming.shared
            conversation.seen = [*conversation.seen, job.id][-_MOST_SEEN:]
            if not line:  # After a restart there would be nobody on it.
                activity = incoming.model_dump(mode="json", exclude_defaults=True)
                conversation.inbox.append(Accepted(id=job.id, user=incoming.user, activity=activity))

        lane = self._lanes.setdefault(incoming.key, _Lane())
        async with lane.lock:
            conversation = await self._records.update(Conversation, incoming.key, store)
            recent = self._recent.get(incoming.user) or deque(maxlen=self._limits.messages_per_minute)
            recent.append(time.monotonic())
            self._recent[incoming.user] = recent
            if incoming.says_stop:
                self._stop(lane, job)
            else:
                lane.waiting.append(job)
            self._start(lane, conversation)
        return job

    def _check_load(self, user: str, conversation: Conversation) -> None:
        limits, recent = self._limits, self._recent.get(user, deque())
        if len(recent) >= limits.messages_per_minute and recent[0] > time.monotonic() - 60:
            raise Refused(f"I take up to {limits.messages_per_minute} messages a minute. Please send that again soon.")
        if len(conversation.inbox) > limits.waiting_messages:
            raise Refused(
                f"{limits.waiting_messages} messages are waiting here, which is the limit. Please send that again soon."
            )

    async def _refuse(self, incoming: Incoming, why: str, line: Line | None) -> None:
        if line:
            await self._turns.tell(incoming, why, line)
        elif (incoming.user, why) not in self._just_told:  # A flood gets no flood in return.
            self._just_told[incoming.user, why] = True
            self._spawn(self._turns.tell(incoming, why, None))

    def _stop(self, lane: _Lane, stop: _Job) -> None:
        """In a shared chat, other people's questions go on."""
        user = stop.incoming.user
        for job in [job for job in lane.waiting if job.incoming.user == user]:
            lane.waiting.remove(job)
            job.ended.set()
        lane.waiting.appendleft(stop)
        if lane.running and lane.running[0].incoming.user == user and not lane.running[1].cancelling():
            lane.running[1].cancel()

    async def _recover(self, key: str, lane: _Lane) -> None:
        known = {job.id for job in lane.waiting} | ({lane.running[0].id} if lane.running else set())
        given_up: dict[str, Accepted] = {}

        def count_attempt(conversation: Conversation) -> None:
            # Only the first was being worked on, so only it can have brought the bot down.
            for first in [each for each in conversation.inbox if each.id not in known][:1]:
                first.attempts += 1
                if first.attempts > _MOST_ATTEMPTS:
                    conversation.inbox.remove(first)
                    given_up[first.id] = first

        conversation = await self._records.update(Conversation, key, count_attempt)
        for accepted in given_up.values():
            self._spawn(self._turns.tell(Incoming.model_validate(accepted.activity), _GIVEN_UP, None))
        left = [each for each in conversation.inbox if each.id not in known]
        lane.waiting.extendleft(_Job(each.id, Incoming.model_validate(each.activity)) for each in reversed(left))
        self._start(lane, conversation)

    def _start(self, lane: _Lane, conversation: Conversation) -> None:
        if lane.waiting and not lane.busy:
            lane.busy = True
            self._spawn(self._work(lane, conversation))

    async def _work(self, lane: _Lane, just_written: Conversation | None) -> None:
        while lane.busy:
            job = lane.waiting.popleft()
            try:
                await self._take(lane, job, just_written)
            except Exception as error:  # The activity is still stored, and is taken up at the next start.
                log_fault(log, "A turn could not be read or saved", error)
            finally:
                job.ended.set()
                lane.running, just_written = None, None
            async with lane.lock:  # An activity that is being stored may have read the record before this turn's save.
                lane.busy = bool(lane.waiting)

    async def _take(self, lane: _Lane, job: _Job, record: Conversation | None) -> None:
        conversation: OpenConversation | None = None

        async def turn() -> None:
            nonlocal conversation
            conversation = OpenConversation(
                self._records, record or await self._records.load(Conversation, job.incoming.key)
            )
            await self._turns.take(job.incoming, conversation, job.line)

        def end(it: Conversation) -> None:
            it.inbox = [each for each in it.inbox if each.id != job.id]

        # In a task of its own, which "stop" cancels without cancelling the lane.
        lane.running = job, (task := asyncio.create_task(turn()))
        try:
            await task
        except asyncio.CancelledError:
            if (lane_task := asyncio.current_task()) and lane_task.cancelling():
                raise
        if conversation:
            conversation.edit(end)
            await conversation.save()
            if not lane.tidying:
                lane.tidying = True
                self._spawn(self._tidy(lane, conversation.now))

    async def _tidy(self, lane: _Lane, conversation: Conversation) -> None:
        try:
            await self._turns.tidy(conversation)
        finally:
            lane.tidying = False

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                log_fault(log, "Work in the background failed", error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)
