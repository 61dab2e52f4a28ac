"""Staying known to be alive, and taking over the conversations of an instance that is not."""

import asyncio
import logging
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from askdesk.channels.queue.lanes import Lanes
from askdesk.errors import StoreError
from askdesk.state.conversation import Conversation
from askdesk.state.instances import Instances
from askdesk.state.records import Records
from askdesk.state.store import Conflict

log = logging.getLogger(__name__)

BEAT_SECONDS = 3.0
_SCAN_SECONDS = 15
"""An instance that dies is noticed sooner. This finds what a failed write left with a lease and nobody at work."""


class Watch:
    def __init__(self, records: Records, instances: Instances, lanes: Lanes, *, registered: bool) -> None:
        # With no app id it could not answer Teams, and with one it would send its token to any local address.
        self._foreign = "local" if registered else "channel"
        self._records = records
        self._instances = instances
        self._lanes = lanes
        self._scan_due = asyncio.Event()

    async def run(self) -> None:
        await asyncio.gather(self._beat_on(), self._scan_on())

    async def _beat_on(self) -> None:
        instances, failed = self._instances, False
        while True:
            await asyncio.sleep(BEAT_SECONDS / 4 if failed else BEAT_SECONDS)
            if instances.lapsed:  # As after the process was frozen.
                self._let_go()
            try:
                async with asyncio.timeout(BEAT_SECONDS):
                    await self._beat()
                failed = False
            except (StoreError, TimeoutError) as error:
                if not failed:
                    log.warning("This instance cannot show that it is alive: %s", str(error) or "the store is slow")
                failed = True
            if failed and instances.lapsing:
                self._let_go()

    def _let_go(self) -> None:
        """Another instance takes over, and a late answer from here would come twice, and out of order."""
        if self._instances.others and self._lanes.busy:
            log.error("This instance has not reached the store for too long, so its turns are left to be taken over")
            self._lanes.abandon()
            self._instances.start_anew()

    async def _beat(self) -> None:
        before = self._instances.others
        try:
            self._lanes.stop(await self._instances.beat())
        finally:
            if before - self._instances.others:
                self._scan_due.set()

    async def _scan_on(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._scan_due.wait(), _SCAN_SECONDS)
            self._scan_due.clear()
            try:
                await self.take_up_unanswered()
            except StoreError as error:
                log.warning("Unanswered questions could not be looked for: %s", error)
                await asyncio.sleep(BEAT_SECONDS)
                self._scan_due.set()

    async def take_up_unanswered(self) -> None:
        pending = await self._records.find(Conversation, pending=True, readable=True)
        # Afterwards, since an instance shows that it is alive before it takes a lease.
        if any(map(self._is_orphan, pending)):
            await self._beat()
        for conversation in random.sample(pending, len(pending)):  # Each instance starts elsewhere.
            if self._is_orphan(conversation) and not self._lanes.draining:
                await self._take_over(conversation)

    def _is_orphan(self, conversation: Conversation) -> bool:
        held = conversation.holder in self._instances.others or self._lanes.holds(conversation.lease)
        return not held and conversation.inbox[0].activity.get("via") != self._foreign

    async def _take_over(self, conversation: Conversation) -> None:
        old = conversation.lease
        with self._lanes.new_lease() as lease:
            while conversation.inbox and conversation.lease in (old, lease):
                conversation.lease = lease
                try:
                    await self._records.save(conversation)
                except Conflict:
                    conversation = await self._records.load(Conversation, conversation.key)
                else:
                    self._lanes.start(conversation, begun=False)
                    return


@asynccontextmanager
async def keep_watch(records: Records, instances: Instances, lanes: Lanes, *, registered: bool) -> AsyncIterator[Watch]:
    """Enter before the first activity is accepted, and leave after the last turn."""
    await instances.beat()
    watch = Watch(records, instances, lanes, registered=registered)
    task = asyncio.create_task(watch.run())
    try:
        yield watch
    finally:
        task.cancel()
        await asyncio.gather(task, lanes.drain(0), return_exceptions=True)
        await instances.leave()
