"""Which instances of the bot are alive. Each keeps a record that expires soon after it dies."""

import asyncio
import logging
import math
import secrets
import time
from contextlib import suppress
from typing import ClassVar

from pydantic import Field

from askdesk.errors import StoreError
from askdesk.state.records import Records, Stored
from askdesk.state.store import Conflict

log = logging.getLogger(__name__)

LIFE_SECONDS = 15.0


class Instance(Stored):
    kind: ClassVar[str] = "instance"

    until: float = 0
    stops: list[str] = Field(default_factory=list)
    """Turns of its that were stopped by a message to another instance."""

    def expires(self) -> float:
        return self.until


class Instances:
    def __init__(self, records: Records) -> None:
        self._records = records
        self.own = secrets.token_hex(8)
        self.others: frozenset[str] = frozenset()
        """As of the last beat."""
        self._alive_until = -math.inf
        self._beating = asyncio.Lock()
        self._stops: list[str] = []

    @property
    def lapsed(self) -> bool:
        """Others take this instance for dead."""
        return self._alive_until <= time.monotonic()

    @property
    def lapsing(self) -> bool:
        """They are about to, given a margin for their clocks and for noticing."""
        return self._alive_until <= time.monotonic() + LIFE_SECONDS / 3

    async def beat(self) -> list[str]:
        """Show that this instance is alive, and see who else is. Returns the turns that it was asked to stop."""
        async with self._beating:
            await self._renew()
        stops, self._stops = self._stops, []
        return stops

    async def revive(self) -> None:
        """Before a lease is taken. Or after an outage, another instance would take the conversation over as well."""
        if self.lapsing:
            async with self._beating:
                if self.lapsing:
                    await self._renew()

    async def _renew(self) -> None:
        while True:
            found = {each.key: each for each in await self._records.find(Instance, readable=True)}
            own, started = found.pop(self.own, Instance(key=self.own)), time.monotonic()
            self.others = frozenset(found)
            self._stops += own.stops  # Now, as the write that clears them may be made and yet fail.
            own.stops, own.until = [], time.time() + LIFE_SECONDS
            with suppress(Conflict):
                await self._records.save(own)
                if own.key == self.own:
                    self._alive_until = started + LIFE_SECONDS
                    return

    async def ask_to_stop(self, instance: str, turns: list[str]) -> None:
        try:
            await self._records.update(Instance, instance, lambda it: it.stops.extend(turns))
        except StoreError as error:
            log.warning("Another instance could not be told to stop a turn: %s", error)

    def start_anew(self) -> None:
        """Under another name, so that what it held under the old one is free for any instance to take."""
        self.own, self._alive_until = secrets.token_hex(8), -math.inf

    async def leave(self) -> None:
        """So that others take over at once. If it fails, they do when the record expires."""
        with suppress(StoreError):
            await self._records.delete(Instance(key=self.own))
