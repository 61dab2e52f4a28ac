"""Asking before anything changes the outside world, and reading the reply."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from zlib import crc32

from pydantic import JsonValue

from askdesk.errors import Feedback
from askdesk.expert import Pause, Reply
from askdesk.markdown import code, escape

CANCELLED = Reply("Cancelled. Nothing was sent.")
_ASKING = "**Please confirm:** "
_LONGEST = 12_000
_BUTTON = re.compile(r"(confirm|cancel) #\d{4}", re.IGNORECASE)
_YES = re.compile(r"confirm( #\d{4})?|y|yes( please)?|ok(ay)?|go ahead|do it|send( it)?|ja|oui|s[ií]|sim|да|是|はい")
_NO = re.compile(r"cancel( #\d{4})?|n|no( thanks)?|don'?t|nei|nein|nej|non|não|нет|不|いいえ")


def ask_to_confirm(action: str, values: Mapping[str, object], state: JsonValue) -> Pause:
    """`action` is Markdown. `values` is all that will be sent, and none of it is cut or hidden."""
    lines = [f"- {escape(' '.join(name.split()))}: {code(_legible(value))}" for name, value in values.items()]
    question = "\n".join([_ASKING + action, "", *lines, "", "Shall I go ahead?"])
    if len(question) > _LONGEST:
        raise Feedback(f"this is too long for the asker to check: the limit is {_LONGEST:,} characters")
    # The number ties a button to its own question, so that a second press cannot confirm the next one.
    number = f"#{crc32(question.encode(errors='replace')) % 10_000:04}"
    return Pause(question, (f"Confirm {number}", f"Cancel {number}"), state)


def action_of(question: str) -> str:
    """What a confirmation is for, with none of its values."""
    return question.partition("\n")[0].removeprefix(_ASKING)


def is_confirmation(choices: Sequence[str]) -> bool:
    return bool(choices) and is_button(choices[0])


def is_button(reply: str) -> bool:
    return bool(_BUTTON.fullmatch(reply.strip()))


def is_yes(reply: str) -> bool:
    return bool(_YES.fullmatch(reply.lower().strip(" \n.!")))


def is_no(reply: str) -> bool:
    return bool(_NO.fullmatch(reply.lower().strip(" \n.!")))


def _legible(value: object) -> str:
    text = value if isinstance(value, str) and value.strip() else json.dumps(value, ensure_ascii=False, default=str)
    # Control and format characters could hide data, or reorder what is read.
    return "".join(ascii(c)[1:-1] if unicodedata.category(c)[0] == "C" and c not in "\n\t" else c for c in text)
