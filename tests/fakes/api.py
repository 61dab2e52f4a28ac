"""Any HTTP API: it records what it is sent, and grants OAuth tokens as RFC 6749 says."""

import json
from base64 import b64encode
from dataclasses import dataclass

from aiohttp import web

from tests.fakes.server import FakeServer

SECRET = "client-secret-123"


@dataclass
class Received:
    method: str
    target: str
    """The path and query, as they came over the wire."""
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class FakeApi(FakeServer):
    def __init__(self):
        super().__init__()
        self.received = []
        self.answer = {"ok": True}
        """JSON, or a handler that takes the request."""
        self.tokens = []
        self.app.router.add_post("/token", self._token)
        self.app.router.add_route("*", "/{path:.*}", self._any)

    async def _any(self, request):
        self.received.append(Received(request.method, request.raw_path, dict(request.headers), await request.read()))
        return await self.answer(request) if callable(self.answer) else web.json_response(self.answer)

    async def _token(self, request):
        form = await request.post()
        in_form = (form.get("client_id"), form.get("client_secret")) == ("bot", SECRET)
        in_header = request.headers.get("Authorization") == f"Basic {b64encode(f'bot:{SECRET}'.encode()).decode()}"
        if form.get("grant_type") != "client_credentials" or in_form == in_header:
            return web.json_response(
                {"error": "invalid_client"}, status=401 if "Authorization" in request.headers else 400
            )
        if form.get("scope", "tickets") != "tickets":
            return web.json_response({"error": "invalid_scope", "error_description": f"Not for {SECRET}"}, status=400)
        self.tokens.append(f"token-number-{len(self.tokens)}")
        return web.json_response({"access_token": self.tokens[-1], "token_type": "Bearer", "expires_in": 3600})
