"""The records of the chat page. Those of a conversation have its id as their key."""

import time
from typing import ClassVar

from pydantic import BaseModel, Field

from askdesk.state.records import Stored

LIFETIME = 30 * 86_400


class PageUser(BaseModel, frozen=True):
    """Someone on the chat page, as the server knows them."""

    id: str
    name: str = ""
    subject: str = ""
    """Who the host site says they are. Empty for an anonymous browser."""
    email: str = ""
    groups: tuple[str, ...] = ()
    vouched_until: float = 0

    @property
    def key(self) -> str:
        """Of their records."""
        return f"page:{self.id}"


class Visit(Stored):
    """Whom a conversation on Azure's Direct Line was opened for. Its activities can claim to be from anyone."""

    kind: ClassVar[str] = "visit"
    ages: ClassVar[bool] = True

    user: PageUser | None = None

    def users(self) -> frozenset[str]:
        return frozenset({self.user.key} if self.user else ())

    def expires(self) -> float:
        return time.time() + LIFETIME


class Seat(Stored):
    """The conversation that a user is in, in whichever browser. Its key is their id."""

    kind: ClassVar[str] = "seat"

    conversation: str = ""

    def expires(self) -> float:
        return time.time() + LIFETIME


class Transcript(Stored):
    """The newest messages, to show again after a reload."""

    kind: ClassVar[str] = "transcript"
    ages: ClassVar[bool] = True

    owner: str = ""
    watermark: int = 0
    """How many activities there have been in all."""
    activities: list[str] = Field(default_factory=list)
    """Each as JSON, ready to send."""

    def users(self) -> frozenset[str]:
        return frozenset({self.owner})

    def expires(self) -> float:
        return time.time() + LIFETIME

    def shrink(self) -> bool:
        del self.activities[: len(self.activities) // 4 + 1]
        return bool(self.activities)
