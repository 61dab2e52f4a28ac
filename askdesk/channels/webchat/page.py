"""The chat page and its files, under a strict content security policy."""

import html
import json
import secrets
from pathlib import Path
from string import Template

from aiohttp import web
from yarl import URL

from askdesk.channels.webchat import bundle
from askdesk.channels.webchat.directline import origin_of
from askdesk.settings import Settings

STATIC = Path(__file__).parent / "static"
_SCRIPT = "text/javascript; charset=utf-8"
# The hash of no text. One of Web Chat's libraries adds an empty style element with no nonce, and fills it by script.
_EMPTY_STYLE = "sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
# Named here, since Windows looks types up in the registry, which often has .js as plain text.
_FILES = {
    "webchat.js": _SCRIPT,
    "chat.js": _SCRIPT,
    "embed.js": _SCRIPT,
    "chat.css": "text/css; charset=utf-8",
    "icon.svg": "image/svg+xml",
}


class Page:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._template = Template((STATIC / "index.html").read_text(encoding="utf-8"))
        self._bundled = (STATIC / "webchat.js").exists()

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/", self._index), web.get(r"/{name:[a-z]+\.(js|css|svg)}", self._file)]

    async def _index(self, request: web.Request) -> web.Response:
        settings, nonce = self._settings, secrets.token_urlsafe(16)
        config = {
            "name": settings.bot.name,
            "origins": settings.webchat.origins,
            "uploadMegabytes": settings.limits.upload_megabytes,
        }
        values = {
            "name": settings.bot.name,
            "nonce": nonce,
            "config": json.dumps(config),
            "bundle": f"webchat.js?v={bundle.VERSION}" if self._bundled else bundle.CDN,
            "integrity": bundle.INTEGRITY,
        }
        headers = {
            "Content-Security-Policy": self._policy(request, nonce),
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }
        page = self._template.substitute({key: html.escape(value) for key, value in values.items()})
        return web.Response(text=page, content_type="text/html", headers=headers)

    def _policy(self, request: web.Request, nonce: str) -> str:
        """No image loads from anywhere, so that text which slipped past the guard still could not call out."""
        chat = self._settings.webchat
        line = str(
            URL(chat.direct_line_url if chat.direct_line_secret else origin_of(request, self._settings)).origin()
        )
        return "; ".join(
            [
                "default-src 'none'",
                f"script-src 'nonce-{nonce}'",
                f"style-src 'self' 'nonce-{nonce}' '{_EMPTY_STYLE}'",
                "img-src 'self' data: blob:",
                f"connect-src 'self' blob: {line} {line.replace('http', 'ws', 1)}",
                "base-uri 'none'",
                "form-action 'none'",
                "frame-ancestors " + (" ".join(chat.origins) or "'none'"),
            ]
        )

    async def _file(self, request: web.Request) -> web.FileResponse:
        if (name := request.match_info["name"]) not in _FILES:
            raise web.HTTPNotFound
        caching = "public, max-age=31536000, immutable" if name == "webchat.js" else "no-cache"
        headers = {"Content-Type": _FILES[name], "Cache-Control": caching, "X-Content-Type-Options": "nosniff"}
        return web.FileResponse(STATIC / name, headers=headers)
