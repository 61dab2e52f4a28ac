"""The rules for a bot with no app id, where everyone who can reach it is a member."""

import ipaddress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from askdesk.channels.access.registration import Registration
from askdesk.errors import ConfigError
from askdesk.settings import Settings

_FORWARDED = ("forwarded", "x-forwarded-", "x-original-", "x-real-ip", "cf-connecting-ip", "via")


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def is_loopback_url(address: str) -> bool:
    try:
        url = URL(address)
        return url.scheme in ("http", "https") and is_loopback(url.host)
    except ValueError:
        return False


def is_local(settings: Settings, registration: Registration | None, host: str) -> bool:
    """Whether the bot serves this machine alone. Raises if it would serve others with no check on who they are."""
    if registration:
        return False
    if not settings.server.messages:
        return is_loopback(host) and not settings.server.public_url
    if not is_loopback(host):
        raise ConfigError(
            f"--host {host}: anyone who can reach it could use /api/messages: "
            "set MicrosoftAppId, or set messages = false under [server]"
        )
    return True


@web.middleware
async def this_machine_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A tunnel or a web page can reach loopback too: by forwarding, by a cross-site request, or by rebinding a name."""
    host = request.headers.get("Host", "")
    if not is_loopback_url(f"http://{host}"):
        what = "a request for another host name"
    elif request.headers.get("Origin", f"http://{host}") != f"http://{host}":
        what = "a request from another site"
    elif any(name.lower().startswith(_FORWARDED) for name in request.headers):
        what = "a forwarded request"
    else:
        return await handler(request)
    raise web.HTTPForbidden(text=f"With no MicrosoftAppId, askdesk serves this machine only, and refuses {what}.")
