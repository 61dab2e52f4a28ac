"""Sentences, and the measures of a text's size."""

import re

_ENDING = re.compile(r"[.!?؟।][\"'”’)\]]*\s+(?=\S)|[。！？][”’」』）]*")
_ABBREVIATION = re.compile(
    r"(?:\b(?:mrs?|ms|dr|prof|st|no|nr|vs|ca|approx|incl|fig|art|sec|bzw|inc|ltd|co|jr|al)|(?<![^\s.(])[^\W\d]|^\W*\d+)$",
    re.IGNORECASE,
)
_WORD = re.compile(
    r"[\u3040-\u30ff\u3400-\u9fff]{1,2}|[\u0e00-\u0eff]{1,5}|[^\s\u3040-\u30ff\u3400-\u9fff\u0e00-\u0eff]+"
)


def split_sentences(line: str) -> list[str]:
    sentences, start = [], 0
    for ending in _ENDING.finditer(line):
        before = line[max(start, ending.start() - 12) : ending.start()]
        if ending[0][0] == "." and (line[ending.end()].islower() or _ABBREVIATION.search(before)):
            continue
        sentences.append(line[start : ending.end()].strip())
        start = ending.end()
    return [sentence for sentence in [*sentences, line[start:].strip()] if sentence]


def word_spans(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends. In scripts without spaces, a few characters count as one."""
    return [word.span() for word in _WORD.finditer(text)]


def tokens_in(text: str) -> int:
    """An estimate. Four bytes to a token holds across scripts better than four characters."""
    return len(text.encode(errors="replace")) // 4 + 1
