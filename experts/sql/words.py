"""Text as the words that questions, names and stored values are compared by."""

import re
import unicodedata

from askdesk.figures import name_words

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
_COMMON = """a about all an and any are as at be by can did do does during each for from give had has have how i in is
it its list many me most much my no not of on or our per please s show tell than that the their there this to us was we
were what when where which who with you"""
COMMON_WORDS = frozenset(_COMMON.split())


def words(text: str) -> list[str]:
    """With no letter case or accents. A Chinese or Japanese character counts as a word."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return _WORD.findall(text.casefold())


def fold(text: str) -> str:
    return " ".join(words(text))


def fold_value(text: str) -> str:
    """As `fold`, but A+ and A- stay apart, as do C and C#, or 5 and -5."""
    return "-" * bool(re.match(r"-\d", text)) + fold(text) + text[len(text.rstrip("+-#")) :]


def singular(word: str) -> str:
    return re.sub(r"(?<=\w\w)(ies$|(?<=ss|ch|sh)es$|(?<!s)s$)", lambda end: "y" * (end[0] == "ies"), word)


def terms(text: str) -> set[str]:
    """The words that tell what a question or a name is about."""
    return {singular(word) for word in words(name_words(text)) if word not in COMMON_WORDS}
