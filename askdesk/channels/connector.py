"""Calls to the Bot Framework's connector, on one shared aiohttp session.

botbuilder's client signs in again for every turn, blocks the event loop to do so, never retries, and drops entities.
"""

import json
import logging
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from askdesk.channels.access.registration import SignInFailed, Tokens
from askdesk.channels.incoming import WEB_CHAT, Incoming
from askdesk.channels.line import Line, Rejected, Wire, retry_after
from askdesk.channels.wire import text_at

log = logging.getLogger(__name__)

_TIMEOUT = aiohttp.ClientTimeout(total=20)
_UNAUTHORIZED = (
    "The Bot Framework refused the bot's token: check that MicrosoftAppId, MicrosoftAppType and MicrosoftAppTenantId "
    "are those of the Azure Bot resource"
)


class Connector:
    def __init__(self, session: aiohttp.ClientSession, tokens: Tokens | None) -> None:
        self._session = session
        self._tokens = tokens

    async def authorization(self) -> dict[str, str]:
        try:
            return {"Authorization": f"Bearer {await self._tokens.for_connector()}"} if self._tokens else {}
        except SignInFailed as failure:
            raise Rejected(401 if failure.lasting else 0, message=str(failure)) from None

    async def call(self, method: str, service_url: str, *path: str, body: Wire | None = None) -> Any:
        """`path` is what follows /v3/conversations."""
        tail = "/".join(quote(each, safe="") for each in path)
        url = URL(f"{str(URL(service_url)).rstrip('/')}/v3/conversations/{tail}", encoded=True)
        headers = await self.authorization() | {"Content-Type": "application/json; charset=utf-8"}
        data = json.dumps(body, ensure_ascii=False).encode(errors="replace") if body else None
        try:
            async with self._session.request(
                method, url, data=data, headers=headers, allow_redirects=False, timeout=_TIMEOUT
            ) as response:
                reply = _json(await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Rejected(0, message=f"{url.host} gave no reply ({type(error).__name__})") from None
        if response.status == 401 and self._tokens:
            log.error(_UNAUTHORIZED)
        if response.status >= 300:
            code, message = text_at(reply, "error", "code"), text_at(reply, "error", "message")
            raise Rejected(response.status, code, message, retry_after(response.headers))
        return reply


class ConnectorLine(Line):
    def __init__(self, connector: Connector, incoming: Incoming) -> None:
        self._connector = connector
        self._base = incoming.service_url, incoming.conversation, "activities"
        threaded = incoming.type == "message" and incoming.id and incoming.channel not in WEB_CHAT
        self._reply_to = [incoming.id] if threaded else []
        place = {
            "id": incoming.conversation,
            "conversationType": incoming.conversation_type,
            "tenantId": incoming.tenant,
        }
        self._address: Wire = {
            "channelId": incoming.channel,
            "conversation": {key: value for key, value in place.items() if value},
            "from": incoming.recipient.model_dump(),
            "recipient": incoming.sender.model_dump(),
        } | ({"replyToId": incoming.id} if threaded else {})

    async def send(self, activity: Wire) -> str:
        reply = await self._connector.call("POST", *self._base, *self._reply_to, body=self._address | activity)
        return text_at(reply, "id")

    async def edit(self, message_id: str, activity: Wire) -> None:
        await self._connector.call("PUT", *self._base, message_id, body=self._address | activity | {"id": message_id})


def _json(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:  # A gateway's error page, or no body.
        return None
