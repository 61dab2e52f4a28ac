"""Files that users drop in a chat, and results that they can download."""

import asyncio
import re
import secrets
import time
from abc import ABC, abstractmethod
from hashlib import sha256
from pathlib import Path

from askdesk.errors import StoreError


class Blobs(ABC):
    @abstractmethod
    async def put(self, content: bytes, *, user: str, expires: float) -> str:
        """Keep it until `expires` (Unix time), and return its name, which cannot be guessed."""

    @abstractmethod
    async def get(self, name: str) -> bytes | None: ...

    @abstractmethod
    async def delete(self, name: str) -> None: ...

    @abstractmethod
    async def forget(self, user: str) -> None: ...

    @abstractmethod
    async def sweep(self) -> None:
        """Delete what has expired."""


class FolderBlobs(Blobs):
    """A file is named `v1-EXPIRY-OWNER-RANDOM`, so the folder needs no index."""

    _NAME = re.compile(r"v1-(\d+)-[0-9a-f]{16}-[0-9a-f]{32}")

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    async def put(self, content: bytes, *, user: str, expires: float) -> str:
        name = f"v1-{int(expires) + 1}-{_digest(user)}-{secrets.token_hex(16)}"

        def write() -> None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)

        try:
            await asyncio.to_thread(write)
        except OSError as error:
            raise StoreError(f"{self._folder}: {error.strerror}") from error
        return name

    async def get(self, name: str) -> bytes | None:
        if not self._NAME.fullmatch(name) or self._expired(name):
            return None
        try:
            return await asyncio.to_thread((self._folder / name).read_bytes)
        except FileNotFoundError:
            return None

    async def delete(self, name: str) -> None:
        if self._NAME.fullmatch(name):
            await asyncio.to_thread((self._folder / name).unlink, missing_ok=True)

    async def forget(self, user: str) -> None:
        for name in await self._names(f"v1-*-{_digest(user)}-*"):
            await self.delete(name)

    async def sweep(self) -> None:
        for name in filter(self._expired, await self._names("v1-*")):
            await self.delete(name)

    async def _names(self, pattern: str) -> list[str]:
        return await asyncio.to_thread(lambda: [path.name for path in self._folder.glob(pattern)])

    def _expired(self, name: str) -> bool:
        parts = self._NAME.fullmatch(name)
        return parts is not None and int(parts[1]) <= time.time()


def _digest(user: str) -> str:
    return sha256(user.encode()).hexdigest()[:16]
