"""The addresses that an answer may link to."""

import re
from collections.abc import Iterable, Iterator

from askdesk.events import Passage
from askdesk.markdown import ADDRESS

CLOSING_PUNCTUATION = ".,;:!?)}*_~\"'”’»>…"
_ADDRESS = re.compile(rf"{ADDRESS}|\bwww\.[^\s<>\[\]`\"'|\\]+|mailto:[\w.+@-]+", re.IGNORECASE)
_UP_TO_CJK = re.compile(r"[^\u2e80-\uffef]*")


def readings(word: str) -> Iterator[str]:
    """What an address in running text may be: all of the word, or the word less some closing punctuation."""
    shortest = len(word.rstrip(CLOSING_PUNCTUATION))
    return (word[:end] for end in range(len(word), shortest - 1, -1) if end - shortest <= 8)


class Links:
    """An address is known if it stands, whole, in text from a source, the user or the owner.

    The texts are only searched when an answer holds an address, which few do.
    """

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._tolerated: list[str] = []
        self._read = 0
        self._addresses: set[str] = set()

    def allow(self, *texts: str) -> None:
        self._texts.extend(texts)

    def allow_from(self, passages: Iterable[Passage]) -> None:
        self.allow(*(f"{each.text} {each.url} {each.source}" for each in passages))

    def tolerate(self, text: str) -> None:
        """Text that the model may have had a hand in, such as a query's rows. Its addresses show, but not as links."""
        self._tolerated.append(text)

    def tolerates(self, address: str) -> bool:
        return any(address in text for text in self._tolerated)

    def __contains__(self, address: str) -> bool:
        for text in self._texts[self._read :]:
            for word in _ADDRESS.findall(text):
                self._addresses.update(readings(word), *map(readings, _UP_TO_CJK.findall(word)[:1]))
        self._read = len(self._texts)
        return bool(address) and address in self._addresses

    def mentions(self, name: str) -> bool:
        """Whether a bare name that a client would link (a host, a mail address) stands whole in the texts."""
        whole = re.compile(rf"(?<![\w.@-]){re.escape(name)}(?![\w@-]|\.\w)", re.ASCII)
        return any(whole.search(text) for text in self._texts)
