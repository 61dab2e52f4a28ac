"""The activity handler: who is asking, where, and what."""

from botbuilder.core import ActivityHandler, TurnContext
from botbuilder.schema import ChannelAccount

from askdesk.channels.access.members import Members
from askdesk.channels.adapter import Chat
from askdesk.channels.feedback import Remarks
from dialogs.router import Router


class AskdeskBot(ActivityHandler):
    def __init__(self, members: Members, dialogs: Router, remarks: Remarks) -> None:
        self._members = members
        self._dialogs = dialogs
        self._remarks = remarks

    async def on_turn(self, turn_context: TurnContext) -> None:
        chat = Chat.of(turn_context)
        if chat.incoming.thumb:  # An invoke from Teams, and an event from Web Chat.
            await self._remarks.note_thumb(chat.incoming.thumb, chat.incoming, chat.conversation.now)
        else:
            await super().on_turn(turn_context)

    async def on_message_activity(self, turn_context: TurnContext) -> None:
        chat = Chat.of(turn_context)
        chat.responder.start_typing()
        chat.asker, doubt = await self._members.identify(chat.incoming)
        if doubt:
            await turn_context.send_activity(doubt)
        await self._dialogs.route(turn_context)

    async def on_members_added_activity(self, members_added: list[ChannelAccount], turn_context: TurnContext) -> None:
        chat = Chat.of(turn_context)
        # A shared chat is greeted when the bot joins it, and not for each person who does.
        others_joined = chat.incoming.shared and chat.incoming.recipient.id not in chat.incoming.added
        if not others_joined and not chat.conversation.now.welcomed:
            chat.asker, _ = await self._members.identify(chat.incoming)
            await self._dialogs.welcome(turn_context)
