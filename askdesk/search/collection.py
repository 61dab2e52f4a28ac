"""What the documents expert needs from a back end: the local index, or Azure AI Search."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from askdesk.asker import Asker
from askdesk.expert import Progress, Refreshed
from askdesk.search.chunking import Chunk
from askdesk.search.query import Query


@dataclass(frozen=True)
class Hit:
    source: str
    number: int | None
    """Its place among the file's chunks, where that is known."""
    chunk: Chunk
    score: float
    """From 0 to 1, how likely it is to bear on the question. It means the same in a collection of any size."""
    restricted: bool = False
    around: Mapping[int, Chunk] = field(default_factory=dict)
    """The chunks before and after it, by number."""


@dataclass(frozen=True)
class Found:
    hits: Sequence[Hit] = ()
    """Best first."""
    rarity: Mapping[str, float] = field(default_factory=dict)
    """How telling each of the query's words is, where the back end knows."""


class Collection(ABC):
    bar = 0.5
    """The score that a hit must reach, unless the owner sets another."""

    @abstractmethod
    async def open(self) -> bool:
        """Whether an earlier run's index can serve while `refresh` works."""

    @abstractmethod
    async def refresh(self, progress: Progress) -> Refreshed: ...

    @abstractmethod
    async def search(self, query: Query, asker: Asker, limit: int, least: float = 0) -> Found:
        """Only among the files that this asker may see. No hit scores less than `least`."""

    @abstractmethod
    def holds(self, source: str) -> bool: ...

    def languages(self) -> Sequence[str]:
        """Of the files that everyone may see, commonest first."""
        return ()

    async def openings(self, asker: Asker, tokens: int) -> list[Hit]:
        """The start of each file, as far as its share of `tokens` goes."""
        return []

    async def close(self) -> None:
        return None
