"""The records of a conversation on the chat page. Each has the conversation's id as its key."""

import time
from typing import Any, ClassVar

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

    user: PageUser | None = None

    def users(self) -> frozenset[str]:
        return frozenset({self.user.key} if self.user else ())

    def expires(self) -> float:
        return time.time() + LIFETIME


class Transcript(Stored):
    """The newest messages, to show again after a reload."""

    kind: ClassVar[str] = "transcript"

    owner: str = ""
    watermark: int = 0
    """How many activities there have been in all."""
    activities: list[str] = Field(default_factory=list)
    """Each as JSON, ready to send."""

    def users(self) -> frozenset[str]:
        return frozenset({self.owner})

    def expires(self) -> float:
        return time.time() + LIFETIME


Wire = dict[str, Any]
"""An activity as it is sent."""
