"""Undoing what typesetting did to running text: stretched spaces, split words, and sentences cut by a page's end."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from askdesk.search.reading.document import Paragraph, Part
from askdesk.search.reading.pdf_layout import Run
from askdesk.search.sentences import split_sentences

_WIDEST_SPACE = 2.0
"""In line heights."""
_NEARBY_RUNS = 4


def close_gaps(runs: Sequence[Run]) -> list[Run]:
    """A gap between columns goes on downwards. One in a justified line has text right above or below it."""
    lines: list[Run] = []
    for at, run in enumerate(runs):
        if lines and _is_space(lines[-1], run, [*lines[-2:-1], *runs[at + 1 : at + 1 + _NEARBY_RUNS]]):
            lines[-1] = replace(lines[-1], text=f"{lines[-1].text} {run.text}", right=run.right)
        else:
            lines.append(run)
    return lines


def _is_space(left: Run, right: Run, nearby: Sequence[Run]) -> bool:
    if abs(left.top - right.top) > 2 or not 0 < right.left - left.right < _WIDEST_SPACE * left.height:
        return False
    adjacent = (run for run in nearby if 2 < abs(run.top - left.top) < 1.5 * left.height and run.size == left.size)
    spanning = sum(run.left < left.right and right.left < run.right for run in adjacent)
    return spanning >= (1 if left.text.endswith((".", "!", "?", ":", ";", ",")) else 2)


def restore_hyphens(pages: Sequence[Sequence[Run]]) -> list[list[Run]]:
    """Whether "in-" and "network" are one word or a compound is told by how the document writes them elsewhere."""
    text = "\n".join(run.text for page in pages for run in page).lower()
    words = set(re.findall(r"\w+", re.sub(r"\b\w+\xad\n\w*", " ", text)))
    compounds = {pair for found in re.findall(r"\b\w+(?:-\w+)+", text) for pair in pairwise(found.split("-"))}
    breaks = re.findall(r"\b(\w+)\xad\n(\w+)", text)
    # Word leaves words whole unless told otherwise, and then each such hyphen is the author's.
    splits_words = sum(start + end in words for start, end in breaks) >= sum(pair in compounds for pair in breaks)

    def restored(run: Run, following: Run) -> Run:
        pair = re.search(r"\b(\w+)\xad\n(\w+)", f"{run.text}\n{following.text}".lower())
        if not pair or pair[1] + pair[2] in words:
            return run
        compound = (pair[1], pair[2]) in compounds or not splits_words or not following.text[0].islower()
        return replace(run, text=f"{run.text[:-1]}-") if compound else run

    return [[*(restored(*pair) for pair in pairwise(page)), *page[-1:]] for page in pages]


def complete_sentences(pages: Sequence[Part]) -> list[Part]:
    """A sentence that runs over the end of a page is whole on both, so either page can be quoted."""
    blocks = [list(page.blocks) for page in pages]
    for before, after in pairwise(blocks):
        if not (before and after and isinstance(before[-1], Paragraph) and isinstance(after[0], Paragraph)):
            continue
        last, first = before[-1].text, after[0].text
        if first[:1].islower() and len(last) > 50 and re.search(r"[\w,-]$", last):
            space = "" if last.endswith("-") else " "
            before[-1] = Paragraph(last + space + split_sentences(first)[0])
            after[0] = Paragraph(split_sentences(last)[-1][-400:] + space + first)
    return [replace(page, blocks=own) for page, own in zip(pages, blocks, strict=True)]
