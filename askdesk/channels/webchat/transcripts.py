"""What has been said in a conversation on the page: kept for a reload, and pushed to each open socket."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line, Rejected, Wire
from askdesk.channels.wire import text_at
from askdesk.errors import StoreError
from askdesk.state.records import Records
from askdesk.state.webchat import Transcript

_MOST_ACTIVITIES = 100
_MOST_CHARACTERS = 600_000
_MOST_UNSENT = 500
_POLL_SECONDS = 1

Frames = asyncio.Queue[str | None]
"""For one socket. None tells it to close, after which its client reconnects and catches up."""


class _Known(Exception):
    pass


@dataclass
class _Room:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    sockets: set[Frames] = field(default_factory=set)
    watermark: int | None = None
    """Up to which the sockets have been sent messages."""

    def catch_up(self, transcript: Transcript, upto: int) -> None:
        """Push the messages that another instance added."""
        if self.watermark is not None and self.watermark < upto:
            missed = _after(transcript, self.watermark)
            self.push(_frame(missed[: len(missed) - (transcript.watermark - upto)], upto))
        self.watermark = max(self.watermark or 0, upto)

    def push(self, frame: str) -> None:
        for frames in list(self.sockets):
            frames.put_nowait(frame)
            if frames.qsize() > _MOST_UNSENT:
                self.sockets.discard(frames)
                frames.put_nowait(None)


class Transcripts:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._rooms: WeakValueDictionary[str, _Room] = WeakValueDictionary()

    def line(self, incoming: Incoming) -> Line:
        return _PageLine(self, incoming)

    async def add(self, conversation: str, owner: str, activity: Wire) -> str:
        """Returns its id. Only messages are kept."""
        room, activity_id = self._rooms.setdefault(conversation, _Room()), secrets.token_hex(10)
        stamp = {"id": activity_id, "timestamp": datetime.now(UTC).isoformat(), "channelId": "webchat"}
        text = json.dumps(activity | stamp | {"conversation": {"id": conversation}})
        if activity["type"] != "message":
            room.push(_frame([text], None))
            return activity_id

        # A write can be tried again though it was made, and a browser can post a message again.
        mark = (
            f'"clientActivityID": {json.dumps(sent)}'
            if (sent := text_at(activity, "channelData", "clientActivityID"))
            else activity_id
        )

        def append(transcript: Transcript) -> None:
            if any(mark in each for each in transcript.activities[-10:]):
                raise _Known
            kept = [*transcript.activities, text][-_MOST_ACTIVITIES:]
            while len(kept) > 1 and sum(map(len, kept)) > _MOST_CHARACTERS:
                del kept[0]
            transcript.owner, transcript.activities, transcript.watermark = owner, kept, transcript.watermark + 1

        async with room.lock:
            try:
                transcript = await self._records.update(Transcript, conversation, append)
            except _Known:
                room.push(_frame([text], None))  # The browser waits for it, and puts it in the place of the first.
                return activity_id
            room.catch_up(transcript, transcript.watermark - 1)
            room.push(_frame([text], transcript.watermark))
            room.watermark = transcript.watermark
        return activity_id

    async def since(self, conversation: str, watermark: int | None) -> str:
        """A frame of what came after the watermark, or of all that is kept."""
        return _replay(await self._records.load(Transcript, conversation), watermark)

    @asynccontextmanager
    async def follow(self, conversation: str, watermark: int | None) -> AsyncIterator[Frames]:
        room, frames = self._rooms.setdefault(conversation, _Room()), Frames()
        async with room.lock:  # So that nothing falls between the replay and what is pushed.
            transcript = await self._records.load(Transcript, conversation)
            room.catch_up(transcript, transcript.watermark)
            frames.put_nowait(_replay(transcript, watermark))
            room.sockets.add(frames)
        polling = asyncio.create_task(self._poll(conversation, room))
        try:
            yield frames
        finally:
            polling.cancel()
            room.sockets.discard(frames)

    async def _poll(self, conversation: str, room: _Room) -> None:
        """The browser's next message may be posted to another instance, which cannot reach this socket."""
        was_alone = True
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if not (was_alone and self._records.alone()):
                with suppress(StoreError):
                    async with room.lock:
                        transcript = await self._records.load(Transcript, conversation)
                        room.catch_up(transcript, transcript.watermark)
            was_alone = self._records.alone()

    async def hang_up(self) -> None:
        for room in list(self._rooms.values()):
            for frames in room.sockets:
                frames.put_nowait(None)


class _PageLine(Line):
    def __init__(self, transcripts: Transcripts, incoming: Incoming) -> None:
        self._transcripts = transcripts
        self._incoming = incoming

    async def send(self, activity: Wire) -> str:
        sender = {"from": self._incoming.recipient.model_dump() | {"role": "bot"}}
        try:
            return await self._transcripts.add(self._incoming.conversation, self._incoming.user, activity | sender)
        except StoreError as error:
            raise Rejected(0, message=str(error)) from error


def _after(transcript: Transcript, watermark: int) -> list[str]:
    missed = min(max(transcript.watermark - watermark, 0), len(transcript.activities))
    return transcript.activities[len(transcript.activities) - missed :]


def _replay(transcript: Transcript, watermark: int | None) -> str:
    missed = transcript.activities if watermark is None else _after(transcript, watermark)
    return _frame(missed, transcript.watermark)


def _frame(activities: list[str], watermark: int | None) -> str:
    mark = "" if watermark is None else f', "watermark": "{watermark}"'
    return f'{{"activities": [{", ".join(activities)}]{mark}}}'
