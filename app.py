"""Opens the parts that the settings name, and serves them. `python app.py` is `askdesk serve` with no options."""

import asyncio
import gc
import logging
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from ssl import SSLContext

from aiohttp import web

from askdesk.brain.brain import Brain
from askdesk.brain.budget import keep_budget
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
from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line
from askdesk.channels.links import Links
from askdesk.channels.listening import choose_address, explain_errors, listen, until_interrupted
from askdesk.channels.queue.inbox import Inbox
from askdesk.channels.queue.lanes import Lanes
from askdesk.channels.queue.load import Load
from askdesk.channels.queue.watch import keep_watch
from askdesk.channels.uploads import Uploads
from askdesk.channels.webchat.routes import web_chat_routes
from askdesk.channels.webchat.transcripts import Transcripts
from askdesk.channels.wire import MOST_BYTES
from askdesk.errors import AskdeskError, StoreError
from askdesk.expert import Refreshed
from askdesk.logs import start_logging
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs
from askdesk.state.conversation import Conversation
from askdesk.state.forgetting import forget_user
from askdesk.state.instances import Instances
from askdesk.state.opening import open_blobs, open_records
from askdesk.state.records import Records
from askdesk.state.signing import Signer
from askdesk.telemetry import Telemetry, open_telemetry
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

DRAIN_SECONDS = 25
"""Hosts commonly kill a process 30 seconds after SIGTERM."""
_STORE_PATIENCE = 120
_SWEEP_SECONDS = 300

Refresher = Callable[[Panel], Awaitable[Mapping[str, Refreshed]]]


@dataclass(frozen=True)
class Server:
    url: str
    brain: Brain
    records: Records
    blobs: Blobs
    attachments: Attachments
    lanes: Lanes
    warm: asyncio.Event


@asynccontextmanager
async def open_server(
    settings: Settings, host: str, port: int, *, trust: SSLContext | bool = True
) -> AsyncIterator[Server]:
    """Listening, with its experts yet to be refreshed. `trust` replaces the system's certificates."""
    registration = Registration.read(settings.environment)
    local = is_local(settings, registration, host)
    async with AsyncExitStack() as stack:
        telemetry = await stack.enter_async_context(open_telemetry(settings))
        brain = await stack.enter_async_context(open_brain(settings))
        records = await stack.enter_async_context(open_records(settings))
        blobs = await stack.enter_async_context(open_blobs(settings))
        microsoft = await stack.enter_async_context(open_microsoft(settings, registration, trust))
        budget = await stack.enter_async_context(keep_budget(brain, records))
        signer, instances = await Signer.open(records), Instances(records)
        records.alone = lambda: not instances.others
        patient = records.patient(_STORE_PATIENCE)  # For turns: once acknowledged, nobody sends them again.
        attachments, transcripts = Attachments(settings, blobs), Transcripts(records)
        await attachments.clear()
        stack.push_async_callback(attachments.clear)
        links = Links(settings, brain.panel, signer, blobs)
        members = Members(microsoft, brain.panel.groups_named(), local=local)

        def line_to(incoming: Incoming) -> Line:
            return (
                transcripts.line(incoming) if incoming.via == "page" else ConnectorLine(microsoft.connector, incoming)
            )

        async def tidy(conversation: Conversation) -> None:
            budget.check()
            await brain.summarise(conversation, patient)

        remarks = Remarks(patient, signer, lambda work: lanes.spawn(work))
        dialogs = _dialogs(brain, patient, blobs, remarks, attachments, microsoft, telemetry)
        adapter = Adapter(AskdeskBot(members, dialogs, remarks), settings, links, line_to, tidy)
        load = Load(settings.limits, local=local)
        lanes: Lanes = Lanes(patient, instances, load, adapter)
        inbox = Inbox(records, instances, lanes, load, adapter)

        warm = asyncio.Event()
        guards = [this_machine_only] if local else []
        app = web.Application(middlewares=[*guards, explain_errors], client_max_size=MOST_BYTES)
        app.add_routes([*links.routes(), *_probes(brain.panel, warm)])
        if settings.server.messages:
            app.router.add_post("/api/messages", MessagesEndpoint(inbox, records, microsoft.verifier).post)
        if settings.webchat.enabled:
            app.add_routes(web_chat_routes(settings, inbox, transcripts, members, microsoft, records, blobs, signer))
        app.on_shutdown.append(lambda _: lanes.drain(DRAIN_SECONDS))
        app.on_shutdown.append(lambda _: transcripts.hang_up())

        watch = await stack.enter_async_context(keep_watch(records, instances, lanes, registered=bool(registration)))
        url = await stack.enter_async_context(listen(app, host, port))
        await watch.take_up_unanswered()
        yield Server(url, brain, records, blobs, attachments, lanes, warm)


def _dialogs(
    brain: Brain,
    records: Records,
    blobs: Blobs,
    remarks: Remarks,
    attachments: Attachments,
    microsoft: Microsoft,
    telemetry: Telemetry,
) -> Router:
    async def forget(user: str) -> bool:
        await attachments.forget(user)
        return await forget_user(user, records, blobs)

    downloads = Downloads(brain.settings, microsoft.session, microsoft.connector)
    uploads = Uploads(brain.settings, blobs, downloads, SUFFIXES)
    commands = [Help(brain), New(uploads, attachments), Stop(), ForgetMe(forget), Preferences(records)]
    ask = Ask(brain, records, remarks, uploads, attachments, telemetry)
    return Router(welcome=Welcome(brain), commands=commands, ask=ask)


def _probes(panel: Panel, warm: asyncio.Event) -> list[web.RouteDef]:
    async def alive(_: web.Request) -> web.Response:
        return web.Response(text="ok")

    async def ready(_: web.Request) -> web.Response:
        return (
            web.Response(text="ready")
            if panel.current and warm.is_set()
            else web.Response(status=503, text="not ready")
        )

    return [web.get("/healthz", alive), web.get("/readyz", ready)]


async def refresh_and_log(panel: Panel) -> dict[str, Refreshed]:
    results = await asyncio.gather(*(panel.refresh(expert, lambda *_: None) for expert in panel.experts))
    for expert, refreshed in zip(panel.experts, results, strict=True):
        for problem in refreshed.problems:
            log.warning("%s: %s", expert.name, problem)
    return {expert.name: refreshed for expert, refreshed in zip(panel.experts, results, strict=True)}


async def _keep_up(server: Server, refresh: Refresher) -> None:
    panel = server.brain.panel
    first = await refresh(panel)
    await server.brain.warm_up()
    gc.freeze()  # Or each full collection would stall every turn while it looks over what was loaded.
    server.warm.set()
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
    settings: Settings, host: str | None = None, port: int | None = None, refresh: Refresher = refresh_and_log
) -> None:
    """Until Ctrl+C or SIGTERM."""
    start_logging(messages=settings.server.log_messages, form=settings.environment.get("ASKDESK_LOG_FORMAT"))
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
