"""A Decision, which yields one of its labels or nothing."""

import re
from collections.abc import Collection

from askdesk.programs.steps import as_label

_DECORATION = " \t*_`\"'.!:,#>-[]()"


def label_in(reply: str, labels: Collection[str]) -> str | None:
    """The label that a model's reply ends on, or opens with. One that it only mentions on the way does not count."""
    lines = [line for line in reply.splitlines() if line.strip(_DECORATION + "\r")] or [""]
    opening = re.match(r"\W*(\w+)(?:\**[.:,]|\s+[-–—(])", lines[0])
    last_sentence = re.split(r"[.:!?][*\s]+(?=\S)", lines[-1])[-1]
    for candidate in (lines[-1], last_sentence, lines[0], opening[1] if opening and opening[1].isupper() else ""):
        for label in (as_label(candidate), as_label(candidate.strip(_DECORATION))):
            if label in labels:
                return label
    return None
