"""Cutting an answer into messages that a channel takes, and into simpler ones when it refuses."""

import json
import re
from dataclasses import replace

from askdesk.channels.line import Rejected
from askdesk.channels.rendering.fences import CODE_SPAN, after_line, closing
from askdesk.channels.rendering.renderer import Part, Renderer, with_sources_listed
from askdesk.markdown import escape

_MOST_WEIGHT = 78_000  # Teams advises 80 KB, counted as UTF-16.
_LEAST_CUT = 400
_GAP = re.compile(rf"{CODE_SPAN}|(?P<gap> )")


def split_text(text: str, most: int, keep: int = 0) -> list[str]:
    """The first piece holds the first `keep` characters, which a stream has already shown."""
    pieces = []
    while len(text) > max(most, keep):
        head, text = _cut(text, max(most, keep + 1), keep)
        pieces.append(head)
        keep = 0
    return [piece for piece in (*pieces, text) if piece.strip()] or [""]


def _cut(text: str, most: int, keep: int) -> tuple[str, str]:
    """At a paragraph, or else at a line of prose. A code block gets half as much room again, to stay whole."""
    reach = most * 3 // 2
    paragraphs, prose, code = [], [], {}
    opening, at = "", 0
    for line in text[: reach + 1].split("\n")[:-1]:
        before, opening = opening, after_line(opening, line)
        at += len(line) + 1
        if at - 1 < max(keep, 1):
            continue
        if not opening:
            prose.append(at - 1)
            if before or not line.strip():
                paragraphs.append(at - 1)
        elif before and at <= most:
            code[at - 1] = opening
    within = [place for place in paragraphs if place <= most] or [place for place in prose if place <= most]
    if place := within[-1] if within else prose[0] if prose else 0:
        return text[:place].rstrip("\n"), text[place:].lstrip("\n")
    if opening and len(text) <= reach:
        return text, ""
    if code:  # The block alone is more than a message. Each side of the cut is a whole block.
        place = max(code)
        return f"{text[:place]}\n{closing(code[place])}", code[place][:100] + text[place:]
    gaps = [found.start() for found in _GAP.finditer(text, 0, most + 510) if found["gap"]]
    place = max((gap for gap in gaps if max(keep, most // 2) <= gap <= most), default=most)
    if opening:
        return f"{text[:place]}\n{closing(opening)}", f"{opening[:100]}\n{text[place:]}"
    return text[:place], text[place:].lstrip(" ")


def into_messages(part: Part, renderer: Renderer, keep: int = 0) -> list[Part]:
    *earlier, last = _by_text(part, renderer.most_characters, keep)
    return [*earlier, *(_cards_apart(last) if last.cards and _weigh(last, renderer) > _MOST_WEIGHT else [last])]


def simpler(part: Part, rejected: Rejected, renderer: Renderer, keep: int = 0) -> list[Part]:
    """What to send in place of a part that was refused for its size or form. Nothing, if it cannot be plainer."""
    if len(part.cards) > 1 or (part.cards and part.text):
        return _cards_apart(part)
    if part.cards:
        return [replace(part, text=renderer.text(part.cards[0].markdown), cards=())]
    if rejected.too_large and len(part.text) > 2 * _LEAST_CUT:
        halves = _by_text(part, len(part.text) * 3 // 5, keep)
        if len(halves) > 1 and all(len(half.text) < len(part.text) for half in halves):
            return halves
    if part.answer_id or part.sources or part.buttons:
        offers = "\n".join(f"- {escape(title)}" for title in part.buttons)
        return [Part(f"{with_sources_listed(part)}\n\n{offers}".strip())]
    return []


def _by_text(part: Part, most: int, keep: int) -> list[Part]:
    """Each piece carries the sources that it cites. The last has the cards and the buttons."""
    texts = split_text(part.text, most, keep)
    if len(texts) == 1:
        return [part]
    cited = [tuple(each for each in part.sources if f"[{each.number}]" in text) for text in texts]
    earlier = [Part(text, sources, answer_id=part.answer_id) for text, sources in zip(texts, cited, strict=True)]
    return [*earlier[:-1], replace(part, text=texts[-1], sources=cited[-1])]


def _cards_apart(part: Part) -> list[Part]:
    parts = [replace(part, cards=(), buttons=())] if part.text else []
    parts += [Part(cards=(card,), answer_id=part.answer_id) for card in part.cards]
    return [*parts[:-1], replace(parts[-1], buttons=part.buttons)]


def _weigh(part: Part, renderer: Renderer) -> int:
    """Teams does not count images."""
    return 2 * len(re.sub(r"data:image/png;base64,[^\"]*", "", json.dumps(renderer.message(part), ensure_ascii=False)))
