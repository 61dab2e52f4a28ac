"""The clients for Microsoft's services, on one pool of connections."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from ssl import SSLContext
from urllib.request import getproxies

import aiohttp

from askdesk.channels.access.graph import Graph
from askdesk.channels.access.registration import Registration, SignInFailed, Tokens
from askdesk.channels.access.verification import Verifier
from askdesk.channels.connector import Connector
from askdesk.settings import Settings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Microsoft:
    """With no app id there is only a connector, which sends no token."""

    session: aiohttp.ClientSession
    connector: Connector
    verifier: Verifier | None = None
    graph: Graph | None = None
    tenant: str = ""


@asynccontextmanager
async def open_microsoft(
    settings: Settings, registration: Registration | None, trust: SSLContext | bool
) -> AsyncIterator[Microsoft]:
    # Looking for a proxy costs aiohttp a thread hop for each request. With no app id, all calls go to this machine.
    proxied = bool(registration and getproxies().keys() & {"http", "https"})
    pool = aiohttp.TCPConnector(limit=0, ssl=trust)
    async with AsyncExitStack() as stack:
        session = aiohttp.ClientSession(connector=pool, trust_env=proxied, cookie_jar=aiohttp.DummyCookieJar())
        await stack.enter_async_context(session)
        if not registration:
            yield Microsoft(session, Connector(session, None))
            return
        if not registration.tenant:
            log.warning("MicrosoftAppTenantId is not set, so everyone in Teams is a visitor")
        tokens = Tokens(registration, settings.cloud, session)
        verifier = Verifier(registration.app_id, settings.cloud, session)
        stack.push_async_callback(tokens.close)
        stack.push_async_callback(verifier.close)
        # Now, so that the first question does not wait for them, and wrong credentials show at the start.
        verifier.fetch_keys()
        stack.callback(asyncio.create_task(_sign_in(tokens)).cancel)
        graph = Graph(settings.cloud.graph, tokens, session)
        yield Microsoft(session, Connector(session, tokens), verifier, graph, registration.tenant)


async def _sign_in(tokens: Tokens) -> None:
    with suppress(SignInFailed):  # It has been logged, with the fix.
        await tokens.for_connector()
