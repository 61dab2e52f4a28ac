"""Who works on a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from askdesk.brain.panel import AnyExpert
from askdesk.brain.ranker import Ranker
from askdesk.settings import Settings

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel


@dataclass(frozen=True)
class Team:
    settings: Settings
    model: "ChatModel | None"
    experts: Sequence[AnyExpert]
    """Only those that the asker may use."""
    faults: Mapping[str, str]
    ranker: Ranker
    general: bool = False
    """It is meant to have no experts, and to answer from what the model knows."""
