"""forget me"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from botbuilder.dialogs import Dialog, DialogContext, DialogTurnResult

from askdesk.channels.adapter import Chat
from dialogs.base import ChatDialog, say

_YES, _NO = "Yes, forget me", "No, keep it"
_PATIENCE = 600


class ForgetMe(ChatDialog):
    def __init__(self, forget: Callable[[str], Awaitable[None]]) -> None:
        super().__init__()
        self._forget = forget

    def claims(self, chat: Chat) -> bool:
        return chat.incoming.command == "forget me"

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
        if chat.incoming.command in ("no", "n", _NO.lower()):
            await say(dialog_context, "Nothing was deleted.")
        elif chat.incoming.command not in ("yes", "y", _YES.lower()):
            return await dialog_context.end_dialog(False)
        elif dialog_context.active_dialog.state["until"] < time.time():
            await say(dialog_context, "I asked that a while ago, so nothing was deleted. Say **forget me** again.")
        else:
            await asyncio.shield(self._forget(chat.asker.id))  # A "stop" must not leave it half done.
            await say(dialog_context, "Done. I have deleted what I had stored about you.")
        return await dialog_context.end_dialog(True)
