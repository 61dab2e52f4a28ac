"""Tokens for Azure's Direct Line. The secret stays here; the browser gets a token for one conversation."""

import logging
from urllib.parse import quote

import aiohttp
from aiohttp import web

from askdesk.channels.line import Wire
from askdesk.channels.wire import text_at
from askdesk.state.records import Records
from askdesk.state.webchat import PageUser, Visit

log = logging.getLogger(__name__)


class AzureDirectLine:
    def __init__(self, url: str, secret: str, session: aiohttp.ClientSession, records: Records) -> None:
        self._url = url
        self._secret = secret
        self._session = session
        self._records = records

    async def grant(self, user: PageUser, earlier: str, origin: str) -> Wire:
        """For the earlier conversation, if it is this user's and Azure still has it. Otherwise for a new one."""
        known = (await self._records.load(Visit, earlier)).user if earlier else None
        reply = None
        if known and known.id == user.id:
            reply = await self._call("GET", f"conversations/{quote(earlier, safe='')}", None)
        resumed = reply is not None
        body = {"user": {"id": user.id, "name": user.name}, "trustedOrigins": [origin]}
        if (reply := reply or await self._call("POST", "tokens/generate", body)) is None:
            raise web.HTTPBadGateway(text="Azure's Direct Line gave no token. The bot's log says why.")
        conversation, token = reply
        await self._records.update(Visit, conversation, lambda visit: setattr(visit, "user", user))
        return {
            "domain": self._url,
            "token": token,
            "conversation": conversation,
            "resume": conversation if resumed else None,
        }

    async def _call(self, method: str, path: str, body: Wire | None) -> tuple[str, str] | None:
        headers, timeout = {"Authorization": f"Bearer {self._secret}"}, aiohttp.ClientTimeout(total=15)
        try:
            async with self._session.request(
                method, f"{self._url}/{path}", json=body, headers=headers, timeout=timeout, raise_for_status=True
            ) as response:
                reply = await response.json()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            why = getattr(error, "status", type(error).__name__)
            if method == "POST":
                log.error("%s gave no token (%s): check webchat.direct_line_secret", self._url, why)
            elif why == 400:
                log.warning("A conversation was not resumed: turn off the Direct Line site's enhanced authentication")
            return None
        conversation, token = text_at(reply, "conversationId"), text_at(reply, "token")
        return (conversation, token) if conversation and token and token != self._secret else None
