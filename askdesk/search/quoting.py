"""Choosing the sentences that answer a question, with no language model."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, pairwise, repeat

from askdesk.markdown import escape
from askdesk.search.collection import Hit
from askdesk.search.dates import is_dateline
from askdesk.search.query import Query
from askdesk.search.sentences import word_spans
from askdesk.search.words import stem, stems_of

_ASKS_FIGURE = re.compile(r"(?i)\b(how (many|much|long|often|old|far|soon)|when|what (year|time|date|percent\w*))\b")
_FIGURE = re.compile(
    r"(?i)\d|\b(one|two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half|hundred|thousand)\b"
)
_IN_THE_SAME, _IN_ANOTHER = 0.55, 0.85
"""How well a further sentence must fit beside the best, by the passage that it is in."""


@dataclass(frozen=True)
class Sentence:
    passage: int
    position: int
    text: str
    fit: float
    """How well it answers the question. Only the order counts."""
    lead: "Sentence | None" = None
    """What it must not be quoted without: "These are not covered:"."""
    introduces: bool = False
    listed: bool = False


def sentences_by_fit(hits: Sequence[Hit], query: Query, rarity: Mapping[str, float]) -> list[Sentence]:
    """By their words. Best first."""
    statements = [hit.chunk.statements() for hit in hits]
    stems = {word: stem(word, query.language) for word in query.words}
    wanted = set(stems.values())
    held = [[stems_of(each.text, query.language) & wanted for each in own] for own in statements]
    spread = Counter(term for passage in held for terms in passage for term in terms)
    # A word that is in every sentence found the passage, but cannot choose within it.
    weights = {
        term: query.words[word] * rarity.get(word, 0.7) / (1 + 0.3 * math.log(spread[term] or 1))
        for word, term in stems.items()
    }
    total = sum(weights.values()) or 1
    asks_figure = _ASKS_FIGURE.search(query.text) is not None
    names = [stems_of(f"{hit.source}\n{hit.chunk.title}", query.language) & wanted for hit in hits]
    sentences: list[Sentence] = []
    for passage, hit in enumerate(hits):
        context = names[passage] | (stems_of(hit.chunk.heading, query.language) & wanted)
        # The question names the first passage's document ("in Norway"), and this one is about another.
        astray = 0.3 * bool(names[0] - context.union(*held[passage]))
        leads, start = {each.lead for each in statements[passage]}, len(sentences)
        asked = Sentence(passage, -1, hit.chunk.question, 0, introduces=True) if hit.chunk.question else None
        for position, (each, terms) in enumerate(zip(statements[passage], held[passage], strict=True)):
            near = context | (held[passage][position - 1] if position else set())
            led = set() if each.lead is None else held[passage][each.lead]
            shares = dict.fromkeys(near, 0.5) | dict.fromkeys(led, 0.9) | dict.fromkeys(terms, 1.0)
            fit = sum(weights[term] * share for term, share in shares.items()) / total - astray - 0.002 * position
            fit += 0.15 * (asks_figure and _FIGURE.search(each.text) is not None)
            # A question or a label in the text is worded like the asker's, but the answer is what follows it.
            introduces = position in leads or each.text.endswith(("?", "？", ":", "："))
            lead = None if each.lead is None else sentences[start + each.lead]
            needed = lead and (each.listed or (lead.position == position - 1 and lead.text.endswith((":", "：", "?"))))
            fit -= 0.5 * introduces
            sentences.append(
                Sentence(passage, position, each.text, fit, lead if needed else asked, introduces, each.listed)
            )
    return sorted(sentences, key=lambda sentence: -sentence.fit)


def with_meaning(sentences: Sequence[Sentence], cosines: Sequence[float]) -> list[Sentence]:
    """The first ones have a cosine each, and the rest are taken to be as far off as the farthest of them."""
    padded = chain(cosines, repeat(min(cosines)))
    return [replace(each, fit=each.fit + 0.8 * cosine) for each, cosine in zip(sentences, padded, strict=False)]


def choose(sentences: Sequence[Sentence], query: Query, words: int) -> list[Sentence]:
    """The best that fit in so many words, in the order of their passages and then as they were written."""
    best = max(sentences, key=_merit)
    chosen = {each.text: each for each in [best.lead] if each and _size(each) <= words // 2}
    room = words - sum(map(_size, chosen.values())) - 1 - best.listed
    chosen[best.text] = replace(best, text=best_stretch(best.text, query, room))
    for sentence in sorted(sentences, key=lambda each: -_merit(each) - 0.1 * _belongs_with(each, best)):
        least = (
            _IN_ANOTHER if sentence.passage != best.passage else 0 if _belongs_with(sentence, best) else _IN_THE_SAME
        )
        beside_the_point = sentence.introduces or is_dateline(sentence.text)
        if not beside_the_point and sentence.text not in chosen and sentence.fit >= least * best.fit:
            more = {each.text: each for each in (sentence.lead, sentence) if each} | chosen
            chosen = more if sum(map(_size, more.values())) <= words else chosen
    return sorted(chosen.values(), key=lambda each: (each.passage != best.passage, each.passage, each.position))


def _size(sentence: Sentence) -> int:
    """With the marks that come with it, which a count of words takes for words."""
    return len(word_spans(sentence.text)) + 1 + sentence.listed


def _merit(sentence: Sentence) -> float:
    return sentence.fit - 0.2 * bool(sentence.passage) - 0.03 * sentence.passage


def _belongs_with(sentence: Sentence, best: Sentence) -> bool:
    """It is the best sentence, the next one, or an item of the same list."""
    follows = sentence.passage == best.passage and 0 <= sentence.position - best.position <= 1
    return follows or (best.lead is not None and sentence.lead is best.lead)


def best_stretch(text: str, query: Query, words: int) -> str:
    spans = word_spans(text)
    if len(spans) <= words:
        return text
    wanted = {stem(word, query.language) for word in query.words}
    marks = [at for at, (start, end) in enumerate(spans) if stems_of(text[start:end], query.language) & wanted]

    def merit(first: int) -> tuple[int, float]:
        inside = [at for at in marks if first <= at < first + words]
        return len(inside), -abs(sum(inside) / len(inside) - first - words / 2) if inside else -first

    first = max(range(len(spans) - words + 1), key=merit)
    stretch = text[spans[first][0] : spans[first + words - 1][1]]
    return "…" * (first > 0) + stretch + "…" * (first + words < len(spans))


def as_markdown(sentences: Sequence[Sentence]) -> str:
    """One passage's sentences as a quotation, with a line for each item or row."""
    lines = []
    for listed, some in groupby(sentences, lambda each: each.listed):
        if listed:
            lines += [f"> - {escape(each.text)}" for each in some]
        else:
            lines += [">"] * bool(lines) + [f"> {escape(run_together(list(some)))}"]
    return "\n".join(lines)


def run_together(sentences: Sequence[Sentence]) -> str:
    """An ellipsis shows where some were left out."""
    text = sentences[0].text
    for before, sentence in pairwise(sentences):
        skipped = sentence.position > before.position + 1 and "…" not in (text[-1], sentence.text[0])
        text += "" if re.search(r"[.!?:;,…。！？][\"”’)]?$", text) else "."
        text += f" … {sentence.text}" if skipped else f" {sentence.text}"
    return text
