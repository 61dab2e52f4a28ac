"""The interface that a database must offer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from askdesk.errors import StoreError


class Conflict(Exception):
    """Someone else wrote the record first. Read it again and retry."""


class Unavailable(StoreError):
    """A failure that may pass. A write that ends in it may still have been made."""


@dataclass(frozen=True)
class Record:
    kind: str
    key: str
    version: int
    """Of the format of `body`."""
    body: str
    """JSON."""
    etag: str | None = None
    """As it was read. None for a record that is new."""
    users: frozenset[str] = frozenset()
    """The people whom it holds something about."""
    pending: bool = False
    """It holds work that is not finished."""
    expires: float | None = None
    """Unix time, after which it counts as gone."""


class Store(ABC):
    """Every method raises `StoreError` when the database fails."""

    @abstractmethod
    async def get(self, kind: str, key: str) -> Record | None: ...

    @abstractmethod
    async def put(self, record: Record) -> str:
        """Write it and return the new etag, or raise `Conflict` if the stored etag is not the record's."""

    @abstractmethod
    async def delete(self, kind: str, key: str) -> None: ...

    @abstractmethod
    async def find(self, kind: str, *, user: str | None = None, pending: bool = False) -> list[Record]:
        """The records of a kind: all, those about one user, or those with pending work."""

    @abstractmethod
    async def sweep(self) -> None:
        """Erase what has expired or been deleted, so that it cannot be recovered."""

    @abstractmethod
    async def close(self) -> None: ...
