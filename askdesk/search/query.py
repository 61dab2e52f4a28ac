"""What to search for, given a message and the conversation before it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from askdesk.search.words import content_words, language_of, words_of

_MOST_WORDS = 64
_MOST_CHARACTERS = 2000
_EARLIER_WEIGHT = 0.6
_PLEASANTRIES = frozenset(
    words_of(
        "hi hello hey hiya howdy yo good morning afternoon evening day night thanks thank thx cheers bye goodbye see "
        "later ok okay great cool nice perfect yes yeah sure lot everyone today going up welcome hallo guten morgen "
        "tag abend grüezi danke vielen dank tschüss geht bonjour salut merci beaucoup hola buenos buenas días gracias "
        "ciao grazie olá obrigado hei hej takk tusen tack god привет здравствуйте спасибо مرحبا شكرا 你好 您好 谢谢 "
        "こんにちは ありがとう 안녕하세요"
    )
)
_TASK = re.compile(
    r"\b(summari[sz]e|sum up|tl;?dr|translate|rewrite|rephrase|reword|paraphrase|proofread|shorten|polish|"
    r"(?:fix|correct|improve|check|edit) (?:this|the following|my|the (?:grammar|spelling))|make this|"
    r"übersetze\w*|fasse|korrigiere|tradui[st]\w*|résume\w*|traduce|resume|oversett|oppsummer|переведи\w*)\b|翻译|总结|翻訳|要約",
    re.IGNORECASE,
)
_GIST = re.compile(r"(?i)\b(summar\w+|sum \w* ?up|tl;?dr|overview|gist|(key|main) points|what(.s| is) (this|it|in))\b")
_SUPPLIED = re.compile(r"[:：\n]\s*(\S.{14,})|[\"“«„](.{25,})[\"”»“]", re.DOTALL)
_GOES_ON = re.compile(
    r"^\W*(?:(?:ok|okay|thanks)\W+)?(?:(?:and|but|also|or|what about|how about|what if|same for|und|aber|was ist mit|"
    r"et|mais|y|pero|e|og|men|hva med|och|а|и)\b|那|还有|では|じゃあ|وماذا)|呢\W*$",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"(?i)\b(?:(?:what|how)(?! about| if)|when|where|who|which|why|wie|wann|wo|wer|welche\w?|quel\w*|combien|comment|"
    r"cuál|cuánt\w+|cómo|hvor\w*)\b"
)
_REFERS_BACK = re.compile(
    r"(?i:\b(?:its|that|this|these|those|they|them|their|ones?|more|else|das|dies|dort|davon|dafür|ça|cela|eso|esto|"
    r"det|это|там)\b)|\bit\b|(?<!is )(?<!are )(?<!Is )(?<!Are )\bthere\b|它|这个|それ"
)
_NEXT_QUESTION = re.compile(
    r"(?<=[?？؟])\s*(?=\w)|\b(?:and|also|und|et|y|og)\s+(?=(?:what|how|when|where|who|which|why|wie|was|wann|wo|wer|"
    r"welche\w?|quel\w*|comment|combien|qué|cómo|cuánt\w+|hva|hvor\w*)\b)|,\s+and\s+(?=(?:is|are|do|does|can|may)\b)",
    re.IGNORECASE,
)
_MOST_PARTS = 3
_POINTING = frozenset({"one", "ones", "first", "second", "third", "last", "detail", "details", "explain", "mean"})


@dataclass(frozen=True)
class Query:
    text: str
    words: Mapping[str, float]
    """What it is about, each word with its weight."""
    language: str
    fresh: frozenset[str] | None = None
    """In a follow-up, the words that the last message added."""

    @classmethod
    def of(cls, text: str, languages: Sequence[str] = ()) -> "Query":
        """`languages` are the documents', which a short question is likely to share."""
        text = text[:_MOST_CHARACTERS].encode(errors="replace").decode()  # JSON can carry half an emoji.
        language = language_of(words_of(text), languages)
        words = content_words(text, language)
        # "IT", "US" and "WHO" are names, though they spell common words.
        words += [] if text.isupper() else [each.lower() for each in re.findall(r"\b[A-Z]{2,4}\b", text)]
        return cls(text, dict.fromkeys(list(dict.fromkeys(words))[:_MOST_WORDS], 1.0), language)

    @property
    def is_small_talk(self) -> bool:
        return bool(self.words) and _PLEASANTRIES.issuperset(self.words)

    @property
    def leans_back(self) -> bool:
        """Whether it reads as the continuation of an earlier question."""
        refers = _REFERS_BACK.search(self.text) and len(self.words) <= 3
        return bool(not self.words or refers or (_GOES_ON.search(self.text) and len(self.words) <= 6))

    @property
    def sets_topic(self) -> bool:
        """A whole question does, even if it begins with "And"."""
        whole = len(self.words) > 1 and _ASKS.search(self.text) and not _REFERS_BACK.search(self.text)
        return bool(whole) or not self.leans_back

    def parts(self) -> list["Query"]:
        """The questions in it, if there are several."""
        texts = _NEXT_QUESTION.split(self.text)[:_MOST_PARTS]
        parts = [Query.of(text, [self.language]) for text in texts] if len(texts) > 1 else []
        return [part for part in parts if len(part.words) > 1 and not part.is_small_talk]

    def after(self, earlier: Sequence[str], languages: Sequence[str] = ()) -> "Query":
        """This message together with the last question that stood by itself. `earlier` is oldest first."""
        asked = [query for text in earlier[-6:] if not (query := Query.of(text, languages)).is_small_talk]
        topic = next((query for query in reversed(asked) if query.sets_topic), None)
        if topic is None:
            return self
        # "And in Zurich?" replaces "And in Oslo?", but "Does that include breakfast?" builds on it.
        context = [topic] if asked[-1] is topic or _GOES_ON.search(self.text) else [topic, asked[-1]]
        fresh = frozenset(self.words) - _POINTING - _PLEASANTRIES
        words = {word: _EARLIER_WEIGHT for query in context for word in query.words} | dict.fromkeys(sorted(fresh), 1.0)
        return Query(" ".join(query.text for query in [*context, self]), words, topic.language, fresh)


def supplies_text(message: str) -> bool:
    """Whether the asker brought the text to be worked on: "Translate this: ..."."""
    task = _TASK.search(message[:200])
    if task and _SUPPLIED.search(message[task.end() : task.end() + _MOST_CHARACTERS]):
        return True
    return len(message) > 200 and _TASK.search(message.rstrip().rpartition("\n")[2][-80:]) is not None


def asks_for_gist(message: str) -> bool:
    """Whether it is about a document as a whole: "Sum this up"."""
    return _GIST.search(message) is not None
