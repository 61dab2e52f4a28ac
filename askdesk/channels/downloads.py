"""Fetching a file that was dropped in a chat, from the channel's own hosts only."""

import re
from fnmatch import fnmatchcase

import aiohttp
from yarl import URL

from askdesk.channels.access.loopback import is_loopback_url
from askdesk.channels.connector import Connector
from askdesk.channels.incoming import TEAMS, Dropped, Incoming
from askdesk.channels.line import Rejected, persistently, retry_after
from askdesk.errors import Refused
from askdesk.settings import Limits, Settings

_MOST_REDIRECTS = 4
_RETRY_SECONDS = 10
_TIMEOUT = aiohttp.ClientTimeout(total=90)
_IMAGE_PATH = re.compile(r"(/[\w.-]+){0,3}/v3/attachments/[\w.=-]+/views/\w+")


def too_large(limits: Limits) -> Refused:
    return Refused(f"it is larger than the limit of {limits.upload_megabytes:g} MB")


class _NotYet(Rejected):
    """For a moment after an image is pasted, Teams may refuse it to the bot."""

    passing = True


class Downloads:
    def __init__(self, settings: Settings, session: aiohttp.ClientSession, connector: Connector) -> None:
        self._limits = settings.limits
        self._hosts = settings.cloud.file_hosts
        self._session = session
        self._connector = connector

    async def fetch(self, file: Dropped, incoming: Incoming) -> bytes:
        """The message of a refusal completes "I could not take FILE: "."""
        try:
            return await persistently(lambda: self._fetch(file, incoming), seconds=_RETRY_SECONDS)
        except Rejected as rejected:
            raise Refused(
                "its download failed" + (f" with status {rejected.status}" if rejected.status else "")
            ) from None

    async def _fetch(self, file: Dropped, incoming: Incoming) -> bytes:
        try:
            url = URL(file.url)
            for _ in range(_MOST_REDIRECTS):  # By hand, so that each hop is held to the same rule.
                headers = await self._admit(url, incoming)
                async with self._session.get(url, headers=headers, allow_redirects=False, timeout=_TIMEOUT) as response:
                    if headers and response.status in (401, 403):
                        raise _NotYet(response.status)
                    if response.status not in (301, 302, 303, 307, 308):
                        return await self._read(response)
                    url = url.join(URL(response.headers.get("Location", "")))
        except aiohttp.ClientConnectorCertificateError:  # It is a ValueError too.
            raise Refused("its host's certificate is not trusted") from None
        except ValueError:
            raise Refused("its address is not valid") from None
        except (aiohttp.ClientError, TimeoutError):
            raise Rejected(0) from None
        raise Refused("its download was redirected too often")

    async def _admit(self, url: URL, incoming: Incoming) -> dict[str, str]:
        """The headers to send. The bot's token goes only to Teams' own attachment service."""
        if incoming.via == "local":
            if is_loopback_url(str(url)):
                return {}
        elif url.absolute and url.origin() == URL(incoming.service_url).origin():
            wants_token = incoming.channel == TEAMS and _IMAGE_PATH.fullmatch(url.path)
            return await self._connector.authorization() if wants_token else {}
        elif url.scheme == "https" and any(fnmatchcase(url.host or "", host.lower()) for host in self._hosts):
            return {}
        raise Refused("it is not on one of this channel's own hosts")

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        if response.status != 200:
            raise Rejected(response.status, retry_after=retry_after(response.headers))
        if (response.content_length or 0) > self._limits.upload_bytes:
            raise too_large(self._limits)
        content = bytearray()
        async for chunk in response.content.iter_chunked(1 << 16):
            content += chunk
            if len(content) > self._limits.upload_bytes:
                raise too_large(self._limits)
        return bytes(content)
