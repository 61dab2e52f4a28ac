"""The routes of the chat page, with our own Direct Line or Azure's behind it."""

import secrets

from aiohttp import web
from pydantic import ValidationError

from askdesk.channels.access.members import Members
from askdesk.channels.access.microsoft import Microsoft
from askdesk.channels.endpoint import read_json
from askdesk.channels.line import Wire
from askdesk.channels.queue.inbox import Inbox
from askdesk.channels.webchat.azure import AzureDirectLine
from askdesk.channels.webchat.directline import PATH, DirectLine, origin_of
from askdesk.channels.webchat.page import Page
from askdesk.channels.webchat.sessions import Session, Sessions, Wish
from askdesk.channels.webchat.transcripts import Transcripts
from askdesk.channels.wire import malformed
from askdesk.errors import ConfigError
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs
from askdesk.state.records import Records
from askdesk.state.signing import Signer
from askdesk.state.webchat import Seat, Transcript


def web_chat_routes(
    settings: Settings,
    inbox: Inbox,
    transcripts: Transcripts,
    members: Members,
    microsoft: Microsoft,
    records: Records,
    blobs: Blobs,
    signer: Signer,
) -> list[web.RouteDef]:
    chat, sessions, azure = settings.webchat, Sessions(settings.webchat, signer, members.groups), None
    if chat.direct_line_secret:
        if not microsoft.verifier or not settings.server.messages:
            raise ConfigError(
                f"{settings.origin}: webchat.direct_line_secret: Azure delivers to /api/messages, "
                "so set MicrosoftAppId and leave server.messages on"
            )
        secret = chat.direct_line_secret.get_secret_value()
        azure = AzureDirectLine(chat.direct_line_url, secret, microsoft.session, records)

    async def start_session(request: web.Request) -> web.Response:
        try:
            wish = Wish.model_validate_json(await read_json(request))
        except ValidationError as error:
            raise malformed(error) from None
        (user, browser), origin = sessions.user(wish), origin_of(request, settings)
        grant: Wire = {}
        earlier = (await records.load(Seat, user.id)).conversation
        if wish.afresh:
            await records.delete(Transcript(key=earlier))
            earlier = ""
        if azure:
            grant = await azure.grant(user, earlier, origin)
        conversation = grant.get("conversation") or earlier or secrets.token_hex(16)
        await records.update(Seat, user.id, lambda seat: setattr(seat, "conversation", conversation))
        grant = grant or {"domain": origin + PATH, "token": sessions.token(Session(user, conversation))}
        who = {"browser": browser, "userId": user.id, "userName": user.name, "member": members.on_page(user).member}
        return web.json_response(grant | who, headers={"Cache-Control": "no-store"})

    own = [] if azure else DirectLine(settings, sessions, transcripts, inbox, members, blobs).routes()
    return [*Page(settings).routes(), web.post("/chat/session", start_session), *own]
