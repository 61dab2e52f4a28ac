"""Keeping other people's text as text inside Markdown."""

import re

ADDRESS = r"https?://[^\s<>\[\]`\"'|\\]+"
_MARKUP = re.compile(rf"({ADDRESS})|[\\`*\[<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\$(?![\d\s])")
_BLOCK_START = re.compile(r"^([ \t]*)(?:([#>]|[+=-](?=[\s=-]|$))|(\d+)([.)])(?=\s))", re.MULTILINE)
CODE = r"(?<![\\`])(`+|~{3,})(?!`)[\s\S]*?(?<!`)\1(?!`)"
"""A span or a block. Its one group is the fence."""
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


def escape(text: str) -> str:
    """Markdown that reads as `text`. Web addresses are left whole, as a backslash would change where they lead."""
    inline = _MARKUP.sub(lambda found: found[1] or "\\" + found[0], text)
    return _BLOCK_START.sub(lambda found: f"{found[1]}{found[3] or ''}\\{found[2] or found[4]}", inline)


def code(text: str) -> str:
    """Markdown that shows `text` exactly, and links none of it: a span if it is short and simple, else a block."""
    if len(text) <= 400 and text and text == text.strip() and not re.search(r"[`|\n\r]|\\$", text):
        return f"`{text}`"
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"\n{fence}\n{text}\n{fence}\n"


def unescape(markdown: str) -> str:
    return _ESCAPED.sub(r"\1", markdown)


def without_code(markdown: str) -> str:
    return re.sub(CODE, " ", markdown)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
