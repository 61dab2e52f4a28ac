"""Typed records over a store, and the compare-and-swap loop that changes them."""

import asyncio
import copy
import json
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Self, TypeVar

from cachetools import TTLCache
from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from askdesk.errors import StoreError
from askdesk.state.store import Conflict, Record, Store, Unavailable

log = logging.getLogger(__name__)

MOST_BYTES = 1_500_000
"""Of a record's body, as Cosmos DB is sent it. An item may have 2 MB."""
_ATTEMPTS = 30
_CACHED_CHARACTERS = 8_000_000


class Unstorable(StoreError):
    """What the record holds is at fault, so it is no use to try again."""


class Unreadable(StoreError):
    """The record is damaged, or in a newer askdesk's format."""


class Stored(BaseModel):
    """A kind of record. Every field has a default, so that a record that is not there reads as an empty one."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1
    ages: ClassVar[bool] = False
    """Whether the owner's retention setting applies."""

    key: str = ""
    etag: str | None = None

    def users(self) -> frozenset[str]:
        return frozenset()

    def pending(self) -> bool:
        return False

    def expires(self) -> float | None:
        return None

    def shrink(self) -> bool:
        """Drop what is least needed, as the record is too large. False if nothing can go."""
        return False


R = TypeVar("R", bound=Stored)
T = TypeVar("T")


def weigh(text: str) -> int:
    """Its bytes inside JSON that is all ASCII."""
    return len(json.dumps(text))


class Records:
    def __init__(self, store: Store, *, retention_days: float | None = None) -> None:
        self.store = store
        self.alone: Callable[[], bool] = lambda: True
        """Whether no other instance is at work on the store. It decides only what is worth trying first."""
        self._retention = retention_days * 86_400 if retention_days else math.inf
        self._patience = 0.0
        self._written: TTLCache[tuple[str, str], Record] = TTLCache(
            _CACHED_CHARACTERS, 600, getsizeof=lambda record: len(record.body) + 1000
        )

    def patient(self, seconds: float) -> Self:
        """The same records, for work that nobody would send again: it waits while the store is unavailable."""
        patient = copy.copy(self)
        patient._patience, patient.alone = seconds, lambda: self.alone()
        return patient

    async def load(self, model: type[R], key: str) -> R:
        record = await self._try(lambda: self.store.get(model.kind, key))
        return _read(model, record) if record else model(key=key)

    async def find(self, model: type[R], *, pending: bool = False, readable: bool = False) -> list[R]:
        """With `readable`, one that is damaged or too new is logged and left out."""
        found = []
        for record in await self._try(lambda: self.store.find(model.kind, pending=pending)):
            try:
                found.append(_read(model, record))
            except Unreadable as error:
                if not readable:
                    raise
                log.error("%s", error)
        return found

    async def about(self, model: type[Stored], user: str) -> list[Record]:
        """Those that hold something about the user, unread, and so whatever their format."""
        return await self._try(lambda: self.store.find(model.kind, user=user))

    async def save(self, value: Stored) -> None:
        """Raises `Conflict` if it was written since it was read."""
        body, expires = _body(value), value.expires()
        if value.ages and not value.pending() and self._retention < math.inf:
            expires = min(expires or math.inf, time.time() + self._retention)
        record = Record(value.kind, value.key, value.version, body, value.etag, value.users(), value.pending(), expires)
        value.etag = await self._try(lambda: self.store.put(record))
        self._written[value.kind, value.key] = replace(record, etag=value.etag)

    async def update(self, model: type[R], key: str, change: Callable[[R], object]) -> R:
        """Apply `change` to the newest copy. It may be called more than once, and may raise to write nothing."""
        # What was last written from here is most often still the newest, which saves a read. The etag tells.
        last = self._written.pop((model.kind, key), None)
        if last and self.alone() and (last.expires is None or last.expires > time.time()):
            with suppress(Conflict, _Doubted):
                return await self._change(_read(model, last), _doubting(change))
        for attempt in range(_ATTEMPTS):
            with suppress(Conflict):
                return await self._change(await self.load(model, key), change)
            await asyncio.sleep(random.uniform(0, 0.005 * attempt))
        raise Unavailable(f"a {model.kind} record kept changing while it was being written")

    async def delete(self, value: Stored) -> None:
        self._written.pop((value.kind, value.key), None)
        await self._try(lambda: self.store.delete(value.kind, value.key))

    async def _change(self, value: R, change: Callable[[R], object]) -> R:
        change(value)
        await self.save(value)
        return value

    async def _try(self, request: Callable[[], Awaitable[T]]) -> T:
        deadline, wait = time.monotonic() + self._patience, 0.1
        while True:
            try:
                return await request()
            except Unavailable:
                if time.monotonic() + wait > deadline:
                    raise
            await asyncio.sleep(wait * random.uniform(0.5, 1))
            wait = min(wait * 2, 2)


class _Doubted(Exception):
    """A change was refused, but on a copy that may be stale."""


def _doubting(change: Callable[[R], object]) -> Callable[[R], object]:
    def attempt(value: R) -> None:
        try:
            change(value)
        except Exception:
            raise _Doubted from None

    return attempt


def _body(value: Stored) -> str:
    while True:
        try:
            body = value.model_dump_json(exclude={"key", "etag"}, exclude_defaults=True)
            from_json(body)  # pydantic writes deeper nesting than it reads.
        except ValueError:
            raise Unstorable(f"a {value.kind} record is nested too deeply, or holds half a character") from None
        if len(body) * 12 < MOST_BYTES or weigh(body) <= MOST_BYTES:  # No character takes more than 12.
            return body
        if not value.shrink():
            raise Unstorable(f"a {value.kind} record is larger than the limit of {MOST_BYTES:,} bytes")


def _read(model: type[R], record: Record) -> R:
    if record.version > model.version:
        raise Unreadable(f"a {record.kind} record has format {record.version}, from a newer askdesk: upgrade askdesk")
    try:
        value = model.model_validate_json(record.body)
    except ValidationError:  # Its message would put what people wrote in the log.
        raise Unreadable(f"the {record.kind} record {record.key} is damaged") from None
    value.key, value.etag = record.key, record.etag
    return value
