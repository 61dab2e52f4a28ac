"""The search services. Each gives hits as mappings with a title, a url and some content."""

import asyncio
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, asynccontextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

from askdesk.errors import ConfigError, ExpertError, how_to_install
from askdesk.markdown import ADDRESS
from askdesk.models.endpoints import Endpoint, open_endpoint
from askdesk.settings import Settings
from experts.service import Service
from experts.web.settings import WebSettings

Hits = list[Mapping[str, Any]]
Search = Callable[[str], Awaitable[Hits]]
_BRAVE_RETRIES = 5


@asynccontextmanager
async def open_provider(own: WebSettings, bot: Settings, where: str) -> AsyncIterator[Search]:
    def key() -> str:
        name = f"{own.provider.upper()}_API_KEY"
        if found := own.api_key.get_secret_value() if own.api_key else bot.environment.get(name):
            return found
        raise ConfigError(f"{where}.api_key: {own.provider} needs a key: set {name} in the environment or in .env")

    service = Service(f"the search service ({own.provider})", own.seconds)
    async with aclosing(service):
        match own.provider:
            case "brave":
                yield partial(_brave, service, own, key())
            case "tavily":
                yield partial(_tavily, service, own, key())
            case "searxng":
                if not own.base_url:
                    raise ConfigError(f"{where}.base_url: is missing: give the address of your SearXNG")
                yield partial(_searxng, service, own)
            case "duckduckgo":
                if not find_spec("ddgs"):
                    raise ConfigError(f"{where}.provider: duckduckgo is an extra: {how_to_install('duckduckgo')}")
                yield lambda query: asyncio.to_thread(_duckduckgo, own, query)
            case "model":
                provider, _, name = bot.model.name.partition(":") if bot.model else ("", "", "")
                if not bot.model or provider not in ("azure", "openai"):
                    raise ConfigError(f'{where}.provider: "model" needs an azure: or openai: model in [model]')
                secret = bot.model.api_key.get_secret_value() if bot.model.api_key else None
                opening = open_endpoint(
                    provider, bot.environment, where=f"{where}.provider", base_url=bot.model.base_url, api_key=secret
                )
                async with opening as endpoint:
                    yield partial(_model, service, endpoint, name)


async def _brave(service: Service, own: WebSettings, key: str, query: str) -> Hits:
    url = f"{own.base_url or 'https://api.search.brave.com'}/res/v1/web/search"
    headers = {"X-Subscription-Token": key, "Accept": "application/json"}
    send = partial(service.send, "GET", url, params={"q": query, "count": own.top}, headers=headers)
    response = await send()
    # Some plans allow one query a second, and the model sends up to five at once.
    for _ in range(_BRAVE_RETRIES):
        if response.status != 429 or response.error_code != "RATE_LIMITED":
            break
        seconds = response.headers.get("X-RateLimit-Reset", "").partition(",")[0]
        await asyncio.sleep(min(int(seconds), 2) if seconds.isdecimal() else 1)
        response = await send()
    reply = service.read_object(response)
    return [each | {"content": each.get("description")} for each in (reply.get("web") or {}).get("results", [])]


async def _tavily(service: Service, own: WebSettings, key: str, query: str) -> Hits:
    url, body = f"{own.base_url or 'https://api.tavily.com'}/search", {"query": query, "max_results": own.top}
    response = await service.send("POST", url, json=body, headers={"Authorization": f"Bearer {key}"})
    return list(service.read_object(response).get("results", []))


async def _searxng(service: Service, own: WebSettings, query: str) -> Hits:
    response = await service.send("GET", f"{own.base_url}/search", params={"q": query, "format": "json"})
    if response.status == 403:
        raise ExpertError("SearXNG refuses to answer in JSON: add json to search.formats in its settings.yml")
    reply = service.read_object(response)
    if not reply.get("results") and reply.get("unresponsive_engines"):
        raise ExpertError("SearXNG found nothing, and some of its engines did not answer")
    return list(reply.get("results", []))


def _duckduckgo(own: WebSettings, query: str) -> Hits:
    from ddgs import DDGS
    from ddgs.engines import ENGINES
    from ddgs.exceptions import DDGSException

    # Unless it is told an engine, and has that one, the library sends the query to all the others.
    if "duckduckgo" not in ENGINES["text"]:
        raise ExpertError("this release of the library ddgs has no DuckDuckGo: install another")
    try:
        hits = DDGS(timeout=round(own.seconds) or 1).text(query, max_results=own.top, backend="duckduckgo")
    except DDGSException:
        raise ExpertError("DuckDuckGo found nothing, or has blocked this machine") from None
    return [{"title": each.get("title"), "url": each.get("href"), "content": each.get("body")} for each in hits]


async def _model(service: Service, endpoint: Endpoint, name: str, query: str) -> Hits:
    key = endpoint.api_key if isinstance(endpoint.api_key, str) else await endpoint.api_key()
    body = {"model": name, "input": query, "tools": [{"type": "web_search"}], "tool_choice": "required", "store": False}
    headers = {"Authorization": f"Bearer {key}"}
    reply = service.read_object(
        await service.send("POST", f"{endpoint.base_url}/responses", json=body, headers=headers)
    )
    _check_finished(service, reply)
    messages = [item for item in reply.get("output", []) if item.get("type") == "message"]
    return [hit for message in messages for part in message.get("content", []) for hit in _cited(part)]


def _check_finished(service: Service, reply: Mapping[str, Any]) -> None:
    """A search that was filtered or broke off comes with HTTP 200."""
    searches = {item.get("status") for item in reply.get("output", []) if item.get("type") == "web_search_call"}
    if reply.get("status") in ("failed", "incomplete") or searches == {"failed"}:
        why = (reply.get("error") or {}).get("code") or (reply.get("incomplete_details") or {}).get("reason")
        raise ExpertError(f"{service.name} did not finish" + (f" ({why})" if why else ""))


def _cited(part: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    """The provider gives no results, only an answer with citations. A hit is a page with the line that cites it."""
    text = part.get("text", "")
    for note in part.get("annotations", []):
        if note.get("type") == "url_citation":
            start = text.rfind("\n", 0, note.get("start_index", 0)) + 1
            line = text[start:].partition("\n")[0]
            # A model wrote the line, so an address in it comes from no source.
            yield note | {"content": re.sub(rf"\(?\[[^\]]*\]\({ADDRESS}|{ADDRESS}|www\.\S+", "", line)}
