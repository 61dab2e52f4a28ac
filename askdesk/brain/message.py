"""What the asker sent, as the brain takes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from askdesk.brain.panel import AnyExpert


@dataclass(frozen=True)
class Image:
    media_type: str
    content: bytes


@dataclass(frozen=True)
class Message:
    text: str
    quoted: str = ""
    """The message that this one replies to."""
    images: Sequence[Image] = ()
    attached: Sequence[AnyExpert] = ()
    """Experts on the files that were dropped in this conversation."""
