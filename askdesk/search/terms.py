"""A chunk's keywords, in a form that is quick to look through."""

import sys
from collections.abc import Iterator, Mapping
from itertools import compress, count


class Terms:
    def __init__(self, stored: str) -> None:
        """As stored, the first line has the words of the title and headings, and each further line a sentence's."""
        lines = [line.split() for line in stored.split("\n")]
        self._terms = [sys.intern(term) for line in lines for term in line]
        self._lines = [number for number, line in enumerate(lines) for _ in line]
        self.repeats_heading = set(lines[0]).issuperset(self._terms)

    def find(self, wanted: Mapping[str, int]) -> Iterator[tuple[int, int, int]]:
        """Each place of a wanted term, in order, with its line and the term's value."""
        for place in compress(count(), map(wanted.__contains__, self._terms)):
            yield place, self._lines[place], wanted[self._terms[place]]
