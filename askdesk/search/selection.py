"""From ranked hits to the few passages that a briefing holds."""

from collections.abc import Sequence
from dataclasses import replace

from askdesk.markdown import clip
from askdesk.search.chunking import Chunk
from askdesk.search.collection import Hit
from askdesk.search.sentences import tokens_in

_WITH_CONTEXT = 3


def without_copies(hits: Sequence[Hit]) -> list[Hit]:
    """A copy has the same words under the same heading. One figure or one "not" makes it another passage."""
    kept: dict[tuple[str, str], Hit] = {}
    for hit in hits:
        heading = "".join(filter(str.isalnum, (hit.chunk.heading or hit.chunk.question).casefold()))
        kept.setdefault((heading, "".join(hit.chunk.text.casefold().split())), hit)
    return list(kept.values())


def within_budget(hits: Sequence[Hit], tokens: int) -> list[Hit]:
    """As many as fit, best first. What is left goes to the text around the best ones."""
    kept: list[Hit] = []

    def take(hit: Hit) -> None:
        nonlocal tokens
        size = tokens_in(hit.chunk.in_context)
        known = hit.number is not None and any((hit.source, hit.number) == (each.source, each.number) for each in kept)
        if size <= tokens and not known:
            kept.append(hit)
            tokens -= size

    for hit in hits:
        if not kept and (size := tokens_in(hit.chunk.in_context)) > tokens:
            room = tokens - (size - tokens_in(hit.chunk.text)) - 2
            text = hit.chunk.text.encode()[: max(4 * room, 40)].decode(errors="ignore")
            return [replace(hit, chunk=replace(hit.chunk, text=clip(text, len(text) - 1)))]
        take(hit)
    for hit in kept[:_WITH_CONTEXT]:
        for number, chunk in hit.around.items():
            # A section goes on overleaf.
            if _same_place(hit.chunk, replace(chunk, page=hit.chunk.page)):
                take(replace(hit, number=number, chunk=chunk, around={}))
    return kept


def joined(hits: Sequence[Hit]) -> list[Hit]:
    """Neighbours become one passage, in the place of the best. Never across pages: a citation names one."""
    runs: list[list[tuple[int, Hit]]] = []
    for place, hit in sorted(enumerate(hits), key=lambda each: (each[1].source, each[1].number or 0)):
        last = runs[-1][-1][1] if runs else None
        follows = last and last.source == hit.source and last.number is not None and last.number + 1 == hit.number
        if last and follows and _same_place(last.chunk, hit.chunk):
            runs[-1].append((place, hit))
        else:
            runs.append([(place, hit)])
    runs.sort(key=lambda run: min(place for place, _ in run))
    return [_join([hit for _, hit in run]) for run in runs]


def _same_place(one: Chunk, other: Chunk) -> bool:
    return vars(one) | {"text": ""} == vars(other) | {"text": ""}


def _join(run: Sequence[Hit]) -> Hit:
    text = run[0].chunk.text
    for hit in run[1:]:
        # Each part of a table repeats the header, which the joined table needs once.
        header_lines = 1 if hit.chunk.csv else 2 if "\n| --- " in hit.chunk.text and text.endswith(" |") else 0
        *header, rest = hit.chunk.text.split("\n", header_lines)
        repeated = header and "\n".join(header) + "\n" in text
        text += f"\n{rest}" if repeated else "\n" * (1 + bool(header)) + hit.chunk.text
    return replace(run[0], chunk=replace(run[0].chunk, text=text), score=max(hit.score for hit in run))
