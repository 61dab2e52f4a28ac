"""Signed, short-lived links to a cited file and to a result as CSV, and the routes that serve them."""

import asyncio
import time
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

from aiohttp import web

from askdesk.asker import Asker
from askdesk.brain.panel import Panel
from askdesk.events import Passage, Table
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs
from askdesk.state.signing import Expired, Forged, Signer

_TEXT = "text/plain; charset=utf-8"
_SHOWN = {".pdf": "application/pdf", ".html": "text/html", ".htm": "text/html", ".md": _TEXT, ".txt": _TEXT}
_PRIVATE = {"Cache-Control": "private, no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
# A document is served from the chat page's origin, so its scripts must not run, nor its images call out.
_INERT = {"Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"}


class Links:
    def __init__(self, settings: Settings, panel: Panel, signer: Signer, blobs: Blobs) -> None:
        self._experts = {expert.name: expert for expert in panel.experts}
        self._public_url = settings.server.public_url
        self._minutes = settings.limits.link_minutes
        self._signer = signer
        self._blobs = blobs

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/source/{token}/{name}", self._serve_source), web.get("/rows/{token}/{name}", self._serve_csv)]

    def to_source(self, passage: Passage, origin: str) -> str:
        """Nothing if it has no link, in which case the passage is shown."""
        if passage.url:
            return passage.url if passage.url.lower().startswith(("https://", "http://")) else ""
        base, expert = self._public_url or origin, self._experts.get(passage.expert)
        if passage.restricted or not base or not expert or not expert.original(passage.source):
            return ""
        token = self._signer.sign("source", {"e": passage.expert, "s": passage.source}, self._minutes * 60)
        name = quote(PurePosixPath(passage.source).name, safe="", errors="replace")
        return f"{base}/source/{token}/{name}" + (f"#page={passage.page}" if passage.page else "")

    async def to_csv(self, table: Table, asker: Asker, origin: str) -> str:
        base = self._public_url or origin
        if not table.csv or not base or (len(table.rows) <= 1 and len(table.columns) <= 1 and not table.truncated):
            return ""
        blob = await self._blobs.put(table.csv, user=asker.id, expires=time.time() + self._minutes * 60)
        return f"{base}/rows/{self._signer.sign('rows', {'b': blob}, self._minutes * 60)}/result.csv"

    async def _serve_source(self, request: web.Request) -> web.StreamResponse:
        claims = self._verify("source", request)
        expert = self._experts.get(claims["e"])
        # Asked again, as the file may have been removed or limited since the link was made.
        if not expert or not (path := expert.original(claims["s"])) or not await asyncio.to_thread(path.is_file):
            raise web.HTTPNotFound(text="This document is no longer there.")
        suffix = path.suffix.lower()
        headers = _PRIVATE | ({} if suffix == ".pdf" else _INERT)  # Chrome shows no PDF in a sandbox.
        if suffix in _SHOWN:
            return web.FileResponse(path, headers=headers | {"Content-Type": _SHOWN[suffix]})
        return web.FileResponse(path, headers=headers | _download(path.name, "application/octet-stream"))

    async def _serve_csv(self, request: web.Request) -> web.Response:
        if (content := await self._blobs.get(self._verify("rows", request)["b"])) is None:
            raise web.HTTPNotFound(text="This result is no longer kept. Ask again for a new one.")
        return web.Response(body=content, headers=_PRIVATE | _download("result.csv", "text/csv; charset=utf-8"))

    def _verify(self, purpose: str, request: web.Request) -> dict[str, Any]:
        try:
            return self._signer.verify(purpose, request.match_info["token"])
        except Expired:
            raise web.HTTPGone(text=f"This link lasted {self._minutes:g} minutes. Ask again for a new one.") from None
        except Forged:
            raise web.HTTPNotFound(text="This link is not valid.") from None


def _download(name: str, content_type: str) -> dict[str, str]:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='', errors='replace')}"
    return {"Content-Type": content_type, "Content-Disposition": disposition}
