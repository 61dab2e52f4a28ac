"""POST /api/messages: verify the caller, hand the activity to the inbox, and acknowledge."""

import logging

from aiohttp import web
from cachetools import TTLCache

from askdesk.channels.access.loopback import is_loopback_url
from askdesk.channels.access.verification import KeysUnavailable, Unauthorized, Verifier
from askdesk.channels.incoming import WEB_CHAT, Incoming
from askdesk.channels.line import BufferLine
from askdesk.channels.queue.inbox import Inbox
from askdesk.channels.wire import read_activity
from askdesk.state.records import Records
from askdesk.state.webchat import PageUser, Visit

log = logging.getLogger(__name__)


class MessagesEndpoint:
    def __init__(self, inbox: Inbox, records: Records, verifier: Verifier | None) -> None:
        """With no verifier, it must be behind `this_machine_only`."""
        self._inbox = inbox
        self._records = records
        self._verifier = verifier
        self._visitors: TTLCache[str, PageUser] = TTLCache(10_000, 60)

    async def post(self, request: web.Request) -> web.Response:
        incoming = await (self._from_channel(request, self._verifier) if self._verifier else self._from_here(request))
        if incoming.expects_replies:
            line = BufferLine()
            await self._inbox.accept(incoming, line)
            return web.json_response({"activities": line.activities})
        await self._inbox.accept(incoming)
        return web.json_response({}) if incoming.type == "invoke" else web.Response()

    async def _from_here(self, request: web.Request) -> Incoming:
        incoming = read_activity(await read_json(request), "local")
        replies = incoming.type in ("message", "conversationUpdate") and not incoming.expects_replies
        if replies and not incoming.service_url:
            raise web.HTTPBadRequest(text="serviceUrl: Field required")
        if replies and not is_loopback_url(incoming.service_url):
            raise web.HTTPForbidden(
                text="With no MicrosoftAppId, askdesk replies only to a serviceUrl on this machine."
            )
        return incoming.model_copy(update={"origin": f"http://{request.host}"})

    async def _from_channel(self, request: web.Request, verifier: Verifier) -> Incoming:
        try:
            verified = await verifier.verify(request.headers.get("Authorization", ""))
            incoming = read_activity(await read_json(request), "channel")
            verified.check(incoming)
        except Unauthorized as why:
            log.info("An activity was refused: %s", why)
            raise web.HTTPUnauthorized(text=f"Refused: {why}.", headers={"WWW-Authenticate": "Bearer"}) from None
        except KeysUnavailable:
            raise web.HTTPServiceUnavailable(text="The signing keys cannot be fetched just now.") from None
        if incoming.channel in WEB_CHAT:
            return incoming.model_copy(update={"page_user": await self._page_user(incoming.conversation)})
        return incoming

    async def _page_user(self, conversation: str) -> PageUser | None:
        if not (user := self._visitors.get(conversation)):
            user = (await self._records.load(Visit, conversation)).user
            self._visitors.update({conversation: user} if user else {})
        return user


async def read_json(request: web.Request) -> bytes:
    """A web page can post other types across sites with no preflight."""
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    return await request.read()
