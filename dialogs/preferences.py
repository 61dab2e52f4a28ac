"""What a user asks the bot to remember about them."""

import re

from botbuilder.dialogs import DialogContext, DialogTurnResult

from askdesk.channels.adapter import Chat
from askdesk.errors import Refused
from askdesk.markdown import escape
from askdesk.state.records import Records
from askdesk.state.user import User
from dialogs.ask import Ask
from dialogs.base import ChatDialog, say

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


class Preferences(ChatDialog):
    def __init__(self, records: Records) -> None:
        super().__init__()
        self._records = records

    def claims(self, chat: Chat) -> bool:
        text, command = _line(chat), chat.incoming.command
        spelt = _REMEMBER.fullmatch(text) or _FORGET.fullmatch(text)
        return bool(spelt or _SHOW.fullmatch(command) or _FORGET_ALL.fullmatch(command))

    async def begin_dialog(self, dialog_context: DialogContext, options: object = None) -> DialogTurnResult:
        chat = Chat.of(dialog_context.context)
        await self.run(dialog_context, chat)
        if (found := _REMEMBER.fullmatch(_line(chat))) and found["question"]:
            chat.incoming = chat.incoming.model_copy(update={"text": found["question"]})
            return await dialog_context.replace_dialog(Ask.__name__)
        return await dialog_context.end_dialog()

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        text, user = _line(chat), chat.asker.id
        if chat.asker.shared:
            reply = "Preferences are private, and I do not use them here. Tell me in a chat of our own."
        elif found := _REMEMBER.fullmatch(text):
            reply = await self._remember(user, found["preference"].rstrip(".! "))
        elif found := _FORGET.fullmatch(text):
            reply = await self._forget(user, (found[1] or found[2]).rstrip(".! "))
        elif _FORGET_ALL.fullmatch(chat.incoming.command):
            await self._records.delete(User(key=user))
            reply = "I have forgotten your preferences."
        else:
            reply = _listed((await self._records.load(User, user)).preferences)
        await say(dialogs, reply)

    async def _remember(self, key: str, preference: str) -> str:
        def add(user: User) -> None:
            others = [each for each in user.preferences if each.casefold() != preference.casefold()]
            if len(others) >= _MOST:
                raise Refused(f'I keep up to {_MOST} preferences. Say "preferences" to see them and drop one.')
            user.preferences = [*others, preference]

        if len(preference) > _LONGEST:
            raise Refused(f"That is too long: the limit for a preference is {_LONGEST} characters.")
        await self._records.update(User, key, add)
        return f"I will remember: “{escape(preference)}”. Say **preferences** to see all that I keep."

    async def _forget(self, key: str, which: str) -> str:
        kept = (await self._records.load(User, key)).preferences
        gone = next((it for at, it in enumerate(kept, 1) if which.casefold() in (str(at), it.casefold())), None)
        if gone is None:
            return f"That is not among your preferences. {_listed(kept)}"
        await self._records.update(User, key, lambda user: _remove(user, gone))
        return f"I have forgotten: “{escape(gone)}”."


def _line(chat: Chat) -> str:
    return " ".join(chat.incoming.text[: 4 * _LONGEST].split())


def _remove(user: User, preference: str) -> None:
    user.preferences = [each for each in user.preferences if each != preference]


def _listed(preferences: list[str]) -> str:
    if not preferences:
        return "I remember nothing about you. Try “remember that I work in Oslo”."
    lines = [f"{number}. {escape(each)}" for number, each in enumerate(preferences, 1)]
    return "\n".join(["I remember:", "", *lines, "", "Say **forget preference 1** to drop the first."])
