"""What the owner learns from: thumbs, comments, and questions that found no source. None names the asker."""

from datetime import UTC, datetime
from typing import ClassVar, Literal

from pydantic import Field

from askdesk.state.records import Stored


class Remark(Stored):
    kind: ClassVar[str] = "feedback"
    ages: ClassVar[bool] = True

    verdict: Literal["like", "dislike", "unanswered"] = "unanswered"
    day: str = ""
    """No clock time: with the server's log, it would tell who asked."""
    question: str = ""
    answer: str = ""
    comment: str = ""
    sources: list[str] = Field(default_factory=list)
    times: int = 0

    def date_today(self) -> None:
        self.day = datetime.now(UTC).date().isoformat()
