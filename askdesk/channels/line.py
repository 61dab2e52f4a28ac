"""The way back to one conversation, and trying again when it fails."""

import asyncio
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")
Wire = dict[str, Any]
"""An activity as it is sent."""

FIRST_WAIT = 0.25
_ATTEMPTS = 9
_PATIENCE = 180


class Rejected(Exception):
    """The channel did not take a request. Status 0 means that no reply came."""

    def __init__(self, status: int, code: str = "", message: str = "", retry_after: float = 0) -> None:
        super().__init__(f"{status} {code}".strip() if status else message)
        self.status = status
        self.code = code
        self.message = message
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        return self.status in (0, 412, 429) or self.status >= 500

    @property
    def too_large(self) -> bool:
        return self.status == 413 or "too large" in self.message.lower()


def retry_after(headers: Mapping[str, str] | None) -> int:
    """The seconds that a service asks to be left alone for."""
    written = headers.get("Retry-After", "") if headers else ""
    return int(written) if written.isdecimal() else 0


class Line(ABC):
    """Both methods raise `Rejected`."""

    @abstractmethod
    async def send(self, activity: Wire) -> str:
        """Returns the activity's id, if the channel gives one."""

    async def edit(self, message_id: str, activity: Wire) -> None:
        raise Rejected(405, "NotSupported")


class BufferLine(Line):
    """For a caller that wants the replies in the body of the response."""

    def __init__(self) -> None:
        self.activities: list[Wire] = []

    async def send(self, activity: Wire) -> str:
        if activity["type"] != "typing":
            self.activities.append(activity)
        return ""


async def persistently(request: Callable[[], Awaitable[T]], *, least_wait: float = 0, seconds: float = _PATIENCE) -> T:
    """Repeat a request while the failure may pass: for about a minute, or as the service asks, within `seconds`."""
    deadline = time.monotonic() + seconds
    for attempt in range(_ATTEMPTS - 1):
        try:
            return await request()
        except Rejected as rejected:
            wait = max(rejected.retry_after, least_wait, FIRST_WAIT * 2**attempt * random.uniform(0.8, 1.2))
            if not rejected.passing or time.monotonic() + wait > deadline:
                raise
        await asyncio.sleep(wait)
    return await request()
