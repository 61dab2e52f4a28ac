"""Plain text to and from the terminal."""

import re
import sys

from askdesk.markdown import clip

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Without the control characters by which a source or a user could drive the terminal."""
    return _CONTROL.sub("", text)


def one_line(text: str, most: int = 600) -> str:
    return clip("".join(filter(str.isprintable, " ".join(text.split()))), most)


def read_line(prompt: str) -> str | None:
    """None at the end of the input, and on Ctrl+C."""
    try:
        return input(prompt if sys.stdin.isatty() else "").strip()
    except (EOFError, KeyboardInterrupt):
        return None
