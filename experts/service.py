"""Calling an HTTP service, within limits on time and size, and saying plainly why it failed."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import aiohttp
from yarl import URL

from askdesk.errors import ExpertError

MOST_BYTES = 5_000_000
USER_AGENT = "askdesk/0.1"
_WRONG_CREDENTIALS = ("invalid_client", "SUBSCRIPTION_TOKEN_INVALID")
"""OAuth says so with HTTP 400, and Brave with 422."""
_READ_AS_WINDOWS = ("iso-8859-1", "latin1", "us-ascii")
"""As browsers do: text with these labels is full of the € and the curly quotes that they lack."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    media_type: str
    charset: str | None
    body: bytes
    cut: bool

    @classmethod
    async def of(cls, response: aiohttp.ClientResponse, most: int = MOST_BYTES) -> "Response":
        body = bytearray()
        while len(body) <= most and (chunk := await response.content.read(65_536)):
            body += chunk
        facts = response.status, response.headers, response.content_type, response.charset
        return cls(*facts, bytes(body[:most]), cut=len(body) > most)

    @property
    def text(self) -> str:
        charset = (self.charset or "utf-8-sig").lower()
        try:
            return self.body.decode("cp1252" if charset in _READ_AS_WINDOWS else charset, errors="replace")
        except LookupError:
            return self.body.decode(errors="replace")

    @property
    def error_code(self) -> str:
        """The word for what went wrong, as OAuth, Brave and OpenAI give it. A message could hold a key."""
        with suppress(ValueError, TypeError, LookupError):
            error = json.loads(self.body)["error"]
            if re.fullmatch(r"[A-Za-z_]{1,40}", code := error if isinstance(error, str) else error["code"]):
                return str(code)
        return ""


@contextmanager
def explained(what: str, seconds: float) -> Iterator[None]:
    """aiohttp's own messages hold the address, which may hold a key."""
    try:
        yield
    except TimeoutError:
        raise ExpertError(f"{what} did not answer within {seconds:g} s") from None
    except aiohttp.ClientSSLError:
        raise ExpertError(f"{what} has a certificate that this machine does not trust") from None
    except aiohttp.ClientConnectorError:
        raise ExpertError(f"{what} could not be reached") from None
    except aiohttp.ClientError:
        raise ExpertError(f"{what} broke off the connection") from None


class Service:
    def __init__(self, name: str, seconds: float) -> None:
        """`name` starts its errors: "Brave", "the API"."""
        self.name = name
        self._seconds = seconds
        self._session: aiohttp.ClientSession | None = None

    async def send(self, method: str, url: str | URL, *, most: int = MOST_BYTES, **options: Any) -> Response:
        """No redirect is followed: it would take the credentials somewhere that the owner never named."""
        if not self._session:
            # A cookie that one asker's call was given must not go out with another's.
            timeout, cookies = aiohttp.ClientTimeout(self._seconds), aiohttp.DummyCookieJar()
            self._session = aiohttp.ClientSession(timeout=timeout, cookie_jar=cookies, trust_env=True)
        once = () if method == "GET" else (self._once,)
        with explained(self.name, self._seconds):
            async with self._session.request(method, url, allow_redirects=False, middlewares=once, **options) as reply:
                return await Response.of(reply, most)

    async def _once(self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
        # aiohttp sends a PUT or a DELETE again if the connection drops, unless the error is not one of its own.
        with explained(self.name, self._seconds):
            return await send(request)

    def check(self, response: Response) -> None:
        status = response.status
        code = response.error_code if status >= 400 else ""
        if status in (401, 403) or code in _WRONG_CREDENTIALS:
            raise ExpertError(f"{self.name} refused this bot's credentials (HTTP {status})")
        if status in (402, 429, 432, 433):
            raise ExpertError(f"{self.name} is over its rate limit or quota (HTTP {status})")
        if 300 <= status < 400:
            raise ExpertError(f"{self.name} redirects elsewhere (HTTP {status}): the config needs its final address")
        if status >= 400:
            raise ExpertError(f"{self.name} answered HTTP {status}" + (f" ({code})" if code else ""))

    def read_object(self, response: Response) -> dict[str, Any]:
        self.check(response)
        try:
            return dict(json.loads(response.body))
        except (ValueError, TypeError):
            raise ExpertError(f"{self.name} sent a reply that is too large, or is not a JSON object") from None

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
