"""The search services over HTTP, with their rules on keys, and a small made-up web behind them."""

import asyncio
import socket

from aiohttp import web
from aiohttp.abc import AbstractResolver

from tests.fakes.server import FakeServer

KEY = "search-key-123"
WEB = {
    "italian": [
        ("Trattoria Lanterna", "An Italian restaurant in Oslo's Grünerløkka, known for its hand-made pasta."),
        ("Forno Sette", "An Italian restaurant in Oslo's Frogner that bakes Neapolitan pizza."),
    ],
    "chinese": [
        ("Jade Heron", "A Chinese restaurant in central Oslo, with dim sum until 15:00."),
        ("Red Pepper Yard", "A Chinese restaurant in Oslo's Grønland, with Sichuan hot pot."),
    ],
    "clp": [("Chilean peso", "CLP is the currency code of the Chilean peso.")],
}
PAGES = {
    title: f"{text} It is open from Tuesday to Sunday, and seats 60." for each in WEB.values() for title, text in each
}


def address(title):
    return f"http://guide.example/{title.lower().replace(' ', '-')}"


def _brave_error(status, code, headers=None):
    body = {"type": "ErrorResponse", "error": {"status": status, "code": code}}
    return web.json_response(body, status=status, headers=headers)


class FakeSearch(FakeServer):
    """Brave, Tavily, SearXNG and the Responses API's web search. A query finds what `WEB` has for its words."""

    def __init__(self):
        super().__init__()
        self.queries = []
        self.instead = None
        """A handler that answers in the service's place."""
        self.together = 1
        """No query is answered until this many have come."""
        self.limits = []
        """The codes with which Brave turns the next queries away."""
        self._all_here = asyncio.Event()
        self.app.router.add_get("/res/v1/web/search", self._brave)
        self.app.router.add_post("/search", self._tavily)
        self.app.router.add_get("/search", self._searxng)
        self.app.router.add_post("/v1/responses", self.responses)

    async def _answer(self, query, shape, *, signed_in=True):
        if not signed_in:
            return web.json_response({"error": "bad key"}, status=401)
        if not 0 < len(query) <= 400:
            self.violations.append("a query that is empty or too long")
        self.queries.append(query)
        if len(self.queries) >= self.together:
            self._all_here.set()
        await self._all_here.wait()
        if self.instead:
            return await self.instead()
        words = query.lower()
        hits = [hit for key, hits in WEB.items() for hit in hits if key in words or hit[0].lower() in words]
        return web.json_response(shape([{"title": t, "url": address(t), "content": text} for t, text in hits]))

    async def _brave(self, request):
        def shape(hits):
            results = [each | {"description": f"<strong>{each.pop('content')}</strong>"} for each in hits]
            return {"type": "search"} | ({"web": {"results": results}} if hits else {})

        query = request.query["q"]
        if len(query.split()) > 50 or not 1 <= int(request.query["count"]) <= 20:
            return _brave_error(422, "VALIDATION")
        if request.headers.get("X-Subscription-Token") != KEY:
            return _brave_error(422, "SUBSCRIPTION_TOKEN_INVALID")
        if self.limits:
            return _brave_error(429, self.limits.pop(), {"X-RateLimit-Reset": "0, 1419704"})
        return await self._answer(query, shape)

    async def _tavily(self, request):
        query, signed_in = (await request.json())["query"], request.headers.get("Authorization") == f"Bearer {KEY}"
        return await self._answer(query, lambda hits: {"query": query, "results": hits}, signed_in=signed_in)

    async def _searxng(self, request):
        if request.query.get("format") != "json":
            return web.Response(text="<html></html>", content_type="text/html")
        return await self._answer(request.query["q"], lambda hits: {"results": hits, "unresponsive_engines": []})

    async def responses(self, request):
        def shape(hits):
            text, notes = "", []
            for hit in hits:
                text += f"- {hit['content']} "
                mark = f"([guide.example]({hit['url']}))"
                place = {"start_index": len(text), "end_index": len(text + mark)}
                notes.append({"type": "url_citation", "url": hit["url"], "title": hit["title"]} | place)
                text += mark + "\n"
            message = {"type": "message", "content": [{"type": "output_text", "text": text, "annotations": notes}]}
            return {
                "status": "completed",
                "error": None,
                "output": [{"type": "web_search_call", "status": "completed"}, message],
            }

        body = await request.json()
        if body.get("store") is not False or body["tools"] != [{"type": "web_search"}]:
            self.violations.append("not a web search, or one that the provider may keep")
        return await self._answer(body["input"], shape, signed_in=request.headers["Authorization"] == f"Bearer {KEY}")


class FakeSite(FakeServer):
    """Serves `PAGES`, and whatever a test adds to `routes`."""

    def __init__(self):
        super().__init__()
        self.visits = []
        self.routes = {}
        self.app.router.add_get("/{name:.*}", self._page)

    async def _page(self, request):
        self.visits.append(request)
        if handler := self.routes.get(request.path):
            return await handler()
        for title, text in PAGES.items():
            if address(title).endswith(request.path):
                html = f"<html><head><title>{title}</title><script>track()</script></head><body><p>{text}</p>"
                return web.Response(text=html, content_type="text/html")
        raise web.HTTPNotFound


class SiteResolver(AbstractResolver):
    """Leads every name to a `FakeSite`, so that whatever the code under test does, it reaches nothing else.

    With `pretend_public` in place, guide.example's address passes for a public one. Any other name's is plain loopback.
    """

    def __init__(self, site):
        self.site = site
        self.asked = []

    async def resolve(self, host, port=0, family=socket.AF_INET):
        self.asked.append(host)
        ip = _Public("127.0.0.1") if host == "guide.example" else "127.0.0.1"
        return [
            {"hostname": host, "host": ip, "port": self.site.port, "family": socket.AF_INET, "proto": 0, "flags": 0}
        ]

    async def close(self):
        return None


class _Public(str):
    pass


def pretend_public(patch):
    from experts.web import pages

    real = pages.is_public
    patch.setattr(pages, "is_public", lambda ip: isinstance(ip, _Public) or real(ip))
    patch.setattr(pages, "getproxies", dict)
