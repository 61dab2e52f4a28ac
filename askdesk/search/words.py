"""The keywords of a text, in any language."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import regex
from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

ENGLISH = "english"
# Those that tantivy has both a stemmer and stop words for. English is first, so that it wins a tie.
_LATIN = (
    ENGLISH,
    "german",
    "french",
    "spanish",
    "italian",
    "portuguese",
    "dutch",
    "norwegian",
    "swedish",
    "danish",
    "finnish",
    "hungarian",
)
COMPOUNDING = frozenset({"german", "dutch", "norwegian", "swedish", "danish", "finnish", "hungarian"})
_SCRIPTS = {
    "russian": regex.compile(r"\p{Cyrillic}"),
    "arabic": regex.compile(r"\p{Arabic}"),
    "greek": regex.compile(r"\p{Greek}"),
    "tamil": regex.compile(r"\p{Tamil}"),
}
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\p{{L}}\p{{M}}]--[{_UNSPACED}]]"
_PIECE = regex.compile(rf"{_LETTER}+|\d+", regex.V1)
_TOKEN = regex.compile(
    rf"([{_UNSPACED}]+)|(?:{_LETTER}++|\d++)(?:(?:[-_./]|(?<=\d),(?=\d))?(?:{_LETTER}++|\d++))*+", regex.V1
)
_HAN = regex.compile(r"\p{Han}")
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]")
_NOT_LATIN = regex.compile(r"[\p{L}--\p{Latin}]", regex.V1)
_IGNORED = regex.compile(r"[\u064b-\u0652\u0640\xad\u200b-\u200f]|(?<=\w)['’](?:s|t|ll|re|ve|d|m)\b")
_LONGEST = 64

# Stop lists are made for documents. These add the words that questions are made of.
_ASKING = {
    ENGLISH: "a about again all also am an and any anyone anything are aren as at be because been being both but by "
    "can cannot could couldn did didn do does doesn doing don each else for from get gets got had has have having he "
    "her here hers him his how i if in into is isn it its just know let many may me might mine more much "
    "must my myself need no nor not of on or other our ours please shall she should shouldn so some something such "
    "tell than that the their theirs them then there these they this those to too us very want was wasn we "
    "were what whats when where whether which while who whom whose why will with would you your yours",
    "german": "wer wen wem wessen wann warum wieso hoch viele wieviel wieviele gibt darf wurde wurden bitte habe",
    "french": "quel quelle quels quelles combien comment quand où pourquoi quoi est puis peut",
    "spanish": "cuál cuáles cuánto cuánta cuántos cuántas cómo cuándo dónde quién quiénes puedo",
    "italian": "quale quali quanti quante quando cosa posso",
    "portuguese": "quais quanto quantos quantas onde posso",
    "norwegian": "mye får",
    "russian": "какая какие какое каким каких какую каком какого каков какова каково сколько почему кем",
    "arabic": "ما ماذا من متى أين كيف كم هل لماذا في على إلى عن هو هي التي الذي أن كان كانت مع أي هذا هذه",
}
_ASKING_WORDS = {language: frozenset(words.split()) for language, words in _ASKING.items()}
_ASKING_UNSPACED = regex.compile(
    "为什么|什么时候|什么|多少|怎么样|怎么|怎样|如何|哪些|哪个|哪里|哪一|请问|是否|[谁哪吗呢的了是我]|"
    "ですか|ますか|でしょうか|ください|について|いくら|どこ|いつ|何|[はをがの]|무엇|어떻게|인가요|입니까"
)


def words_of(text: str) -> list[str]:
    """In lower case. "XR-200" gives xr200, xr and 200; a script without spaces gives pairs of characters."""
    words: list[str] = []
    for token in _TOKEN.finditer(_IGNORED.sub("", unicodedata.normalize("NFKC", text).casefold())):
        word = token[0]
        if token[1]:
            words += [word[start : start + 2] for start in range(max(1, len(word) - 1))]
            words += _HAN.findall(word) if len(word) > 1 else []
        elif word.isalpha() or word.isdecimal():
            words.append(word[:_LONGEST])
        else:
            pieces = [piece[:_LONGEST] for piece in _PIECE.findall(word)]
            whole = word.replace(",", "") if regex.fullmatch(r"[\d,]+(\.\d+)?", word) else "".join(pieces)
            words += [whole[:_LONGEST], *pieces] if len(pieces) > 1 else pieces
    return words


def content_words(question: str, language: str) -> list[str]:
    """The words that say what a question is about."""
    return [word for word in words_of(_ASKING_UNSPACED.sub(" ", question)) if not is_filler(word, language)]


def is_filler(word: str, language: str) -> bool:
    return not _filler_in(word).isdisjoint((language, "russian", "arabic"))


def is_code(word: str) -> bool:
    """A part number, an error code or the like, which only an exact match answers."""
    digits = sum(map(str.isdecimal, word))
    return word.isalnum() and (digits >= 5 or (0 < digits < len(word) > 3 and not regex.fullmatch(r"\d+\D{1,3}", word)))


def is_unspaced(word: str) -> bool:
    return _IS_UNSPACED.match(word) is not None


def language_of(words: Iterable[str], likely: Iterable[str] = ()) -> str:
    """Judged by script, then by the commonest words. A tie goes to the `likely` ones, then to English."""
    votes, foreign, count = Counter[str](), Counter[str](), 0
    for word in words:
        count += 1
        if _NOT_LATIN.match(word):
            foreign[_script(word) or ("unspaced" if is_unspaced(word) else "other")] += 1
        else:
            votes.update(_filler_in(word))
    if foreign.total() * 2 > count:
        return foreign.most_common(1)[0][0]
    return max([*(each for each in likely if each in _LATIN), *_LATIN], key=votes.__getitem__)


def commonest(languages: Iterable[str]) -> list[str]:
    return [language for language, _ in Counter(languages).most_common()]


@lru_cache(maxsize=1000)
def stems_of(text: str, language: str) -> frozenset[str]:
    return frozenset(stem(word, language) for word in words_of(text))


@lru_cache(maxsize=100_000)
def stem(word: str, language: str) -> str:
    """Without endings and accents. A word in another script follows that script's language."""
    if not word.isalpha() or is_unspaced(word):
        return word
    stems = _stemmer(_script(word) or (language if language in _LATIN else ENGLISH)).analyze(word)
    return stems[0] if stems else word


def stem_all(words: Sequence[str], language: str) -> list[str]:
    """The same for many words of the Latin alphabet, in one call."""
    return _stemmer(language if language in _LATIN else ENGLISH).analyze(" ".join(words))


def _script(word: str) -> str | None:
    if word.isascii():
        return None
    return next((language for language, script in _SCRIPTS.items() if script.match(word)), None)


@lru_cache(maxsize=50_000)
def _filler_in(word: str) -> frozenset[str]:
    listed = {language for language in (*_LATIN, "russian") if not _stop_list(language).analyze(word)}
    return frozenset(listed | {language for language, words in _ASKING_WORDS.items() if word in words})


@cache
def _stemmer(language: str) -> TextAnalyzer:
    return (
        TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer(language)).filter(Filter.ascii_fold()).build()
    )


@cache
def _stop_list(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(language)).build()
