"""The HTTP server: where it listens, what it says to a bad request, and how it stops."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from askdesk.channels.wire import Malformed
from askdesk.errors import ConfigError, StoreError
from askdesk.settings import Settings

log = logging.getLogger(__name__)

_PORT = 3978


def choose_address(settings: Settings, host: str | None, port: int | None) -> tuple[str, int]:
    """A registered bot is called from outside, so by default it listens on every interface."""
    if port is None:
        written = settings.environment.get("PORT", str(_PORT))
        if not written.isdecimal() or int(written) > 65535:
            raise ConfigError(f'PORT: "{written}" is not a port: use a number up to 65535')
        port = int(written)
    return host or ("0.0.0.0" if settings.environment.get("MICROSOFTAPPID", "").strip() else "127.0.0.1"), port


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Malformed as error:
        raise web.HTTPBadRequest(text=str(error)) from None
    except (web.RequestPayloadError, ConnectionResetError):
        raise web.HTTPBadRequest(text="The body is cut short, or wrongly encoded.") from None
    except StoreError as error:  # Not acknowledged, so the caller sends it again.
        log.error("The store failed: %s", error)
        raise web.HTTPServiceUnavailable(
            text="The bot cannot store this just now.", headers={"Retry-After": "2"}
        ) from None


@asynccontextmanager
async def listen(app: web.Application, host: str, port: int) -> AsyncIterator[str]:
    """Yields the address to open."""
    # No access log: paths hold signed links and tickets.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port, backlog=1024).start()
        except OSError as error:
            raise ConfigError(
                f"cannot listen on {host}, port {port} ({(error.strerror or '').rpartition(': ')[2]}): "
                "stop what is using it, or give another --host or --port"
            ) from None
        shown = "127.0.0.1" if host in ("0.0.0.0", "::") else host
        yield str(URL.build(scheme="http", host=shown, port=runner.addresses[0][1]))
    finally:
        await runner.cleanup()


async def until_interrupted(work: Coroutine[None, None, None]) -> None:
    """SIGTERM ends it in good order. On Windows, which has none, Ctrl+C cancels the caller to the same effect."""
    task, loop = asyncio.create_task(work), asyncio.get_running_loop()
    with suppress(NotImplementedError):
        loop.add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        await task
    except asyncio.CancelledError:
        if (caller := asyncio.current_task()) and caller.cancelling():
            raise
