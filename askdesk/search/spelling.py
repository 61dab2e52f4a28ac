"""What a mistyped word may have been."""

from string import ascii_lowercase

_SHORTEST, _LONGEST = 6, 20


def respellings(word: str) -> list[str]:
    """With two letters swapped, one too many or one missing.

    Never with one letter for another, nor for a short word: that mostly gives other words ("dental", "rental").
    """
    if not (_SHORTEST <= len(word) <= _LONGEST and word.isascii() and word.isalpha()):
        return []
    # People rarely get the first letter wrong.
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
    swapped = [start + end[1] + end[0] + end[2:] for start, end in cuts[:-1]]
    shorter = [start + end[1:] for start, end in cuts[:-1]]
    return swapped + shorter + [start + letter + end for start, end in cuts for letter in ascii_lowercase]
