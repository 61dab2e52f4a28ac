"""A chunk's keywords, in a form that is quick to look through."""

import sys
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, chain, compress, count


class Terms:
    def __init__(self, stored: str) -> None:
        """As stored, the first line has the words of the title and headings, and each further line a sentence's."""
        lines = [line.split() for line in stored.split("\n")]
        self._terms = list(map(sys.intern, chain.from_iterable(lines)))
        self._line_ends = list(accumulate(map(len, lines)))
        self.repeats_heading = set(lines[0]).issuperset(self._terms)

    def find(self, wanted: Mapping[str, int]) -> Iterator[tuple[int, int, int]]:
        """Each place of a wanted term, in order, with its line and the term's value."""
        for place in compress(count(), map(wanted.__contains__, self._terms)):
            yield place, bisect_right(self._line_ends, place), wanted[self._terms[place]]
