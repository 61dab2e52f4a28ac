"""What has been said in a conversation on the page: kept for a reload, and pushed to each open socket."""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line, Rejected
from askdesk.errors import StoreError
from askdesk.state.records import Records
from askdesk.state.webchat import Transcript, Wire

_MOST_ACTIVITIES = 100
_MOST_CHARACTERS = 600_000
_MOST_UNSENT = 500

Frames = asyncio.Queue[str | None]
"""For one socket. None tells it to close, after which its client reconnects and catches up."""


@dataclass
class _Room:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    sockets: set[Frames] = field(default_factory=set)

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

        def append(transcript: Transcript) -> None:
            kept = [*transcript.activities, text][-_MOST_ACTIVITIES:]
            while len(kept) > 1 and sum(map(len, kept)) > _MOST_CHARACTERS:
                del kept[0]
            transcript.owner, transcript.activities, transcript.watermark = owner, kept, transcript.watermark + 1

        async with room.lock:
            transcript = await self._records.update(Transcript, conversation, append)
            room.push(_frame([text], transcript.watermark))
        return activity_id

    async def since(self, conversation: str, watermark: int | None) -> str:
        """A frame of what came after the watermark, or of all that is kept."""
        transcript = await self._records.load(Transcript, conversation)
        if watermark is None:
            return _frame(list(map(_unstreamed, transcript.activities)), transcript.watermark)
        missed = min(max(transcript.watermark - watermark, 0), len(transcript.activities))
        return _frame(transcript.activities[len(transcript.activities) - missed :], transcript.watermark)

    @asynccontextmanager
    async def follow(self, conversation: str, watermark: int | None) -> AsyncIterator[Frames]:
        room, frames = self._rooms.setdefault(conversation, _Room()), Frames()
        async with room.lock:  # So that nothing falls between the replay and what is pushed.
            frames.put_nowait(await self.since(conversation, watermark))
            room.sockets.add(frames)
        try:
            yield frames
        finally:
            room.sockets.discard(frames)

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


def _frame(activities: list[str], watermark: int | None) -> str:
    mark = "" if watermark is None else f', "watermark": "{watermark}"'
    return f'{{"activities": [{", ".join(activities)}]{mark}}}'


def _unstreamed(text: str) -> str:
    """Web Chat does not take the end of a stream whose start it has not seen."""
    activity = json.loads(text)
    if "streamType" not in activity.get("channelData", {}):
        return text
    entities = [each for each in activity["entities"] if each["type"] != "streaminfo"]
    return json.dumps(activity | {"channelData": {}, "entities": entities})
