"""Cutting a document into chunks that can each be found, read and cited alone."""

import csv
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import groupby

from askdesk.search.dates import date_in, is_dateline
from askdesk.search.reading.document import Block, Grid, Heading, Paragraph, Part
from askdesk.search.sentences import split_sentences, tokens_in
from askdesk.search.statements import Statement, labelled, statements_in

CHUNK_TOKENS = 280
_HEADING_CHARACTERS = 200


@dataclass(frozen=True)
class Chunk:
    text: str
    title: str
    heading: str = ""
    """The headings above it, outermost first: "Hotels > Limits"."""
    page: int | None = None
    place: str = ""
    date: str = ""
    url: str = ""
    csv: bool = False
    """Its text is a header and rows, with commas."""

    @property
    def in_context(self) -> str:
        return "\n".join(filter(None, [self.title, self.heading, self.text]))

    @property
    def question(self) -> str:
        """In a list of questions and answers, the one that it answers. "Yes." says nothing without it."""
        above = self.heading.rpartition(" > ")[2] or self.title
        return above if above.endswith(("?", "？", "؟")) else ""

    def statements(self) -> list[Statement]:
        return statements_in(self.text, self.csv)


def split(parts: Sequence[Part], title: str, date: str) -> Iterator[Chunk]:
    above: list[Heading] = []
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        above = above if part.page else []
        overleaf = following.blocks[0] if following and following.page and following.blocks else None
        own_title, own_date = part.title[:_HEADING_CHARACTERS] or title, date_in(part.date) or date
        for path, blocks in _sections(part, above, overleaf):
            heading = " > ".join(each[:_HEADING_CHARACTERS] for each in path[-4:] if each != own_title)
            for is_csv, run in groupby(blocks, lambda block: isinstance(block, Grid) and block.csv):
                for text in _pack([piece for block in run for piece in _pieces(block)]):
                    yield Chunk(text, own_title, heading, part.page, part.place, own_date, part.url, is_csv)


def _sections(part: Part, above: list[Heading], overleaf: Block | None) -> Iterator[tuple[list[str], list[Block]]]:
    """Each run of text with the headings over it. `above` is kept up to date for the next page."""
    blocks = [block for block in part.blocks if isinstance(block, Grid) or block.text]
    body: list[Block] = []
    dateline: list[Block] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if isinstance(block, Heading):
            above[:] = [*(each for each in above if each.level < block.level), block]
            # A heading with nothing under it is text too, or it could never be found. So is one too long to carry.
            below = following or overleaf
            bare = below is None or (isinstance(below, Heading) and below.level <= block.level)
            body = [Paragraph(block.text)] if bare or len(block.text) > _HEADING_CHARACTERS else []
        else:
            body.append(block)
        if body and (following is None or isinstance(following, Heading)):
            # "Updated 2 May 2026" would be a chunk that fits every question with a year in it.
            if following and any(block is each for each in blocks[:2]) and _is_dateline(body):
                dateline += body
            else:
                yield [each.text for each in above], body + dateline
                dateline = []


def _is_dateline(body: Sequence[Block]) -> bool:
    return len(body) == 1 and isinstance(body[0], Paragraph) and is_dateline(body[0].text)


def _pieces(block: Block) -> Iterator[str]:
    """A block in pieces that each fit a chunk."""
    if not isinstance(block, Grid):
        if tokens_in(block.text) <= CHUNK_TOKENS:
            yield block.text
        elif "\n" in block.text:
            yield from (piece for line in block.text.split("\n") for piece in _pieces(Paragraph(line)))
        else:
            yield from _pack([piece for each in split_sentences(block.text) for piece in _cut(each)], " ")
        return
    header, *rows = (_csv_line(row) if block.csv else _table_line(row) for row in block.rows)
    header += "" if block.csv else "\n" + "| --- " * len(block.rows[0]) + "|"
    room = CHUNK_TOKENS - tokens_in(header)
    if not block.csv and (room < CHUNK_TOKENS / 3 or any(tokens_in(row) > 2 * CHUNK_TOKENS for row in rows)):
        # Too wide for a chunk, so each cell takes its column's name along.
        yield from (piece for row in labelled(block.rows) for piece in _pieces(Paragraph(row)))
    else:
        rows = [piece for row in rows for piece in _cut(row, 2 * CHUNK_TOKENS)]
        # The empty line parts it from a table that follows.
        yield from (f"{header}\n{some}\n" for some in _pack(rows, room=max(room, CHUNK_TOKENS // 3)) or [""])


def _table_line(row: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "¦") for cell in row) + " |"


def _csv_line(row: Sequence[str]) -> str:
    line = StringIO()
    csv.writer(line, lineterminator="").writerow(row)
    return line.getvalue()


def _cut(text: str, tokens: int = CHUNK_TOKENS) -> list[str]:
    if tokens_in(text) <= tokens:
        return [text]
    width = len(text) * (tokens - 1) // tokens_in(text)
    # textwrap takes quadratic time over one endless word, so it gets a stretch at a time.
    stretches = re.findall(rf"\S.{{0,{20 * width}}}(?=\s|$)|\S{{1,{20 * width}}}", text)
    return [line for stretch in stretches for line in textwrap.wrap(stretch, width, break_on_hyphens=False)]


def _pack(pieces: Sequence[str], separator: str = "\n", room: int = CHUNK_TOKENS) -> list[str]:
    """Join pieces in order into texts of about even size, so that none is a stray last line."""
    sizes = [tokens_in(piece) for piece in pieces]
    even = sum(sizes) / max(1, -(-sum(sizes) // room))
    packed: list[list[str]] = []
    filled = 0
    for piece, size in zip(pieces, sizes, strict=True):
        if not packed or filled + size > room or filled >= even:
            packed.append([])
            filled = 0
        packed[-1].append(piece)
        filled += size
    return [separator.join(group).strip() for group in packed]
