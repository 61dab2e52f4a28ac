"""botbuilder's CloudAdapter, with its slow and faulty parts replaced by those beside this module."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from botbuilder.core import Bot, TurnContext
from botbuilder.integration.aiohttp import CloudAdapter
from botbuilder.schema import Activity, ChannelAccount, ConversationAccount, ResourceResponse
from botframework.connector.auth import AuthenticateRequestResult, BotFrameworkAuthentication, ConnectorFactory

from askdesk.asker import Asker
from askdesk.channels.delivery.responder import Responder
from askdesk.channels.delivery.stream import StoppedByAsker
from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line, Rejected
from askdesk.channels.links import Links
from askdesk.errors import Refused
from askdesk.logs import log_fault
from askdesk.markdown import escape
from askdesk.settings import Settings
from askdesk.state.conversation import Conversation, LeaseLost, OpenConversation

log = logging.getLogger(__name__)

_SORRY = "Sorry, something went wrong on my side, and I could not answer. Please try again."


@dataclass
class Chat:
    """One turn's activity, its conversation, and the way to answer. It is the turn's connector client."""

    incoming: Incoming
    conversation: OpenConversation
    responder: Responder
    asker: Asker
    """A visitor, until the bot has found out more."""

    @staticmethod
    def of(context: TurnContext) -> "Chat":
        chat: Chat = context.turn_state[CloudAdapter.BOT_CONNECTOR_CLIENT_KEY]
        return chat


class _Ready(ConnectorFactory):
    def __init__(self, chat: Chat) -> None:
        self._chat = chat

    async def create(self, service_url: str, audience: str) -> Chat:
        return self._chat


class _AlreadyVerified(BotFrameworkAuthentication):
    """The caller is verified before the activity is stored, which may be a restart before its turn."""

    async def create_user_token_client(self, claims_identity: Any) -> None:
        """No dialog signs users in, and building this client is a quarter of a stock turn's CPU."""

    def _refuse(self, *_: Any) -> Any:
        raise PermissionError("activities come in through the inbox")

    authenticate_request = authenticate_streaming_request = create_connector_factory = _refuse


class Adapter(CloudAdapter):
    def __init__(
        self,
        bot: Bot,
        settings: Settings,
        links: Links,
        line_to: Callable[[Incoming], Line],
        tidy: Callable[[Conversation], Awaitable[None]],
    ) -> None:
        super().__init__(_AlreadyVerified())
        self._bot = bot
        self._settings = settings
        self._links = links
        self._line_to = line_to
        self._tidy = tidy

    async def take(self, incoming: Incoming, conversation: OpenConversation, line: Line | None) -> None:
        responder = self._responder(incoming, line)
        verified = AuthenticateRequestResult()
        verified.connector_factory = _Ready(Chat(incoming, conversation, responder, Asker(incoming.user)))
        try:
            await self.process_activity(verified, _activity(incoming), self._bot.on_turn)
        except StoppedByAsker:
            pass
        except Rejected as rejected:
            log.error("A reply could not be delivered on %s: %s", incoming.channel, rejected)
        except Exception as error:
            if incoming.type != "message" or isinstance(error, LeaseLost):
                raise
            if not isinstance(error, Refused):
                log_fault(log, "A turn failed", error)
            await responder.fall_silent()
            await self.tell(incoming, str(error) if isinstance(error, Refused) else _SORRY, line)
        finally:
            await responder.fall_silent()

    async def tell(self, incoming: Incoming, text: str, line: Line | None) -> None:
        try:
            await self._responder(incoming, line).say(escape(text))
        except Rejected as rejected:
            log.error("A notice could not be delivered on %s: %s", incoming.channel, rejected)

    async def tidy(self, conversation: Conversation) -> None:
        await self._tidy(conversation)

    async def send_activities(self, context: TurnContext, activities: list[Activity]) -> list[ResourceResponse]:
        """A dialog's message goes the way of an answer: rendered for the channel, split, and tried again."""
        for activity in activities:
            if activity.type == "message":
                actions = activity.suggested_actions.actions if activity.suggested_actions else []
                await Chat.of(context).responder.say(activity.text, [action.title for action in actions])
        return [ResourceResponse(id="") for _ in activities]

    def _responder(self, incoming: Incoming, line: Line | None) -> Responder:
        return Responder(incoming, line or self._line_to(incoming), self._settings, self._links)


def _activity(incoming: Incoming) -> Activity:
    return Activity(
        type=incoming.type,
        id=incoming.id,
        channel_id=incoming.channel,
        service_url=incoming.service_url,
        conversation=ConversationAccount(id=incoming.conversation, is_group=incoming.shared),
        from_property=ChannelAccount(id=incoming.sender.id, name=incoming.sender.name),
        recipient=ChannelAccount(id=incoming.recipient.id, name=incoming.recipient.name),
        members_added=[ChannelAccount(id=each) for each in incoming.added],
        text=incoming.text,
        locale=incoming.locale,
    )
