"""The typing indicator. botbuilder's middleware for it goes on for ever after a turn that fails."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from askdesk.channels.line import Line, Rejected

_PERIOD = 3
_LAST_WAIT = 0.5


class Typing:
    def __init__(self, line: Line, unless: Callable[[], bool]) -> None:
        self._line = line
        self._unless = unless
        self._stop = asyncio.Event()
        self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        """An indicator that overtook the answer would stay on, so one that is on its way gets a moment to arrive."""
        self._stop.set()
        try:
            if not self._task.done():
                await asyncio.wait([self._task], timeout=_LAST_WAIT)
        finally:
            self._task.cancel()

    async def _run(self) -> None:
        while True:
            if not self._unless():
                with suppress(Rejected):
                    await self._line.send({"type": "typing"})
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop.wait(), _PERIOD)
                return
