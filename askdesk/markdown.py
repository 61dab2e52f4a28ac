"""Keeping other people's text as text inside Markdown."""

import re

ADDRESS = r"https?://[^\s<>\[\]`\"'|\\]+"
_MARKUP = re.compile(rf"({ADDRESS})|[\\`*\[<|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|\$(?![\d\s])")
_BLOCK_START = re.compile(r"^([ \t]*)(?:([#>]|[+=-](?=[\s=-]|$))|(\d+)([.)])(?=\s))", re.MULTILINE)
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


def escape(text: str) -> str:
    """Markdown that reads as `text`. Web addresses are left whole, as a backslash would change where they lead."""
    inline = _MARKUP.sub(lambda found: found[1] or "\\" + found[0], text)
    return _BLOCK_START.sub(lambda found: f"{found[1]}{found[3] or ''}\\{found[2] or found[4]}", inline)


def unescape(markdown: str) -> str:
    return _ESCAPED.sub(r"\1", markdown)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
