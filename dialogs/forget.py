"""forget me"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable

from botbuilder.dialogs import Dialog, DialogContext, DialogTurnResult

from askdesk.brain.confirmation import is_no, is_yes
from askdesk.channels.adapter import Chat
from dialogs.base import ChatDialog, say

_YES, _NO = "Yes, forget me", "No, keep it"
_COMMAND = re.compile(r"(please,? )?forget (about )?me(,? please)?")
_PATIENCE = 600
_DONE = (
    "Done. I have deleted your history, your preferences and your files. "
    "Thumbs, and questions that found no source, are kept with no name."
)

_PARTLY = (
    "I have deleted your preferences, your files and your history, except in a shared chat whose record I cannot read. "
    "Please tell my owner, and say **forget me** again once that is mended."
)
_RELOAD = " Reload this page to go on."


class ForgetMe(ChatDialog):
    def __init__(self, forget: Callable[[str], Awaitable[bool]]) -> None:
        super().__init__()
        self._forget = forget

    def claims(self, chat: Chat) -> bool:
        return bool(_COMMAND.fullmatch(chat.incoming.command))

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        what = "your history with me in every chat, your preferences and your files"
        await say(dialogs, f"Shall I delete {what}? This cannot be undone.", [_YES, _NO])

    async def begin_dialog(self, dialog_context: DialogContext, options: object = None) -> DialogTurnResult:
        await self.run(dialog_context, Chat.of(dialog_context.context))
        dialog_context.active_dialog.state["until"] = time.time() + _PATIENCE
        return Dialog.end_of_turn

    async def continue_dialog(self, dialog_context: DialogContext) -> DialogTurnResult:
        """Only a plain yes counts. botbuilder's ConfirmPrompt would find one in "is it ok to expense a taxi?"."""
        chat = Chat.of(dialog_context.context)
        reply = chat.incoming.command
        if not is_yes(reply) and reply != _YES.lower():
            await say(dialog_context, "Nothing was deleted.")
            return await dialog_context.end_dialog(is_no(reply) or reply == _NO.lower())
        if dialog_context.active_dialog.state["until"] < time.time():
            await say(dialog_context, "I asked that a while ago, so nothing was deleted. Say **forget me** again.")
        else:
            whole = await asyncio.shield(self._forget(chat.asker.id))  # A "stop" must not leave it half done.
            # On Azure's Direct Line, the record of whose conversation this is has gone too.
            unknown = chat.incoming.page_user and chat.incoming.via == "channel"
            await say(dialog_context, (_DONE if whole else _PARTLY) + (_RELOAD if unknown else ""))
        return await dialog_context.end_dialog(True)
