"""Reading files, indexing them, and finding the passages that answer a question."""

from askdesk.search.reading import READERS

READABLE_SUFFIXES = frozenset(READERS)

__all__ = ["READABLE_SUFFIXES"]
