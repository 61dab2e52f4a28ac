"""Opens the parts that the settings name, and serves them. `python app.py` is `askdesk serve` with no options."""

import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from ssl import SSLContext

from aiohttp import web

from askdesk.brain.brain import Brain
from askdesk.brain.panel import Panel
from askdesk.channels.access.loopback import is_local, this_machine_only
from askdesk.channels.access.members import Members
from askdesk.channels.access.microsoft import Microsoft, open_microsoft
from askdesk.channels.access.registration import Registration
from askdesk.channels.adapter import Adapter
from askdesk.channels.connector import ConnectorLine
from askdesk.channels.downloads import Downloads
from askdesk.channels.endpoint import MessagesEndpoint
from askdesk.channels.feedback import Remarks
from askdesk.channels.inbox import Inbox
from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line
from askdesk.channels.links import Links
from askdesk.channels.listening import choose_address, explain_errors, listen, until_interrupted
from askdesk.channels.uploads import Uploads
from askdesk.channels.webchat.routes import web_chat_routes
from askdesk.channels.webchat.transcripts import Transcripts
from askdesk.channels.wire import MOST_BYTES
from askdesk.errors import AskdeskError, StoreError
from askdesk.expert import Refreshed
from askdesk.logs import start_logging
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs, FolderBlobs
from askdesk.state.forgetting import forget_user
from askdesk.state.opening import open_records
from askdesk.state.records import Records
from askdesk.state.signing import Signer
from bot import AskdeskBot  # noqa: TID251
from dialogs.ask import Ask
from dialogs.commands import Help, New, Stop
from dialogs.forget import ForgetMe
from dialogs.preferences import Preferences
from dialogs.router import Router
from dialogs.welcome import Welcome
from experts.attached import Attachments
from experts.folder import SUFFIXES
from experts.opening import find_settings, open_brain

log = logging.getLogger("askdesk.app")

DRAIN_SECONDS = 10
_SWEEP_SECONDS = 300

Refresher = Callable[[Panel], Awaitable[Mapping[str, Refreshed]]]


@dataclass(frozen=True)
class Server:
    url: str
    brain: Brain
    records: Records
    blobs: Blobs
    attachments: Attachments
    inbox: Inbox


@asynccontextmanager
async def open_server(
    settings: Settings, host: str, port: int, *, trust: SSLContext | bool = True
) -> AsyncIterator[Server]:
    """Listening, with its experts yet to be refreshed. `trust` replaces the system's certificates."""
    registration = Registration.read(settings.environment)
    local = is_local(settings, registration, host)
    async with AsyncExitStack() as stack:
        brain = await stack.enter_async_context(open_brain(settings))
        records = await stack.enter_async_context(open_records(settings))
        microsoft = await stack.enter_async_context(open_microsoft(settings, registration, trust))
        blobs, signer = FolderBlobs(settings.data / "files"), await Signer.open(records)
        attachments, transcripts = Attachments(settings, blobs), Transcripts(records)
        links = Links(settings, brain.panel, signer, blobs)
        members = Members(microsoft, brain.panel.groups_named(), local=local)

        def line_to(incoming: Incoming) -> Line:
            return (
                transcripts.line(incoming) if incoming.via == "page" else ConnectorLine(microsoft.connector, incoming)
            )

        bot = AskdeskBot(members, *_dialogs(brain, records, blobs, signer, attachments, microsoft))
        adapter = Adapter(bot, settings, links, line_to, tidy=partial(brain.summarise, records=records))
        inbox = Inbox(records, settings.limits, adapter)

        guards = [this_machine_only] if local else []
        app = web.Application(middlewares=[*guards, explain_errors], client_max_size=MOST_BYTES)
        app.add_routes([*links.routes(), *_probes(brain.panel)])
        if settings.server.messages:
            app.router.add_post("/api/messages", MessagesEndpoint(inbox, records, microsoft.verifier).post)
        if settings.webchat.enabled:
            app.add_routes(web_chat_routes(settings, inbox, transcripts, members, microsoft, records, blobs, signer))
        app.on_shutdown.append(lambda _: inbox.drain(DRAIN_SECONDS))
        app.on_shutdown.append(lambda _: transcripts.hang_up())

        async with listen(app, host, port) as url:
            await attachments.clear()
            await inbox.recover()
            yield Server(url, brain, records, blobs, attachments, inbox)
        await attachments.clear()


def _dialogs(
    brain: Brain, records: Records, blobs: Blobs, signer: Signer, attachments: Attachments, microsoft: Microsoft
) -> tuple[Router, Remarks]:
    async def forget(user: str) -> None:
        await attachments.forget(user)
        await forget_user(user, records, blobs)

    remarks = Remarks(records, signer)
    uploads = Uploads(
        brain.settings, blobs, Downloads(brain.settings, microsoft.session, microsoft.connector), SUFFIXES
    )
    commands = [Help(brain), New(uploads, attachments), Stop(), ForgetMe(forget), Preferences(records)]
    ask = Ask(brain, records, remarks, uploads, attachments)
    return Router(welcome=Welcome(brain), commands=commands, ask=ask), remarks


def _probes(panel: Panel) -> list[web.RouteDef]:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        return web.Response(text="ready") if panel.current else web.Response(status=503, text="not ready")

    return [web.get("/healthz", alive), web.get("/readyz", ready)]


async def _refresh_and_log(panel: Panel) -> dict[str, Refreshed]:
    results = await asyncio.gather(*(panel.refresh(expert, lambda *_: None) for expert in panel.experts))
    for expert, refreshed in zip(panel.experts, results, strict=True):
        for problem in refreshed.problems:
            log.warning("%s: %s", expert.name, problem)
    return {expert.name: refreshed for expert, refreshed in zip(panel.experts, results, strict=True)}


async def _keep_up(server: Server, refresh: Refresher) -> None:
    panel = server.brain.panel
    first = await refresh(panel)
    if panel.current:
        log.info("Ready")
    await asyncio.gather(_sweep(server), *(panel.keep_fresh(expert, first[expert.name]) for expert in panel.experts))


async def _sweep(server: Server) -> None:
    while True:
        try:
            await asyncio.gather(server.records.store.sweep(), server.blobs.sweep(), server.attachments.sweep())
        except (StoreError, OSError) as error:
            log.warning("What has expired could not be deleted: %s", error)
        await asyncio.sleep(_SWEEP_SECONDS)


async def serve(
    settings: Settings, host: str | None = None, port: int | None = None, refresh: Refresher = _refresh_and_log
) -> None:
    """Until Ctrl+C or SIGTERM."""
    start_logging(messages=settings.server.log_messages)
    async with open_server(settings, *choose_address(settings, host, port)) as server:
        model = f"with {settings.model.name}" if settings.model else "with no model, so answers are quoted"
        print(f"{settings.bot.name} is serving {settings.origin}, {model}: {server.url}", flush=True)
        await until_interrupted(_keep_up(server, refresh))


if __name__ == "__main__":
    try:
        asyncio.run(serve(find_settings()))
    except AskdeskError as mistake:
        sys.exit(str(mistake))
    except KeyboardInterrupt:
        pass
