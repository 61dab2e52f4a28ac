"""The part of Direct Line 3.0 that Web Chat uses, so that the page needs no Azure service."""

import asyncio
import time
from contextlib import suppress

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError
from yarl import URL

from askdesk.channels.access.members import Members
from askdesk.channels.downloads import too_large
from askdesk.channels.endpoint import read_json
from askdesk.channels.incoming import Account, Dropped, Incoming
from askdesk.channels.line import Wire
from askdesk.channels.queue.inbox import Inbox
from askdesk.channels.uploads import MEMBERS_ONLY
from askdesk.channels.webchat.sessions import TOKEN_SECONDS, Session, Sessions
from askdesk.channels.webchat.transcripts import Frames, Transcripts
from askdesk.channels.wire import MOST_BYTES, Content, Malformed, read_content, text_at
from askdesk.errors import Refused
from askdesk.markdown import clip
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs

PATH = "/v3/directline"


class DirectLine:
    def __init__(
        self,
        settings: Settings,
        sessions: Sessions,
        transcripts: Transcripts,
        inbox: Inbox,
        members: Members,
        blobs: Blobs,
    ) -> None:
        self._settings = settings
        self._sessions = sessions
        self._transcripts = transcripts
        self._inbox = inbox
        self._members = members
        self._blobs = blobs

    def routes(self) -> list[web.RouteDef]:
        one = f"{PATH}/conversations/{{conversation}}"
        return [
            web.post(f"{PATH}/tokens/refresh", self._refresh),
            web.post(f"{PATH}/conversations", self._start),
            web.get(one, self._reconnect),
            web.get(f"{one}/stream", self._stream),
            web.get(f"{one}/activities", self._poll),
            web.post(f"{one}/activities", self._post),
            web.post(f"{one}/upload", self._upload),
        ]

    async def _refresh(self, request: web.Request) -> web.Response:
        return web.json_response(self._grant(self._sessions.of(request)))

    async def _start(self, request: web.Request) -> web.Response:
        session = self._sessions.of(request)
        opened = self._incoming(request, session, Content(type="conversationUpdate"))
        await self._inbox.accept(opened.model_copy(update={"added": (session.user.id,)}))
        return web.json_response(self._grant(session) | {"streamUrl": self._stream_url(request, session)}, status=201)

    async def _reconnect(self, request: web.Request) -> web.Response:
        session = self._sessions.of(request)
        return web.json_response(self._grant(session) | {"streamUrl": self._stream_url(request, session)})

    async def _poll(self, request: web.Request) -> web.Response:
        frame = await self._transcripts.since(self._sessions.of(request).conversation, _watermark(request))
        return web.json_response(text=frame)

    async def _stream(self, request: web.Request) -> web.WebSocketResponse:
        session = self._sessions.of_socket(request)
        socket = web.WebSocketResponse(heartbeat=30, max_msg_size=1024, compress=False, timeout=1)
        async with self._transcripts.follow(session.conversation, _watermark(request)) as frames:
            await socket.prepare(request)
            sending = asyncio.create_task(_send_frames(socket, frames))
            try:
                async for _ in socket:  # The client sends only empty frames, to keep the line open.
                    pass
            finally:
                sending.cancel()
        return socket

    async def _post(self, request: web.Request) -> web.Response:
        session = self._sessions.of(request)
        return await self._take(request, session, read_content(await read_json(request)))

    async def _upload(self, request: web.Request) -> web.Response:
        session, files = self._sessions.of(request), list[Dropped]()
        try:
            content = await self._read_upload(request, session, files)
        except BaseException as error:
            await asyncio.gather(*(self._blobs.delete(file.blob) for file in files))
            if not isinstance(error, Refused):
                raise
            # Web Chat says only "Send failed", so the reason comes as a message.
            line = self._transcripts.line(self._incoming(request, session, Content(type="message")))
            await line.send({"type": "message", "text": f"I could not take that file: {error}."})
            status = 403 if str(error) == MEMBERS_ONLY else 413
            return web.json_response({"error": {"code": "BadArgument", "message": str(error)}}, status=status)
        return await self._take(request, session, content.model_copy(update={"type": "message"}), tuple(files))

    async def _read_upload(self, request: web.Request, session: Session, files: list[Dropped]) -> Content:
        limits, content = self._settings.limits, Content(type="message")
        if not self._members.on_page(session.user).member:
            raise Refused(MEMBERS_ONLY)
        if request.content_type != "multipart/form-data":
            raise web.HTTPUnsupportedMediaType(text="Send multipart/form-data.")
        try:
            async for part in await request.multipart():
                if not isinstance(part, BodyPartReader):
                    raise Malformed("The body: a part holds parts")
                if part.name == "activity":
                    content = read_content(await self._read_part(part, MOST_BYTES))
                    continue
                if len(files) >= limits.uploads:
                    raise Refused(f"a conversation holds up to {limits.uploads} files")
                data, expires = (
                    await self._read_part(part, limits.upload_bytes),
                    time.time() + limits.upload_hours * 3600,
                )
                name = (part.filename or "file")[-300:].encode(errors="replace").decode()
                kind = part.headers.get("Content-Type", "")[:100].encode(errors="replace").decode()
                blob = await self._blobs.put(data, user=session.user.key, expires=expires)
                files.append(Dropped(name=name, content_type=kind, blob=blob))
        except (ValueError, AssertionError, RuntimeError, HttpProcessingError):
            raise Malformed("The body: is not valid multipart/form-data") from None
        return content

    async def _read_part(self, part: BodyPartReader, most: int) -> bytes:
        data = bytearray()
        while chunk := await part.read_chunk(1 << 16):
            data += chunk
            if len(data) > most:
                raise too_large(self._settings.limits)
        return bytes(data)

    async def _take(
        self, request: web.Request, session: Session, content: Content, files: tuple[Dropped, ...] = ()
    ) -> web.Response:
        incoming = self._incoming(request, session, content).model_copy(update={"files": files})
        # Web Chat shows "Sending" until its own activity comes back. Nothing else that the browser wrote does.
        echo: Wire = {
            "type": content.type,
            "from": {"id": session.user.id, "name": session.user.name, "role": "user"},
            "text": clip(content.text, self._settings.limits.message_characters),
            "textFormat": "plain",
            "channelData": {"clientActivityID": incoming.id},
            "attachments": [{"contentType": "application/octet-stream", "name": file.name} for file in files],
        }
        activity_id = await self._transcripts.add(session.conversation, incoming.user, echo)
        if (content.type == "message" or incoming.thumb) and not await self._inbox.accept(incoming):
            await asyncio.gather(*(self._blobs.delete(file.blob) for file in files))
        return web.json_response({"id": activity_id})

    def _incoming(self, request: web.Request, session: Session, content: Content) -> Incoming:
        return Incoming(
            via="page",
            type=content.type,
            id=text_at(content.channel_data, "clientActivityID")[:100],
            channel="webchat",
            conversation=session.conversation,
            sender=Account(id=session.user.id, name=session.user.name),
            recipient=Account(id="bot", name=self._settings.bot.name),
            text=content.text.strip(),
            thumb=content.thumb(),
            locale=content.locale,
            timezone=content.local_timezone,
            page_user=session.user,
            origin=origin_of(request, self._settings),
        )

    def _grant(self, session: Session) -> Wire:
        token = self._sessions.token(session)
        return {"conversationId": session.conversation, "token": token, "expires_in": TOKEN_SECONDS}

    def _stream_url(self, request: web.Request, session: Session) -> str:
        base = origin_of(request, self._settings).replace("http", "ws", 1)
        after = "" if (watermark := _watermark(request)) is None else f"&watermark={watermark}"
        return f"{base}{PATH}/conversations/{session.conversation}/stream?t={self._sessions.ticket(session)}{after}"


def origin_of(request: web.Request, settings: Settings) -> str:
    """Where this browser reaches the bot. It can mislead only itself, by sending other headers."""
    public_url = settings.server.public_url
    page = _host(request.headers.get("Origin") or request.headers.get("Referer", ""))
    # Unless the page was opened at another of the bot's addresses, such as the local one.
    if public_url and (page != request.host or page == _host(public_url)):
        return public_url
    secure = request.secure or request.headers.get("X-Forwarded-Proto", "").startswith("https")
    try:
        return str(URL(f"{'https' if secure else 'http'}://{request.host}").origin())
    except ValueError:
        raise Malformed("Host: is not a host") from None


def _host(address: str) -> str:
    return address.partition("://")[2].partition("/")[0]


def _watermark(request: web.Request) -> int | None:
    written = request.query.get("watermark", "")
    return int(written) if written.isdecimal() and len(written) < 12 else None


async def _send_frames(socket: web.WebSocketResponse, frames: Frames) -> None:
    with suppress(ConnectionError):
        while (frame := await frames.get()) is not None:
            await socket.send_str(frame)
        await socket.close()
