"""Telling a message that is only a sum from one that is a date, a phone number or a question."""

import re

from babel.numbers import get_decimal_symbol

from askdesk.figures import find_locale
from experts.calculator.arithmetic import respell

_ASKING = re.compile(r"(?:please )?(?:(calculate|compute|evaluate)|what is|what['’]s|how much is)\b:?\s*")
# Phone numbers, dates and spans of years, which parse as sums too.
_LOOKALIKE = re.compile(
    r"\+[\d\s()./-]+|(\d-)?(\d{3}-){1,2}\d{4}|\d+(-\d+){2,}|\d{1,4} ?([/-]) ?\d{1,2} ?\4 ?(\d{4})|\d+/\d\d?/\d\d?"
    r"|(19|20)\d\d[/-]((19|20)\d\d|\d\d?)|\d\d?[/-](19|20)\d\d|\d{5}-\d{4}|24/7(/365)?|9/11|50/50"
)


def find_sum(message: str, locale: str) -> str | None:
    """The expression, with decimal points, if the message looks like a sum and nothing else."""
    text = " ".join(message.lower().split()).rstrip("?. ")
    asking = _ASKING.match(text)
    insists = text.endswith("=") or text.startswith("=") or bool(asking and asking[1])
    text = text[asking.end() if asking else 0 :].strip("= ")
    if not insists and _looks_like_something_else(text.replace("–", "-"), asked=bool(asking)):
        return None
    if get_decimal_symbol(find_locale(locale)) == ",":
        grouped = r"(?<![\d.,])[1-9]\d{0,2}([. ]\d{3})+(?![\d.])"
        text = re.sub(grouped, lambda found: re.sub(r"[. ]", "", found[0]), text)
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    text = respell(re.sub(r"(?<=\d)['’](?=\d{3}\b)", "", text))
    operates = re.search(r"[\d)%ie]\s*([-+*/^]|%\s*\d|of\b|mod\b)|[a-z]\d*\(|\d!.", text) or (asking and "!" in text)
    return text if operates and re.search(r"\d", text) else None


def _looks_like_something_else(text: str, *, asked: bool) -> bool:
    if _LOOKALIKE.fullmatch(text) or re.search(r"(?<![\d.,'’])(?<!\d )0\d", text):
        return True
    pair = re.fullmatch(r"(\d{1,9})([/x-])(\d{1,9})", text)
    if asked or not pair:
        return False
    # On their own, 10-15 is a range, 12/25 a day and 4x4 a car.
    first, second = int(pair[1]), int(pair[3])
    day = min(first, second) <= 12 and max(first, second) <= 31
    return {"-": first < second, "/": day, "x": text == "4x4"}[pair[2]]
