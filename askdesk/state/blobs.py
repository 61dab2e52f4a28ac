"""Files that users drop in a chat, and results that they can download."""

import asyncio
import re
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

from askdesk.errors import StoreError

T = TypeVar("T")

PREFIX = "v1-"
_NAME = re.compile(rf"{PREFIX}(?P<expires>\d+)-(?P<owner>[0-9a-f]{{16}})-[0-9a-f]{{32}}")


class Blobs(ABC):
    """A file is named `v1-EXPIRY-OWNER-RANDOM`, so there is no index to keep. Each method may raise `StoreError`."""

    async def put(self, content: bytes, *, user: str, expires: float) -> str:
        """Keep it until `expires` (Unix time), and return its name, which cannot be guessed."""
        name = f"{PREFIX}{int(expires) + 1}-{_digest(user)}-{secrets.token_hex(16)}"
        await self._write(name, content)
        return name

    async def get(self, name: str) -> bytes | None:
        parts = _NAME.fullmatch(name)
        return await self._read(name) if parts and not _expired(parts) else None

    async def delete(self, name: str) -> None:
        if _NAME.fullmatch(name):
            await self._remove(name)

    async def forget(self, user: str) -> None:
        await self._remove_all(lambda parts: parts["owner"] == _digest(user))

    async def sweep(self) -> None:
        await self._remove_all(_expired)

    async def _remove_all(self, chosen: Callable[[re.Match[str]], bool]) -> None:
        for name in await self._list():
            if (parts := _NAME.fullmatch(name)) and chosen(parts):
                await self._remove(name)

    @abstractmethod
    async def _write(self, name: str, content: bytes) -> None: ...

    @abstractmethod
    async def _read(self, name: str) -> bytes | None: ...

    @abstractmethod
    async def _remove(self, name: str) -> None:
        """One that is not there is no error."""

    @abstractmethod
    async def _list(self) -> list[str]: ...


class FolderBlobs(Blobs):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def _write(self, name: str, content: bytes) -> None:
        def write() -> None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)

        await self._run(write)

    async def _read(self, name: str) -> bytes | None:
        def read() -> bytes | None:
            try:
                return (self._folder / name).read_bytes()
            except FileNotFoundError:
                return None

        return await self._run(read)

    async def _remove(self, name: str) -> None:
        await self._run(lambda: (self._folder / name).unlink(missing_ok=True))

    async def _list(self) -> list[str]:
        return await self._run(lambda: [path.name for path in self._folder.glob(f"{PREFIX}*")])

    async def _run(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.to_thread(work)
        except OSError as error:
            raise StoreError(f"{self._folder}: {error.strerror}") from error


def _expired(parts: re.Match[str]) -> bool:
    return int(parts["expires"]) <= time.time()


def _digest(user: str) -> str:
    return sha256(user.encode()).hexdigest()[:16]
