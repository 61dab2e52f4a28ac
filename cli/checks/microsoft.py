"""The bot's credentials, and the ways in that depend on them."""

from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import aclosing, asynccontextmanager
from uuid import UUID

import aiohttp
from aiohttp import web

from askdesk.channels.access.graph import Graph
from askdesk.channels.access.registration import Registration, SignInFailed, Tokens
from askdesk.channels.access.verification import Verifier
from askdesk.channels.webchat.azure import AzureDirectLine
from askdesk.errors import ExpertError
from askdesk.settings import Settings
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from askdesk.state.webchat import PageUser
from cli.checks.finding import Finding
from experts.service import Service


def checks(settings: Settings, groups: frozenset[str]) -> Iterator[tuple[str, Awaitable[Finding]]]:
    yield "credentials", _credentials(settings)
    if groups and settings.environment.get("MICROSOFTAPPID"):
        yield "groups", _groups(settings, groups)
    if settings.webchat.direct_line_secret:
        yield "direct line", _direct_line(settings, settings.webchat.direct_line_secret.get_secret_value())
    if settings.server.public_url:
        yield "public address", _public_address(settings.server.public_url)


@asynccontextmanager
async def _signing_in(
    registration: Registration, settings: Settings
) -> AsyncIterator[tuple[Tokens, aiohttp.ClientSession]]:
    async with aiohttp.ClientSession(trust_env=True) as session:
        tokens = Tokens(registration, settings.cloud, session)
        try:
            yield tokens, session
        finally:
            await tokens.close()


async def _credentials(settings: Settings) -> Finding:
    if not (registration := Registration.read(settings.environment)):
        return Finding("off", "no MicrosoftAppId is set, so Teams cannot reach this bot")
    async with _signing_in(registration, settings) as (tokens, session):
        try:
            await tokens.for_connector()
        except SignInFailed as failure:
            return Finding("fail", str(failure))
        if not await Verifier(registration.app_id, settings.cloud, session).fetch_keys():
            fix = f"let this machine reach {settings.cloud.openid_metadata}"
            return Finding("fail", "without the Bot Framework's signing keys, every activity is turned away", fix)
    if not registration.tenant:
        return Finding("warn", "the bot signs in, but everyone in Teams is a visitor", "set MicrosoftAppTenantId")
    return Finding("ok", f"the {registration.type} bot signs in, and has the Bot Framework's signing keys")


async def _groups(settings: Settings, groups: frozenset[str]) -> Finding:
    registration = Registration.read(settings.environment)
    assert registration
    async with _signing_in(registration, settings) as (tokens, session):
        try:
            await Graph(settings.cloud.graph, tokens, session).check(str(UUID(int=1)), groups)
        except SignInFailed:
            return Finding("fail", "the bot cannot sign in to Graph", "mend its credentials first")
        except aiohttp.ClientResponseError as error:
            if error.status == 429 or error.status >= 500:
                return Finding("fail", f"Graph is failing just now ({error.status})", "try again in a few minutes")
            if error.status != 404:  # There is no such user, which Graph tells only a caller who may ask.
                fix = "grant the bot the application permissions GroupMember.Read.All and User.ReadBasic.All"
                return Finding("fail", f"Graph answered {error.status}, so what is limited by group stays closed", fix)
        except aiohttp.ClientError:
            return Finding("fail", "Graph could not be reached", f"let this machine reach {settings.cloud.graph}")
    return Finding("ok", "Graph lets the bot ask who is in a group")


async def _direct_line(settings: Settings, secret: str) -> Finding:
    if not settings.environment.get("MICROSOFTAPPID") or not settings.server.messages:
        return Finding("fail", "Azure delivers to /api/messages", "set MicrosoftAppId, and leave server.messages on")
    store, origin = SqliteStore(), settings.server.public_url or "http://localhost"
    try:
        async with aiohttp.ClientSession(trust_env=True) as session:
            azure = AzureDirectLine(settings.webchat.direct_line_url, secret, session, Records(store))
            await azure.grant(PageUser(id="dl_doctor"), "", origin)
    except web.HTTPBadGateway:
        fix = "copy the secret from the bot's Direct Line channel"
        return Finding("fail", "the chat page can get no token", fix)
    finally:
        await store.close()
    return Finding("ok", "Azure gives the chat page a token")


async def _public_address(url: str) -> Finding:
    async with aclosing(Service(url, 10)) as service:
        try:
            service.check(await service.send("GET", f"{url}/healthz"))
        except ExpertError as error:
            return Finding("warn", str(error), "start askdesk serve, and check the proxy and server.public_url")
    return Finding("ok", f"{url} answers")
