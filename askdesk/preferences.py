"""What a user asks the bot to remember about them, in a chat or in the terminal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from askdesk.errors import Refused
from askdesk.markdown import escape

_MOST = 20
_LONGEST = 300
_REMEMBER = re.compile(
    r"/?(?P<polite>(?:can|could|will|would) you )?(?:please,? )?remember(?::\s*| that |,? (?=(?:i|my|to)\b))"
    r"(?!.*\byou (?:mentioned|said|told|gave|showed|listed|found)\b)"  # That one recalls an answer.
    r"(?P<preference>\w[^?]*?)(?:(?(polite)\??)|[.!;] (?P<question>[^.!?]+\?))",
    re.IGNORECASE,
)
_FORGET = re.compile(r"/?(?:please,? )?forget that ((?:i|my)\b[^?]+)|/?forget preference (\d{1,3})\.?", re.IGNORECASE)
_FORGET_ALL = re.compile(r"forget (all )?(my )?preferences")
_SHOW = re.compile(
    r"((show|list|what are) (me )?)?(my )?preferences|what do you remember( about me)?|what do you know about me"
)


@dataclass(frozen=True)
class Wish:
    """A message that is about the asker's preferences."""

    to: Literal["remember", "forget", "forget all", "show"]
    which: str = ""
    question: str = ""
    """What the same message goes on to ask."""

    @classmethod
    def read(cls, message: str) -> Self | None:
        line = " ".join(message[: 4 * _LONGEST].split())
        command = line.lower().removeprefix("/").rstrip(".!?")
        if found := _REMEMBER.fullmatch(line):
            return cls("remember", found["preference"].rstrip(".! "), found["question"] or "")
        if found := _FORGET.fullmatch(line):
            return cls("forget", (found[1] or found[2]).rstrip(".! "))
        if _FORGET_ALL.fullmatch(command):
            return cls("forget all")
        return cls("show") if _SHOW.fullmatch(command) else None

    def grant(self, kept: Sequence[str]) -> tuple[str, tuple[str, ...]]:
        """The reply, as Markdown, and the preferences from now on."""
        match self.to:
            case "remember":
                return _remember(self.which, kept)
            case "forget":
                return _forget(self.which, kept)
            case "forget all":
                return "I have forgotten your preferences.", ()
        return _listed(kept), tuple(kept)


def _remember(preference: str, kept: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    if len(preference) > _LONGEST:
        raise Refused(f"That is too long: the limit for a preference is {_LONGEST} characters.")
    others = [each for each in kept if each.casefold() != preference.casefold()]
    if len(others) >= _MOST:
        raise Refused(f'I keep up to {_MOST} preferences. Say "preferences" to see them and drop one.')
    reply = f"I will remember: “{escape(preference)}”. Say **preferences** to see all that I keep."
    return reply, (*others, preference)


def _forget(which: str, kept: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    gone = next((it for at, it in enumerate(kept, 1) if which.casefold() in (str(at), it.casefold())), None)
    if gone is None:
        return f"That is not among your preferences. {_listed(kept)}", tuple(kept)
    return f"I have forgotten: “{escape(gone)}”.", tuple(each for each in kept if each != gone)


def _listed(preferences: Sequence[str]) -> str:
    if not preferences:
        return "I remember nothing about you. Try “remember that I work in Oslo”."
    lines = [f"{number}. {escape(each)}" for number, each in enumerate(preferences, 1)]
    return "\n".join(["I remember:", "", *lines, "", "Say **forget preference 1** to drop the first."])
