"""What a user asks the bot to remember about them."""

from botbuilder.dialogs import DialogContext, DialogTurnResult

from askdesk.channels.adapter import Chat
from askdesk.preferences import Wish
from askdesk.state.records import Records
from askdesk.state.user import User
from dialogs.ask import Ask
from dialogs.base import ChatDialog, say

_PRIVATE = "Preferences are private, and I do not use them here. Tell me in a chat of our own."


class Preferences(ChatDialog):
    def __init__(self, records: Records) -> None:
        super().__init__()
        self._records = records

    def claims(self, chat: Chat) -> bool:
        return bool(Wish.read(chat.incoming.text))

    async def begin_dialog(self, dialog_context: DialogContext, options: object = None) -> DialogTurnResult:
        chat = Chat.of(dialog_context.context)
        await self.run(dialog_context, chat)
        if (wish := Wish.read(chat.incoming.text)) and wish.question:
            chat.incoming = chat.incoming.model_copy(update={"text": wish.question})
            return await dialog_context.replace_dialog(Ask.__name__)
        return await dialog_context.end_dialog()

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        wish = Wish.read(chat.incoming.text)
        assert wish
        await say(dialogs, _PRIVATE if chat.asker.shared else await self._grant(wish, chat.asker.id))

    async def _grant(self, wish: Wish, key: str) -> str:
        kept = (await self._records.load(User, key)).preferences
        reply, wanted = wish.grant(kept)

        def change(user: User) -> None:
            nonlocal reply  # They may have changed since they were read, in another chat.
            reply, granted = wish.grant(user.preferences)
            user.preferences = list(granted)

        if wish.to == "forget all":
            await self._records.delete(User(key=key))
        elif list(wanted) != kept:
            await self._records.update(User, key, change)
        return reply
