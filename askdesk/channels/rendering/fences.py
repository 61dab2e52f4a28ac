"""Telling code from prose in Markdown."""

import re

CODE_SPAN = r"(?P<ticks>`+)(?!`).{1,500}?(?<!`)(?P=ticks)(?!`)"
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})(.*)")


def after_line(opening: str, line: str) -> str:
    """The line that opened the code block that is open after `line`, given the one before it. Empty in prose."""
    found = _FENCE.match(line)
    if not opening:
        return line if found else ""
    return "" if found and found[1].startswith(closing(opening).strip()) and not found[2].strip() else opening


def closing(opening: str) -> str:
    found = _FENCE.match(opening)
    return opening[: found.end(1)] if found else ""


def close_code(markdown: str) -> str:
    """The text, with a code block that it ends in closed."""
    opening = ""
    for line in markdown.split("\n"):
        opening = after_line(opening, line)
    return f"{markdown}\n{closing(opening)}" if opening else markdown
