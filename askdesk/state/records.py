"""Typed records over a store, and the compare-and-swap loop that changes them."""

import asyncio
import random
from collections.abc import Callable
from typing import ClassVar, TypeVar

from pydantic import BaseModel, ValidationError

from askdesk.errors import StoreError
from askdesk.state.store import Conflict, Record, Store

_ATTEMPTS = 30


class Stored(BaseModel):
    """A kind of record. Every field has a default, so that a record that is not there reads as an empty one."""

    kind: ClassVar[str]
    version: ClassVar[int] = 1

    key: str = ""
    etag: str | None = None

    def users(self) -> frozenset[str]:
        return frozenset()

    def pending(self) -> bool:
        return False

    def expires(self) -> float | None:
        return None


R = TypeVar("R", bound=Stored)


class Records:
    def __init__(self, store: Store) -> None:
        self.store = store

    async def load(self, model: type[R], key: str) -> R:
        record = await self.store.get(model.kind, key)
        return _read(model, record) if record else model(key=key)

    async def find(self, model: type[R], *, user: str | None = None, pending: bool = False) -> list[R]:
        return [_read(model, record) for record in await self.store.find(model.kind, user=user, pending=pending)]

    async def save(self, value: Stored) -> None:
        """Raises `Conflict` if it was written since it was read."""
        body = value.model_dump_json(exclude={"key", "etag"}, exclude_defaults=True)
        value.etag = await self.store.put(
            Record(
                value.kind, value.key, value.version, body, value.etag, value.users(), value.pending(), value.expires()
            )
        )

    async def update(self, model: type[R], key: str, change: Callable[[R], object]) -> R:
        """Apply `change` to the newest copy. It may be called more than once, and may raise to write nothing."""
        for attempt in range(_ATTEMPTS):
            value = await self.load(model, key)
            change(value)
            try:
                await self.save(value)
            except Conflict:
                await asyncio.sleep(random.uniform(0, 0.005 * attempt))
            else:
                return value
        raise StoreError(f"a {model.kind} record kept changing while it was being written")

    async def delete(self, value: Stored) -> None:
        await self.store.delete(value.kind, value.key)


def _read(model: type[R], record: Record) -> R:
    if record.version > model.version:
        raise StoreError(f"a {record.kind} record has format {record.version}, from a newer askdesk: upgrade askdesk")
    try:
        value = model.model_validate_json(record.body)
    except ValidationError:  # Its message would put what people wrote in the log.
        raise StoreError(f"the {record.kind} record {record.key} is damaged") from None
    value.key, value.etag = record.key, record.etag
    return value
