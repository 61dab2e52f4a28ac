"""Plain text."""

import re
from pathlib import Path

from chardet import EncodingEra, detect

from askdesk.search.reading.document import Block, Document, Heading, Paragraph, Part, Unreadable, tidy

_UNDERLINED = re.compile(r"^(\S.{0,99})\n(={3,}|-{3,})[ \t]*$", re.MULTILINE)
_UNPRINTED = re.compile(r"\x1b\[[\d;]*m|[\0\ufeff]")
_HASHED = re.compile(r"(#{1,6}) +(\S.*)")
_WRAPPED = re.compile(r"(?<=[^\n]{50})\n(?![ \t]*(?:[-*•]|\d+[.)]) )")


def decode(path: Path) -> str:
    content = path.read_bytes()
    found = detect(content, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(content) + 1, prefer_superset=True)
    if found["encoding"] is None:
        raise Unreadable("is not text in any known encoding: save it as UTF-8")
    text = _UNPRINTED.sub("", content.decode(found["encoding"], "replace"))
    # Markdown takes "##" and a no-break space, which pasting from a web page leaves, for no heading.
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")


def read_text(path: Path) -> Document:
    return Document([Part(text_blocks(decode(path)))])


def text_blocks(text: str) -> list[Block]:
    """A heading is underlined, starts with `#`, or is a short line in capitals above other text."""
    text = _UNDERLINED.sub(lambda found: f"\n{'#' if found[2][0] == '=' else '##'} {found[1]}\n", text)
    blocks: list[Block] = []
    pieces = [piece.strip() for piece in re.split(r"\n\s*\n", text)]
    for number, piece in enumerate(pieces, 1):
        first, _, rest = piece.partition("\n")
        if hashed := _HASHED.fullmatch(first):
            blocks.append(Heading(tidy(hashed[2]), len(hashed[1])))
        elif _shouts(first) and not rest.isupper() and (rest or number < len(pieces)):
            blocks.append(Heading(tidy(first), 3))
        else:
            rest = piece
        if paragraph := unwrapped(rest):
            blocks.append(Paragraph(paragraph))
    return blocks


def unwrapped(text: str) -> str:
    """Without the line breaks that only kept it within a width."""
    return "\n".join(line for each in _WRAPPED.sub(" ", text).split("\n") if (line := tidy(each)))


def _shouts(line: str) -> bool:
    return 3 < len(line) <= 60 and line.isupper() and re.fullmatch(r"[\d. ]*[^\d.!,:]+", line) is not None
