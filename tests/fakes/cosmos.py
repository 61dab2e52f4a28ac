"""In front of the Cosmos DB server: adds the real service's rules that it lacks, counts, and plays faults."""

import asyncio
import json
import re
import secrets
from urllib.parse import unquote

import aiohttp
from aiohttp import web

from tests.fakes.server import FakeServer

STALL, LOST_REPLY = "stall", "lost reply"
_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "content-encoding")


class CosmosGateway(FakeServer):
    def __init__(self, server, ssl=None):
        super().__init__(ssl)
        self._server = server
        self.database = secrets.token_hex(8)
        self.requests = []
        """(method, kind) pairs. The kind is that of the record, where the request tells."""
        self.fault = lambda method, kind: None
        """Return a status, `STALL`, or `LOST_REPLY` for a request that is carried out and answered with 503."""
        self.token = None
        """If set, callers sign in with this Entra token, and may create no database or container."""
        self._kinds = {}
        self.app.router.add_route("*", "/{path:.*}", self._pass_on)
        self.app.cleanup_ctx.append(self._connect)

    @property
    def environment(self):
        key = {} if self.token else {"AZURE_COSMOSDB_KEY": "ZHVtbXk="}
        return {"AZURE_COSMOSDB_ENDPOINT": self.url, "AZURE_COSMOSDB_NAME": self.database} | key

    async def _connect(self, _):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as self._http:
            yield

    async def _pass_on(self, request):
        body = await request.read()
        kind = self._kind(request, json.loads(body or "{}"))
        self.requests.append((request.method, kind))
        fault = self._refusal(request, body) or self.fault(request.method, kind)
        if fault == STALL:
            await asyncio.sleep(8)
        elif fault and fault != LOST_REPLY:
            return _error(fault)
        headers = {name: value for name, value in request.headers.items() if name.lower() not in _OWN_HEADERS}
        async with self._http.request(request.method, self._server + request.path_qs, data=body, headers=headers) as r:
            content = (await r.read()).replace(self._server.encode(), self.url.encode())
            headers = {name: value for name, value in r.headers.items() if name.lower() not in _OWN_HEADERS}
        if fault == LOST_REPLY:
            return _error(503)
        if request.headers.get("Prefer") == "return=minimal" and r.status < 300:
            content = b""
        return web.Response(status=r.status, body=content, headers=headers)

    def _kind(self, request, body):
        if "kind" in body:
            self._kinds[body["id"]] = body["kind"]
            if not re.fullmatch(r"\w{1,255}", body["id"]) or body.get("ttl", 1) not in range(1, 2**31):
                self.violations.append("an id is plain and short, and a time to live is a positive int32")
            return body["kind"]
        if "query" in body:
            return "query " + next(
                (each["value"] for each in body.get("parameters", []) if each["name"] == "@kind"), ""
            )
        return self._kinds.get(request.path.rstrip("/").rpartition("/")[2], "")

    def _refusal(self, request, body):
        if len(body) > 2_000_000:
            self.violations.append("an item is larger than 2 MB")
            return 413
        if self.token and f"sig={self.token}" not in unquote(request.headers["Authorization"]):
            return 401
        if self.token and request.method == "POST" and request.path.rstrip("/").endswith(("dbs", "colls")):
            return 403
        return None


def _error(status):
    headers = {"x-ms-retry-after-ms": "50"} if status == 429 else {}
    return web.json_response({"code": "Scripted", "message": "scripted failure"}, status=status, headers=headers)
