"""The zip that is uploaded to Teams: a manifest and two icons."""

import io
import json
import zipfile
from dataclasses import dataclass
from urllib.parse import urlsplit

from PIL import Image, ImageDraw

from askdesk.channels.line import Wire
from askdesk.markdown import clip
from askdesk.settings import Settings

_SCHEMA = "1.30"
_ACCENT = "#2F62D8"
_COMMANDS = {
    "help": "What I can answer, and what I keep",
    "new": "Start afresh, with no history and no files",
    "stop": "Stop the answer that is being written",
    "forget me": "Delete what is stored about you",
}
_PERSONAL = {"preferences": "Show what I remember about you"}


@dataclass(frozen=True)
class Listing:
    """What Teams shows about the app."""

    app_id: str
    company: str
    website: str
    privacy: str
    terms: str
    version: str


def build_package(settings: Settings, listing: Listing) -> bytes:
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(_manifest(settings, listing), indent=2, ensure_ascii=False))
        archive.writestr("color.png", _icon(192, _ACCENT, zoom=1))
        archive.writestr("outline.png", _icon(32, "#FFFFFF00", zoom=1.65))
    return package.getvalue()


def _manifest(settings: Settings, listing: Listing) -> Wire:
    """It names no expert: everyone can read it, and not everyone may know of each."""

    def commands(scopes: list[str], described: dict[str, str]) -> Wire:
        return {"scopes": scopes, "commands": [{"title": t, "description": d} for t, d in described.items()]}

    name, public_url = settings.bot.name, settings.server.public_url
    return {
        "$schema": f"https://developer.microsoft.com/json-schemas/teams/v{_SCHEMA}/MicrosoftTeams.schema.json",
        "manifestVersion": _SCHEMA,
        "version": listing.version,
        "id": listing.app_id,
        "developer": {
            "name": clip(listing.company, 32),
            "websiteUrl": listing.website,
            "privacyUrl": listing.privacy,
            "termsOfUseUrl": listing.terms,
        },
        "name": {"short": name},
        "description": {
            "short": "Answers from your company's own sources, with citations",
            "full": f"Ask {name} in your own words, in a chat of your own or by mentioning it in a group or a channel. "
            "It answers from your company's documents and data, and shows where each answer came from.",
        },
        "icons": {"color": "color.png", "outline": "outline.png"},
        "accentColor": _ACCENT,
        "bots": [
            {
                "botId": listing.app_id,
                "scopes": ["personal", "team", "groupChat"],
                "supportsFiles": True,
                "isNotificationOnly": False,
                "commandLists": [
                    commands(["personal"], _COMMANDS | _PERSONAL),
                    commands(["team", "groupChat"], _COMMANDS),
                ],
            }
        ],
        "supportsChannelFeatures": "tier1",
        "permissions": ["identity"],
        "validDomains": [urlsplit(public_url).hostname] if public_url else [],
    }


def _icon(size: int, background: str, *, zoom: float) -> bytes:
    """The chat page's speech bubble, drawn large and scaled down for smooth edges."""

    def at(*places: float) -> list[float]:
        return [((place - 24) * zoom + 24) * 16 for place in places]

    icon = Image.new("RGBA", (48 * 16, 48 * 16), background)
    draw = ImageDraw.Draw(icon)
    draw.rounded_rectangle(at(10, 11, 38, 31), 80 * zoom, "white")
    draw.polygon(at(16, 30, 25, 30, 16, 38), "white")
    for x in (17.5, 24, 30.5):
        draw.ellipse(at(x - 2.2, 18.8, x + 2.2, 23.2), background)
    png = io.BytesIO()
    icon.resize((size, size), Image.Resampling.LANCZOS).save(png, "PNG")
    return png.getvalue()
