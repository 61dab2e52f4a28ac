"""What the dialogs have in common."""

from abc import abstractmethod
from collections.abc import Sequence

from botbuilder.core import MessageFactory
from botbuilder.dialogs import Dialog, DialogContext, DialogTurnResult
from botbuilder.schema import ActionTypes, CardAction

from askdesk.channels.adapter import Chat


class ChatDialog(Dialog):
    """A dialog that ends in the turn that it begins in, unless it says otherwise."""

    def __init__(self) -> None:
        super().__init__(type(self).__name__)

    def claims(self, chat: Chat) -> bool:
        """Whether the message is this dialog's command."""
        return False

    @abstractmethod
    async def run(self, dialogs: DialogContext, chat: Chat) -> None: ...

    async def begin_dialog(self, dialog_context: DialogContext, options: object = None) -> DialogTurnResult:
        await self.run(dialog_context, Chat.of(dialog_context.context))
        return await dialog_context.end_dialog()


async def say(dialogs: DialogContext, markdown: str, buttons: Sequence[str] = ()) -> None:
    actions = [CardAction(type=ActionTypes.im_back, title=title, value=title) for title in buttons]
    await dialogs.context.send_activity(MessageFactory.suggested_actions(actions, markdown))
