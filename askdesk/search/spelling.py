"""How else a word may be written."""

from collections.abc import Callable, Sequence
from string import ascii_lowercase

from askdesk.search.words import stem, stem_all

_SHORTEST, _LONGEST = 6, 20
_SHORTEST_HALF = 4
_ALIKE = {"a": "e", "c": "ks", "e": "ai", "i": "ey", "k": "c", "s": "cz", "y": "i", "z": "s"}


def guess(word: str, language: str, count: Callable[[str], int]) -> Sequence[str]:
    """The word or words that were meant, given how often the documents have each stem."""
    spellings = respellings(word)
    for spelling, stemmed in zip(spellings, stem_all(spellings, language), strict=True):
        if count(stemmed):
            return [spelling]
    return next((two for two in halves(word) if all(count(stem(each, language)) for each in two)), [word])


def respellings(word: str) -> list[str]:
    """With two letters swapped, one too many, one missing, or one that sounds alike.

    Never with any letter for another, nor for a short word: that mostly gives other words ("dental", "rental").
    """
    if not (_SHORTEST <= len(word) <= _LONGEST and word.isascii() and word.isalpha()):
        return []
    # People rarely get the first letter wrong.
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
    swapped = [start + end[1] + end[0] + end[2:] for start, end in cuts[:-1]]
    shorter = [start + end[1:] for start, end in cuts[:-1]]
    longer = [start + letter + end for start, end in cuts for letter in ascii_lowercase]
    other = [start + letter + end[1:] for start, end in cuts for letter in _ALIKE.get(end[0], "")]
    return swapped + shorter + longer + [f"{word}g"] * word.endswith("in") + other


def halves(word: str) -> list[tuple[str, str]]:
    """The ways to write it as two words: "helpdesk", "Urlaubstage"."""
    cuts = range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1) if word.isalpha() else ()
    return [(word[:at], word[at:]) for at in cuts]
