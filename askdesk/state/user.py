"""A user's record."""

from typing import ClassVar

from pydantic import Field

from askdesk.state.records import Stored


class User(Stored):
    kind: ClassVar[str] = "user"

    preferences: list[str] = Field(default_factory=list)

    def users(self) -> frozenset[str]:
        return frozenset({self.key})
