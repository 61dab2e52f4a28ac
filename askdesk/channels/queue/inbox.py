"""Taking activities in: each is stored in its conversation's record before it is acknowledged."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from hashlib import sha256

from cachetools import TTLCache

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line
from askdesk.channels.queue.lanes import Lanes, Turns
from askdesk.channels.queue.load import Load
from askdesk.errors import Refused
from askdesk.state.conversation import Accepted, Conversation, OpenConversation
from askdesk.state.instances import Instances
from askdesk.state.records import Records
from askdesk.state.store import Unavailable

_MOST_SEEN = 200
_SECONDS_TO_STORE = 10
"""A channel waits 15 for its acknowledgement."""


class _Resent(Exception):
    pass


class _Awaited(Exception):
    """It is stored already, and has lost the caller that waited for its replies. The new caller takes that place."""


class Inbox:
    def __init__(self, records: Records, instances: Instances, lanes: Lanes, load: Load, turns: Turns) -> None:
        self._records = records
        self._instances = instances
        self._lanes = lanes
        self._load = load
        self._turns = turns
        self._just_told: TTLCache[tuple[str, str], bool] = TTLCache(100_000, 5)

    async def accept(self, incoming: Incoming, line: Line | None = None) -> bool:
        """Returns once the activity is safely stored, or False if it is resent or refused.

        Given a `line` to answer on, it waits for the turn too.
        """
        if incoming.thumb:
            async with _in_time():
                conversation = await self._records.load(Conversation, incoming.key)
                await self._turns.take(incoming, OpenConversation(self._records, conversation), line)
        elif incoming.type == "message" or (incoming.type == "conversationUpdate" and incoming.added):
            entry = _entry(incoming, direct=line is not None)
            try:
                async with self._lanes.answering_on(line, entry, incoming.key), _in_time():
                    with suppress(_Awaited):
                        await self._enqueue(incoming, entry)
            except _Resent:
                return False
            except Refused as refusal:
                await self._refuse(incoming, str(refusal), line)
                return False
        return True

    async def _enqueue(self, incoming: Incoming, entry: Accepted) -> None:
        stopped: list[str] = []

        def store(conversation: Conversation) -> None:
            waits = any(each.id == entry.id and each.direct for each in conversation.inbox)
            if entry.id in conversation.seen and not waits:
                raise _Resent
            if entry.direct and conversation.holder not in ("", self._instances.own):
                raise Unavailable("another instance is answering in this conversation, and cannot reply from here")
            if waits:
                raise _Awaited
            if incoming.says_stop:  # In a shared chat, other people's questions go on.
                stopped[:] = [each.id for each in conversation.inbox if each.user == entry.user]
                conversation.inbox = [entry.model_copy(), *(it for it in conversation.inbox if it.user != entry.user)]
            else:
                self._load.check(incoming, conversation)
                conversation.inbox.append(entry.model_copy())
            conversation.shared = conversation.shared or incoming.shared
            conversation.anonymous = incoming.anonymous
            conversation.seen = [*conversation.seen, entry.id][-_MOST_SEEN:]
            if not conversation.lease:
                conversation.lease = lease
                conversation.begin_next()

        # One at a time, or writes that collide and are tried again would change places.
        async with self._lanes.door(incoming.key):
            await self._instances.revive()
            with self._lanes.new_lease() as lease:
                conversation = await self._records.update(Conversation, incoming.key, store)
                if conversation.lease == lease:
                    self._lanes.start(conversation, begun=True)
        self._load.count(incoming)
        self._lanes.stop(stopped)
        if stopped and conversation.holder != self._instances.own:
            await self._instances.ask_to_stop(conversation.holder, stopped)

    async def _refuse(self, incoming: Incoming, why: str, line: Line | None) -> None:
        if line:
            await self._turns.tell(incoming, why, line)
        elif (incoming.key + incoming.user, why) not in self._just_told:  # A flood gets no flood in return.
            self._just_told[incoming.key + incoming.user, why] = True
            self._lanes.spawn(self._turns.tell(incoming, why, None))


def _entry(incoming: Incoming, *, direct: bool) -> Accepted:
    named = f"{incoming.key} {incoming.type} {incoming.id or secrets.token_hex()}"  # A resend may have a new timestamp.
    activity = incoming.model_dump(mode="json", exclude_defaults=True)
    digest = sha256(named.encode()).hexdigest()[:16]
    return Accepted(id=digest, user=incoming.user, activity=activity, at=time.time(), direct=direct)


@asynccontextmanager
async def _in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(_SECONDS_TO_STORE):
            yield
    except TimeoutError:
        raise Unavailable(f"the store took more than {_SECONDS_TO_STORE} seconds") from None
