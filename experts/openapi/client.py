"""Sending a request with the owner's credentials, and reading what comes back."""

import asyncio
import json
import re
import time
from base64 import b64encode
from collections.abc import Mapping
from decimal import Decimal
from urllib.parse import quote

from yarl import URL

from askdesk.errors import ExpertError, Feedback
from experts.openapi.request import Request
from experts.openapi.settings import ApiSettings, OAuthSettings
from experts.results import as_text, secrets_among, without_secrets
from experts.service import Response, Service

_UNKNOWN = "so it is not known whether this was carried out"
_NEXT_PAGE = re.compile(r"(@odata\.)?next(_?(link|page|cursor|url|token|page_?token))?|has_?(more|next\w*)", re.I)
_TOTAL = re.compile(r"total_?(count|results|items|elements|size|records)|@odata\.count", re.I)
_PAGING = re.compile(r"start_?at|offset|skip|page(_?(size|number))?|per_?page|max_?results", re.I)


class Client:
    def __init__(self, settings: ApiSettings, environment: Mapping[str, str]) -> None:
        self.service = Service("the API", settings.timeout)
        self._sign_in = Service("the API's sign-in service", settings.timeout)
        self._oauth = settings.oauth
        self._headers = {name: value.get_secret_value() for name, value in settings.headers.items()}
        self._query = {name: value.get_secret_value() for name, value in settings.query.items()}
        self._secrets = [*secrets_among(settings.headers, environment), *secrets_among(settings.query, environment)]
        self._token, self._expires = "", 0.0
        self._signing_in = asyncio.Lock()

    async def send(self, request: Request) -> str:
        response = await self._send(request)
        if response.status == 401 and self._oauth:  # The token was revoked early, and so nothing was done.
            self._expires = 0
            response = await self._send(request)
        text = await asyncio.to_thread(_describe, response, [*self._secrets, self._token])
        if 400 <= response.status < 500 and response.status not in (401, 402, 408, 429):
            raise Feedback(as_text(text, 2000))
        if request.method != "GET" and response.status in (302, 303):  # "Done, and here is the result."
            return f"{text}\n(The API took the request, and pointed to another page, which was not fetched.)"
        if request.method != "GET" and response.status >= 500:
            raise ExpertError(f"the API answered HTTP {response.status}, {_UNKNOWN}")
        self.service.check(response)
        return text

    async def _send(self, request: Request) -> Response:
        body, content_type = request.content()
        headers = _merged({"Accept": "application/json, */*;q=0.5"}, request.headers, content_type, self._headers)
        if self._oauth:
            headers = _merged(headers, {"Authorization": f"Bearer {await self._access_token(self._oauth)}"})
        url = URL(request.address(self._query), encoded=True)
        try:
            return await self.service.send(request.method, url, headers=headers, data=body)
        except ExpertError as error:
            if request.method == "GET":
                raise
            raise ExpertError(f"{error}, {_UNKNOWN}") from None

    async def _access_token(self, oauth: OAuthSettings) -> str:
        async with self._signing_in:
            if time.monotonic() >= self._expires:
                form = {"grant_type": "client_credentials"} | ({"scope": oauth.scope} if oauth.scope else {})
                secret, headers = oauth.client_secret.get_secret_value(), {}
                if oauth.send_as == "basic":
                    pair = f"{quote(oauth.client_id, safe='')}:{quote(secret, safe='')}"
                    headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
                else:
                    form |= {"client_id": oauth.client_id, "client_secret": secret}
                response = await self._sign_in.send("POST", oauth.token_url, data=form, headers=headers)
                grant = self._sign_in.read_object(response)
                if not grant.get("access_token"):
                    raise ExpertError("the API's sign-in service gave no token")
                self._token = grant["access_token"]
                self._expires = time.monotonic() + float(grant.get("expires_in") or 300) * 0.9
            return self._token

    async def close(self) -> None:
        await self.service.aclose()
        await self._sign_in.aclose()


def _merged(*layers: Mapping[str, str]) -> dict[str, str]:
    """A later header replaces an earlier one, in any letter case. Cookies add up."""
    merged: dict[str, tuple[str, str]] = {}
    for name, value in (header for layer in layers for header in layer.items()):
        earlier = merged.get("cookie") if name.lower() == "cookie" else None
        merged[name.lower()] = name, f"{value}; {earlier[1]}" if earlier else value
    return dict(merged.values())


def _describe(response: Response, secrets: list[str]) -> str:
    head = f"HTTP {response.status}"
    if response.status in (201, 202) and not response.body and (made := response.headers.get("Location")):
        return f"{head}\nLocation: {without_secrets(made, secrets)}"
    if response.body and not re.search("^text/|json|xml|yaml", response.media_type):
        return f"{head}, with a file ({response.media_type}) that cannot be shown."
    text = without_secrets(response.text, secrets)
    try:
        data = json.loads(text, parse_float=_exactly)
    except (ValueError, RecursionError):
        data = text
    more = response.cut or _headers_tell_of_more(response.headers, data) or _has_other_pages(data)
    notice = "\n(This is only a part: there are more pages. Say so, or fetch the next.)" if more else ""
    return f"{head}\n{as_text(data)}{notice}".strip()


def _exactly(number: str) -> float | str:
    """As text, where a float would lose digits."""
    return float(number) if Decimal(repr(float(number))) == Decimal(number) else number


def _headers_tell_of_more(headers: Mapping[str, str], data: object) -> bool:
    total = headers.get("X-Total-Count", "")
    counted = isinstance(data, list) and total.isdecimal() and int(total) > len(data)
    return counted or bool(re.search(r'rel="?next', headers.get("Link", "")))


def _has_other_pages(data: object) -> bool:
    levels = [each for each in [data, *data.values()] if isinstance(each, dict)] if isinstance(data, dict) else []
    fields = [field for level in levels for field in level.items()]
    if any(value and _NEXT_PAGE.fullmatch(key) for key, value in fields):
        return True
    paged = any(_PAGING.fullmatch(key) for key, _ in fields)  # A bare "total" may be an order's price.
    totals = [n for key, n in fields if isinstance(n, int) and (_TOTAL.fullmatch(key) or (paged and key == "total"))]
    lengths = [len(value) for _, value in fields if isinstance(value, list)]
    return bool(totals and lengths) and max(totals) > max(lengths)
