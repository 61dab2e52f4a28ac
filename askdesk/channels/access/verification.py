"""Checking that an activity comes from the Bot Framework, and is meant for this bot.

botbuilder's check blocks the event loop to fetch keys, answers 500 to a bad token, and can miss a new key for a day.
"""

import asyncio
import logging
import math
import time
from dataclasses import dataclass
from typing import Any

import aiohttp
import jwt

from askdesk.channels.incoming import Incoming
from askdesk.settings.tables import CloudSettings

log = logging.getLogger(__name__)

_CLOCK_SKEW = 300
_KEYS_LIFETIME = 6 * 3600
_BETWEEN_FETCHES = 1.0


class Unauthorized(Exception):
    """The message says what is wrong with the token, and holds nothing of it."""


class KeysUnavailable(Exception):
    """The token may be good, but the keys to check it cannot be fetched."""


@dataclass(frozen=True)
class Verified:
    service_url: str
    endorsements: list[str]

    def check(self, incoming: Incoming) -> None:
        # The bot's own token is sent to this address, so the signature must cover it.
        if incoming.service_url.rstrip("/") != self.service_url.rstrip("/"):
            raise Unauthorized("the token was issued for another service URL")
        if self.endorsements and incoming.channel not in self.endorsements:
            raise Unauthorized("the token's key is not endorsed for this channel")


class Verifier:
    def __init__(self, app_id: str, cloud: CloudSettings, session: aiohttp.ClientSession) -> None:
        self._app_id = app_id
        self._cloud = cloud
        self._session = session
        self._published: dict[str, dict[str, Any]] = {}
        self._parsed: dict[str, jwt.PyJWK] = {}
        self._tried_at = -math.inf
        self._fetching: asyncio.Task[bool] | None = None

    async def verify(self, authorization: str) -> Verified:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.isascii():
            raise Unauthorized("there is no bearer token")
        try:
            key, endorsements = await self._key(str(jwt.get_unverified_header(token).get("kid")))
            claims = jwt.decode(
                token,
                key,
                ["RS256"],
                audience=self._app_id,
                issuer=self._cloud.bot_framework,
                leeway=_CLOCK_SKEW,
                options={"require": ["exp", "serviceurl"]},
            )
        except jwt.InvalidAudienceError:
            raise Unauthorized("the token is for another bot: check MicrosoftAppId") from None
        except (jwt.PyJWTError, RecursionError) as error:
            raise Unauthorized(f"the token is not valid ({type(error).__name__})") from None
        return Verified(str(claims["serviceurl"]), endorsements)

    def fetch_keys(self) -> "asyncio.Task[bool]":
        """One fetch at a time serves all who wait for it."""
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._fetch())
        return self._fetching

    async def close(self) -> None:
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])

    async def _key(self, kid: str) -> tuple[jwt.PyJWK, list[str]]:
        if kid not in self._published:
            if not await asyncio.shield(self.fetch_keys()):
                raise KeysUnavailable
            if kid not in self._published:
                raise Unauthorized(
                    "the token's key is not the Bot Framework's (the Emulator needs a bot with no app id)"
                )
        elif time.monotonic() - self._tried_at > _KEYS_LIFETIME:
            self.fetch_keys()
        if kid not in self._parsed:  # Hundreds are published, and few are used.
            self._parsed[kid] = jwt.PyJWK(self._published[kid], "RS256")
        return self._parsed[kid], self._published[kid].get("endorsements") or []

    async def _fetch(self) -> bool:
        # Made-up key ids wait here, rather than being refused for a while, which would shut out a new key too.
        await asyncio.sleep(max(0, self._tried_at + _BETWEEN_FETCHES - time.monotonic()))
        try:
            published = await self._get((await self._get(self._cloud.openid_metadata))["jwks_uri"])
            self._published, self._parsed = {key["kid"]: key for key in published["keys"]}, {}
        except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError) as error:
            log.error("No signing keys from %s (%s)", self._cloud.openid_metadata, type(error).__name__)
            return False
        finally:
            self._tried_at = time.monotonic()
        return True

    async def _get(self, url: str) -> Any:
        async with self._session.get(url, raise_for_status=True, timeout=aiohttp.ClientTimeout(total=5)) as response:
            return await response.json(content_type=None)
