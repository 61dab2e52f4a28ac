"""All that the bot says in one turn."""

import asyncio
import logging
import secrets
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import asdict, dataclass

from askdesk.asker import Asker
from askdesk.channels.delivery.splitting import into_messages, simpler
from askdesk.channels.delivery.stream import StoppedByAsker, Stream
from askdesk.channels.delivery.typing import Typing
from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Line, Rejected, persistently
from askdesk.channels.links import Links
from askdesk.channels.rendering import renderer_for
from askdesk.channels.rendering.cards import table_card
from askdesk.channels.rendering.charts import draw_chart
from askdesk.channels.rendering.renderer import Card, Part, Source
from askdesk.errors import Refused, StoreError
from askdesk.events import Done, Event, Status, Step, Table, Text
from askdesk.logs import log_fault
from askdesk.settings import Settings

log = logging.getLogger(__name__)

_OUTAGE_SECONDS = 3600


@dataclass(frozen=True)
class Sent:
    done: Done
    steps: tuple[Step, ...]
    ids: tuple[str, ...]
    """Our own id for the answer, then the channel's for each of its messages."""


class Responder:
    def __init__(self, incoming: Incoming, line: Line, settings: Settings, links: Links) -> None:
        self._incoming = incoming
        self._line = line
        self._links = links
        self._seconds = settings.limits.turn_seconds
        self._renderer = renderer_for(incoming, settings)
        self._typing: Typing | None = None
        self._stream: Stream | None = None
        self._work: asyncio.Task[object] | None = None
        """What the Stop button cancels."""

    def start_typing(self) -> None:
        self._typing = self._typing or Typing(self._line, unless=lambda: bool(self._stream and self._stream.open))

    @contextmanager
    def showing(self, status: str) -> Iterator[None]:
        """Around work that comes before an answer. What is said next takes the place of the status."""
        self._begin(asyncio.current_task())
        if stream := self._stream:
            stream.status(status)
        try:
            yield
        finally:
            self._work = None
            if stream:
                stream.status("")

    async def fall_silent(self) -> None:
        """End the typing, and a stream that no message has ended."""
        stream, self._stream = self._stream, None
        await self._stop_typing()
        if stream:
            await stream.abandon()

    async def say(self, markdown: str, buttons: Sequence[str] = ()) -> None:
        """Raises `StoppedByAsker` if they pressed Stop on the status before it."""
        await self._send(Part(self._renderer.text(markdown), buttons=tuple(buttons)))
        await self.fall_silent()

    async def deliver(self, events: AsyncGenerator[Event], asker: Asker, steps: list[Step]) -> Sent | None:
        """Show an answer as it is written. None if the asker pressed Stop. `steps` is filled, however it ends."""
        following = asyncio.create_task(self._follow(events, steps))
        self._begin(following)
        try:
            done = await following
            if self._stream:  # Or drawing a chart would give a whole answer the time to open a stream.
                await self._stream.settle()
            part = await self._compose(done, asker)
            return Sent(done, tuple(steps), (part.answer_id, *await self._send(part)))
        except (StoppedByAsker, asyncio.CancelledError):
            if (turn := asyncio.current_task()) and turn.cancelling():
                raise
            return None
        finally:
            await self.fall_silent()

    def _begin(self, work: "asyncio.Task[object] | None") -> None:
        self._work = work
        self.start_typing()
        if not self._stream and (pace := self._renderer.pace) and not self._incoming.expects_replies:
            self._stream = Stream(self._line, self._renderer, pace, on_stop=lambda: self._work and self._work.cancel())

    async def _stop_typing(self) -> None:
        typing, self._typing = self._typing, None
        if typing:
            await typing.stop()

    @property
    def _shown(self) -> str:
        return self._stream.shown if self._stream else ""

    async def _follow(self, events: AsyncGenerator[Event], steps: list[Step]) -> Done:
        working: dict[str, str] = {}
        try:
            async with asyncio.timeout(self._seconds), aclosing(events):
                async for event in events:
                    if isinstance(event, Done):
                        return event
                    if isinstance(event, Step):
                        steps.append(event)
                        await self._trace(event)
                    self._show(event, working)
        except TimeoutError:
            raise Refused(f"I stopped, as that took more than the limit of {self._seconds:g} seconds.") from None
        raise AssertionError("the brain ends every turn with Done")

    def _show(self, event: Event, working: dict[str, str]) -> None:
        if not self._stream:
            return
        if isinstance(event, Text):
            if event.anew:
                self._stream.start_over()
            self._stream.add(event.text, notice=event.notice)
        elif isinstance(event, Status | Step):
            working.pop(event.expert, None)
            if isinstance(event, Status):
                working[event.expert] = event.text
            self._stream.status(next(iter(working.values()), ""))

    async def _trace(self, step: Step) -> None:
        if self._incoming.channel == "emulator":
            trace = {"type": "trace", "name": step.expert, "label": f"{step.expert}: {step.action}"}
            with suppress(Rejected):
                await self._line.send(trace | {"valueType": "askdesk/step", "value": asdict(step)})

    async def _compose(self, done: Done, asker: Asker) -> Part:
        origin = self._incoming.origin
        return Part(
            self._renderer.text(done.text, shown=self._shown),
            tuple(Source(it.number, it.passage, self._links.to_source(it.passage, origin)) for it in done.citations),
            tuple([await self._card(table, asker) for table in done.tables]),
            done.question.choices if done.question else done.suggestions,
            answer_id=secrets.token_hex(8),
        )

    async def _card(self, table: Table, asker: Asker) -> Card:
        """The table is shown even if its chart or its download cannot be made."""
        chart, url = None, ""
        if table.chart and table.rows:
            try:
                chart = await asyncio.to_thread(draw_chart, table, table.chart, asker.locale)
            except Exception as error:
                log_fault(log, "A chart could not be drawn", error)
        try:
            url = await self._links.to_csv(table, asker, self._incoming.origin)
        except StoreError as error:
            log.error("A result could not be kept for download: %s", error)
        return table_card(table, asker.locale, chart=chart, csv_url=url)

    async def _send(self, whole: Part) -> list[str]:
        """Returns the ids of the messages. A part that the channel refuses is sent again in a simpler form."""
        stream, ids = self._stream, []
        if stream:
            await stream.settle()
        await self._stop_typing()
        parts = deque(into_messages(whole, self._renderer, len(self._shown)))
        deadline = time.monotonic() + _OUTAGE_SECONDS
        while parts:
            part = parts.popleft()
            try:
                ids.append(await self._send_part(part, stream))
            except Rejected as rejected:
                closed = rejected.status == 0 and self._incoming.via == "local"  # The Emulator, most likely.
                if rejected.passing and not closed and time.monotonic() + rejected.retry_after < deadline:
                    log.warning("The channel is failing (%s), and an answer waits for it", rejected)
                    await asyncio.sleep(rejected.retry_after)
                    # A 500 may be the message's own fault.
                    instead = simpler(part, rejected, self._renderer) if rejected.status == 500 else []
                    parts.extendleft(reversed(instead or [part]))
                    continue
                if rejected.status != 400 and not rejected.too_large:
                    raise
                log.warning("The channel refused a message (%s), so it is sent in a simpler form", rejected)
                instead = simpler(part, rejected, self._renderer, len(self._shown))
                if not instead and not (stream and stream.open):
                    raise
                if not instead and stream:
                    await stream.abandon()
                parts.extendleft(reversed(instead or [part]))
        return [each for each in ids if each]

    async def _send_part(self, part: Part, stream: Stream | None) -> str:
        message = self._renderer.message(part)
        if stream:
            stream_id = stream.id
            if await stream.finish(message):
                return stream_id
        return await persistently(lambda: self._line.send(message))
