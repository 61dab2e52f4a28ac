"""Which dialog a turn goes to: a command, the reply to a dialog's own question, or the brain."""

from collections.abc import Sequence
from typing import Any

from botbuilder.core import TurnContext
from botbuilder.dialogs import DialogContext, DialogInstance, DialogSet, DialogState

from askdesk.channels.adapter import Chat
from askdesk.state.conversation import Conversation
from dialogs.base import ChatDialog


class _Stacks:
    """Each user's stack, as plain JSON in the conversation's record. botbuilder's own state stores pickles."""

    async def get(self, context: TurnContext, _default: object) -> DialogState:
        chat = Chat.of(context)
        stored = chat.conversation.now.dialogs.get(chat.asker.id, [])
        return DialogState([DialogInstance(each["id"], dict(each["state"])) for each in stored])

    def keep(self, chat: Chat, dialogs: DialogContext) -> None:
        stack: list[dict[str, Any]] = [{"id": each.id, "state": each.state} for each in dialogs.stack]

        def replace(it: Conversation) -> None:
            it.dialogs.pop(chat.asker.id, None)
            it.dialogs.update({chat.asker.id: stack} if stack else {})

        chat.conversation.edit(replace)


class Router:
    def __init__(self, *, welcome: ChatDialog, commands: Sequence[ChatDialog], ask: ChatDialog) -> None:
        self._welcome = welcome
        self._commands = commands
        self._ask = ask
        self._stacks = _Stacks()
        self._set = DialogSet(self._stacks)
        for dialog in (welcome, *commands, ask):
            self._set.add(dialog)

    async def welcome(self, context: TurnContext) -> None:
        await (await self._set.create_context(context)).begin_dialog(self._welcome.id)

    async def route(self, context: TurnContext) -> None:
        chat, dialogs = Chat.of(context), await self._set.create_context(context)
        command = next((each for each in self._commands if not chat.incoming.files and each.claims(chat)), None)
        try:
            if command:
                await dialogs.cancel_all_dialogs()
                await dialogs.begin_dialog(command.id)
            elif not (await dialogs.continue_dialog()).result:  # A dialog that took the reply ends with True.
                await dialogs.begin_dialog(self._ask.id)
        except BaseException:
            dialogs.stack.clear()
            raise
        finally:
            self._stacks.keep(chat, dialogs)
