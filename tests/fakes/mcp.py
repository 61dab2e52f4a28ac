"""An MCP server of the 2025 protocol, with sessions, that may say what the SDK's own server never would."""

import json

from aiohttp import web

from tests.fakes.server import FakeServer

TOKEN = "mcp-token-123"
_PAGE = 2


def tool(name, schema=None, *, reads=True, **more):
    return {
        "name": name,
        "inputSchema": {"type": "object"} | (schema or {}),
        "annotations": {"readOnlyHint": reads},
    } | more


def text(words):
    return {"result": {"content": [{"type": "text", "text": words}]}}


class FakeMcp(FakeServer):
    def __init__(self):
        super().__init__()
        self.tools = []
        self.answers = {}
        """By tool, an async function that gives the reply's `result` or `error`. Any other tool says its name."""
        self.sessions = set()
        self._begun = 0
        self.app.router.add_post("/mcp", self._post)
        self.app.router.add_delete("/mcp", self._end)

    async def _end(self, request):
        self.sessions.discard(request.headers["Mcp-Session-Id"])
        return web.Response()

    async def _post(self, request):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return web.Response(status=401)
        message, session = await request.json(), request.headers.get("Mcp-Session-Id")
        if message["method"] == "initialize":
            self._begun += 1
            self.sessions.add(session := str(self._begun))
        if session not in self.sessions:  # The protocol says 404. Servers made from the TypeScript examples say this.
            error = {"code": -32000, "message": "Bad Request: No valid session ID provided"}
            return web.json_response({"jsonrpc": "2.0", "id": None, "error": error}, status=400)
        if "id" not in message:
            return web.Response(status=202)
        reply = {"jsonrpc": "2.0", "id": message["id"]} | await self._reply(
            message["method"], message.get("params", {})
        )
        event = f"event: message\ndata: {json.dumps(reply)}\n\n"
        return web.Response(text=event, content_type="text/event-stream", headers={"Mcp-Session-Id": session})

    async def _reply(self, method, given):
        if method == "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "fake", "version": "1"}}
            return {"result": {"protocolVersion": "2025-06-18"} | about}
        if method == "tools/list":
            end = int(given.get("cursor", 0)) + _PAGE
            more = {"nextCursor": str(end)} if end < len(self.tools) else {}
            return {"result": {"tools": self.tools[end - _PAGE : end]} | more}
        return await self.answers[given["name"]]() if given["name"] in self.answers else text(given["name"])
