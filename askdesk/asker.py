"""Who is asking, and what they may see."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from pydantic import field_validator

from askdesk.settings import Section


@dataclass(frozen=True)
class Asker:
    id: str
    """The key of their stored records. It grants nothing."""
    name: str = ""
    member: bool = False
    verified_id: str = ""
    """Their Entra object id, or the subject that a host site vouched for, in lower case."""
    email: str = ""
    groups: frozenset[str] = frozenset()
    locale: str = "en-US"
    timezone: str = "UTC"
    shared: bool = False
    """Whether others can read this chat."""
    preferences: tuple[str, ...] = ()

    def today(self) -> date:
        try:
            return datetime.now(ZoneInfo(self.timezone)).date()
        except (KeyError, ValueError, OSError):  # The client chose the zone's name.
            return datetime.now(UTC).date()


class Access(Section):
    """A limit to some users and groups. With neither, it limits nothing."""

    users: frozenset[str] = frozenset()
    groups: frozenset[str] = frozenset()

    @field_validator("users", "groups")
    @classmethod
    def _fold_case(cls, ids: frozenset[str]) -> frozenset[str]:
        # An empty list reads as "nobody", and must not come to mean "everybody".
        if not ids or not all(map(str.strip, ids)):
            raise ValueError("is empty or holds an empty id: list the ids, or leave the key out")
        return frozenset(each.strip().lower() for each in ids)

    @property
    def limited(self) -> bool:
        return bool(self.users or self.groups)

    def admits(self, asker: Asker) -> bool:
        if not self.limited:
            return True
        listed = asker.verified_id in self.users or not self.groups.isdisjoint(asker.groups)
        return listed and asker.member and not asker.shared
