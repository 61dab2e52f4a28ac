"""Choosing the sentences that answer a question, with no language model."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from askdesk.search.collection import Hit
from askdesk.search.query import Query
from askdesk.search.sentences import word_spans
from askdesk.search.words import stem, stems_of

_ASKS_FIGURE = re.compile(r"(?i)\b(how (many|much|long|often|old|far|soon)|when|what (year|time|date|percent\w*))\b")
_FIGURE = re.compile(
    r"(?i)\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half|hundred|thousand)\b"
)
_SHORTEST_PIECE = 12


@dataclass(frozen=True)
class Sentence:
    passage: int
    position: int
    text: str
    fit: float
    """How well it answers the question. Only the order counts."""


def sentences_by_fit(hits: Sequence[Hit], query: Query, rarity: Mapping[str, float]) -> list[Sentence]:
    """By their words. Best first."""
    statements = [hit.chunk.statements() for hit in hits]
    stems = {word: stem(word, query.language) for word in query.words}
    wanted = set(stems.values())
    held = [[stems_of(text, query.language) & wanted for text in texts] for texts in statements]
    spread = Counter(term for passage in held for terms in passage for term in terms)
    # A word that is in every sentence found the passage, but cannot choose within it.
    weights = {
        term: query.words[word] * rarity.get(word, 0.7) / (1 + 0.3 * math.log(spread[term] or 1))
        for word, term in stems.items()
    }
    total = sum(weights.values()) or 1
    asks_figure = _ASKS_FIGURE.search(query.text) is not None
    sentences = []
    for passage, hit in enumerate(hits):
        context = stems_of(f"{hit.chunk.title}\n{hit.chunk.heading}", query.language) & wanted
        for position, (text, terms) in enumerate(zip(statements[passage], held[passage], strict=True)):
            before = held[passage][position - 1] if position else set()
            share = sum(weights[term] * (1 if term in terms else 0.5) for term in terms | context | before) / total
            figure = 0.15 * (asks_figure and _FIGURE.search(text) is not None)
            # A question in the text is worded like the asker's, but its answer is the next sentence.
            asks = 0.5 * text.endswith(("?", "？"))
            sentences.append(Sentence(passage, position, text, share + figure - asks - 0.002 * position))
    return sorted(sentences, key=lambda sentence: -sentence.fit)


def with_meaning(sentences: Sequence[Sentence], cosines: Sequence[float]) -> list[Sentence]:
    return [replace(each, fit=each.fit + 0.8 * cosine) for each, cosine in zip(sentences, cosines, strict=True)]


def choose(sentences: Sequence[Sentence], query: Query, words: int) -> list[Sentence]:
    """The best that fit in so many words, in the order of their passages and then as they were written."""
    ranked = sorted(sentences, key=lambda each: 0.2 * bool(each.passage) + 0.03 * each.passage - each.fit)
    chosen: list[Sentence] = []
    for sentence in ranked:
        elsewhere = bool(chosen) and sentence.passage != chosen[0].passage
        if any(sentence.text == each.text for each in chosen) or (elsewhere and sentence.fit < 0.85 * chosen[0].fit):
            continue
        room = words - elsewhere  # Its citation's number is a word too.
        if len(word_spans(sentence.text)) > room:
            if chosen and (room < _SHORTEST_PIECE or sentence.fit < 0.7 * chosen[0].fit):
                continue
            sentence = replace(sentence, text=_best_stretch(sentence.text, query, room))
        chosen.append(sentence)
        words = room - len(word_spans(sentence.text))
    return sorted(chosen, key=lambda each: (each.passage != chosen[0].passage, each.passage, each.position))


def _best_stretch(text: str, query: Query, words: int) -> str:
    spans = word_spans(text)
    wanted = {stem(word, query.language) for word in query.words}
    marks = [at for at, (start, end) in enumerate(spans) if stems_of(text[start:end], query.language) & wanted]

    def merit(first: int) -> tuple[int, float]:
        inside = [at for at in marks if first <= at < first + words]
        return len(inside), -abs(sum(inside) / len(inside) - first - words / 2) if inside else -first

    first = max(range(len(spans) - words + 1), key=merit)
    stretch = text[spans[first][0] : spans[first + words - 1][1]]
    return "…" * (first > 0) + stretch + "…" * (first + words < len(spans))


def run_together(sentences: Sequence[Sentence]) -> str:
    """One passage's sentences as a text. An ellipsis shows where some were left out."""
    text = ""
    for before, sentence in zip([None, *sentences], sentences, strict=False):
        if before:
            skipped = sentence.position > before.position + 1 and not sentence.text.startswith("…")
            text += ("" if re.search(r"[.!?:;,…。！？][\"”’)]?$", text) else ".") + (" …" if skipped else " ")
        text += sentence.text
    return text
