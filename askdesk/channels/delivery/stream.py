"""One streamed message, sent at the pace that its channel allows."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress

from askdesk.channels.line import Line, Rejected, Wire, persistently
from askdesk.channels.rendering.fences import close_code
from askdesk.channels.rendering.renderer import Pace, Renderer
from askdesk.markdown import clip

log = logging.getLogger(__name__)

_GRACE = 0.02
"""An answer that is whole this soon after its first word, as a quoted one is, needs no stream."""
_STATUS_AGAIN = 10
"""Teams tells of a press on Stop only in its reply to the next request."""


class StoppedByAsker(Exception):
    """They pressed Stop in Teams."""


class Stream:
    def __init__(self, line: Line, renderer: Renderer, pace: Pace, on_stop: Callable[[], object]) -> None:
        self.id = ""
        self.stopped = False
        self._line = line
        self._renderer = renderer
        self._pace = pace
        self._on_stop = on_stop
        self._markdown = ""
        self._markdown_at = self._status_at = self._closes_at = math.inf
        self._status = self._sent_status = self._sent = ""
        self._read = 0
        """How much of the Markdown has been considered for sending."""
        self._sequence = 0
        self._free_at = 0.0
        self._closed = self._ending = self._void = False
        self._changed = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    @property
    def open(self) -> bool:
        return bool(self.id) and not self._closed

    @property
    def shown(self) -> str:
        """What the final message must begin with."""
        return self._sent if self.open and not self._void else ""

    def add(self, markdown: str, *, notice: bool = False) -> None:
        """A notice waits for the answer's first words as a status does, or it would take their slot."""
        at = time.monotonic() + (self._pace.status_after if notice else 0)
        if self._read == len(self._markdown) or at < self._markdown_at:
            self._changed.set()
        self._markdown += markdown
        self._markdown_at = min(self._markdown_at, at)

    def start_over(self) -> None:
        """What has been shown is void. The final message takes its place, and nothing more is streamed."""
        self._markdown, self._read = "", 0
        if self._sent:
            self._void = self._ending = True
            self._changed.set()

    def status(self, text: str) -> None:
        """What is being waited for. Nothing, when the wait is over."""
        if bool(text) != bool(self._status):
            self._status_at = time.monotonic() + self._pace.status_after if text else math.inf
        self._status = text
        self._changed.set()

    async def settle(self) -> None:
        """Send no more chunks. One that is on its way is waited for: it may be the one that opens the stream."""
        self._ending = True
        self._changed.set()
        await asyncio.shield(self._task)

    async def finish(self, message: Wire) -> bool:
        """End the stream with the message, or put the message in its place. False if it must be sent on its own."""
        if self._void and self._pace.append_only:
            await self._close("…")
        if self.open:
            await asyncio.sleep(self._free_at - time.monotonic())
            try:
                await persistently(lambda: self._send(message, "final"), least_wait=self._pace.interval)
            except Rejected as rejected:
                if rejected.status == 400 or rejected.too_large:
                    raise  # The stream is still open, for a simpler message.
                self._note(rejected)
            else:
                self.id = ""
                return True
        if self.stopped:
            raise StoppedByAsker
        message_id, self.id = self.id, ""
        if message_id:
            with suppress(Rejected):
                await persistently(lambda: self._line.edit(message_id, message))
                return True
        return False

    async def abandon(self) -> None:
        """Close it with what it has shown, or the client would show it as being written, and refuse the next one."""
        await self.settle()
        await self._close("…")
        self.id = ""

    async def _run(self) -> None:
        while not self._ending and not self._closed:
            now, due = time.monotonic(), max(self._free_at, self._due())
            if now >= self._closes_at:
                await self._close("Still working…")
            elif now >= due:
                await self._send_news()
            else:
                self._changed.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), min(due, self._closes_at, now + 3600) - now)

    def _due(self) -> float:
        if self._markdown:
            return self._markdown_at + _GRACE if self._read < len(self._markdown) else math.inf
        again = self._free_at + _STATUS_AGAIN if self._status == self._sent_status else 0
        return max(self._status_at, again)

    async def _send_news(self) -> None:
        self._read = len(self._markdown)
        if self._markdown:
            so_far = self._markdown[: self._pace.most_characters]
            text = self._renderer.text(so_far, finished=False, shown=self._sent).rstrip()
            if len(text) <= len(self._sent):
                return
        else:
            text = self._sent_status = self._status
        kind, sent_before = "streaming" if self._markdown else "informative", self._sent
        self._sent = text if self._markdown else ""
        try:
            opened = await self._send({"type": "typing", "text": text if self._markdown else clip(text, 250)}, kind)
        except Rejected as rejected:
            self._sent = self._sent if rejected.status in (0, 500, 502, 504) else sent_before  # Those may have arrived.
            if rejected.status == 429 or (rejected.passing and self.id):
                self._free_at += max(rejected.retry_after, 1) - min(self._pace.interval, 1)
                self._read, self._sent_status = 0, ""
                self._sent = sent_before if rejected.status == 429 else self._sent
            elif rejected.too_large and self.id:
                self._ending = True
            else:
                self._note(rejected)
            return
        self._sequence += 1
        if not self.id:
            self.id, self._closed = opened, not opened
            self._closes_at = time.monotonic() + self._pace.seconds

    async def _close(self, if_empty: str) -> None:
        if self.open:
            await asyncio.sleep(self._free_at - time.monotonic())
            text = f"{close_code(self._sent)}\n\n…" if self._sent else if_empty
            try:
                await self._send({"type": "message", "text": text}, "final")
            except Rejected as rejected:
                self._note(rejected)
        self._closed = True

    async def _send(self, activity: Wire, kind: str) -> str:
        info: Wire = {"streamType": kind} | ({"streamId": self.id} if self.id else {})
        info |= {"streamSequence": self._sequence + 1} if kind != "final" else {}
        # Teams reads the entity, and Web Chat the channel data.
        entities = [*activity.get("entities", []), {"type": "streaminfo", **info}]
        try:
            return await self._line.send(
                activity | {"entities": entities, "channelData": activity.get("channelData", {}) | info}
            )
        finally:
            # Each chunk repeats all before it, so a long text is sent less often.
            self._free_at = time.monotonic() + max(self._pace.interval, min(1, len(self._sent) / 20_000))

    def _note(self, rejected: Rejected) -> None:
        """A time-out, a refusal and a press on Stop share one code, and differ only in their message."""
        self._closed = True
        if "cancel" in rejected.message.lower():  # Teams writes "cancelled", and its documentation "canceled".
            self.stopped = True
            self._on_stop()
        else:
            log.info("The channel ended a stream (%s), so the answer goes as a message", rejected)
