"""What all of a bot's models have spent, and whether they may spend more."""

from dataclasses import dataclass


@dataclass
class Meter:
    tokens: int = 0
    resting: str = ""
    """While it holds a reason, as a sentence with no full stop, no model is called."""
