"""The processes that run a source's queries.

An engine's own limits have holes (DuckDB builds a 2 GB string under a 256 MB limit), so the last word on time and
memory is to kill the process.
"""

import asyncio
import os
import pickle
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import cast

import psutil

from askdesk.errors import AskdeskError, ExpertError
from experts.sql.catalog import Catalog
from experts.sql.jobs import LENGTH, Job, Overrun, Source, T

_MOST_WORKERS = 4
_IDLE_SECONDS = 300
_START_SECONDS = 60
_WATCH_SECONDS = 0.05
_GRACE_SECONDS = 1
"""For the engine to stop a query by itself, which saves starting another process."""


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        self._process = process
        self._pid = process.pid
        self.idle_timer: asyncio.TimerHandle | None = None

    @classmethod
    async def start(cls, opening: bytes) -> "_Worker":
        paths = filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")])
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "experts.sql.engine"),  # -P: a served folder's .py files are not modules.
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"},
        )
        worker = cls(process)
        try:
            # On Windows, a virtual environment's python.exe is a launcher, whose child does the work.
            worker._pid = cast(int, await asyncio.wait_for(worker._exchange(opening), _START_SECONDS))
        except BaseException:
            await worker.kill()
            raise
        return worker

    @property
    def alive(self) -> bool:
        return self._process.returncode is None and self.megabytes > 0  # asyncio hears of an exit a little later.

    @property
    def megabytes(self) -> float:
        try:
            return psutil.Process(self._pid).memory_info().rss / 2**20
        except psutil.Error:
            return 0

    async def ask(self, job: object, seconds: float, megabytes: int) -> object:
        deadline = time.monotonic() + seconds + _GRACE_SECONDS
        answer = asyncio.ensure_future(self._exchange(pickle.dumps(job)))
        try:
            while not (await asyncio.wait([answer], timeout=_WATCH_SECONDS))[0]:
                if time.monotonic() > deadline:
                    raise Overrun.of_time(seconds)
                if self.megabytes > megabytes:
                    raise Overrun.of_memory(megabytes)
            return answer.result()
        finally:
            answer.cancel()
            await asyncio.gather(answer, return_exceptions=True)

    async def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.communicate()

    async def _exchange(self, message: bytes) -> object:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(LENGTH.pack(len(message)) + message)
            await self._process.stdin.drain()
            (size,) = LENGTH.unpack(await self._process.stdout.readexactly(LENGTH.size))
            return pickle.loads(await self._process.stdout.readexactly(size))
        except (asyncio.IncompleteReadError, ConnectionError):
            raise ExpertError("the process that runs its queries stopped unexpectedly") from None


class Workers:
    """They start when needed, and end when idle for a while."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._opening = pickle.dumps((source, None))
        self._idle: list[_Worker] = []
        self._places = asyncio.Semaphore(_MOST_WORKERS)
        self._warming: asyncio.Task[None] | None = None
        self._chores: set[asyncio.Task[None]] = set()
        self._closed = False

    def know(self, catalog: Catalog) -> None:
        """What queries are checked against. A worker that has just made it stays, unless it has grown large."""
        self._opening = pickle.dumps((self._source, catalog))
        for worker in [each for each in self._idle if each.megabytes > self._source.megabytes / 4]:
            self._retire(worker)

    def warm(self) -> None:
        """Start one now, so that it is ready when the model has written its query."""
        if not (self._idle or self._warming or self._closed or self._places.locked()):
            self._warming = asyncio.create_task(self._start_spare())

    async def do(self, job: Job[T], *, seconds: float | None = None, megabytes: int | None = None) -> T:
        async with self._places:
            worker = await self._take()
            try:
                answer = await worker.ask(job, seconds or self._source.seconds, megabytes or self._source.megabytes)
            except BaseException:  # Cancelling, too, must stop the query.
                await worker.kill()
                raise
            if self._closed or isinstance(answer, Overrun):  # Its memory would count against the next query.
                await worker.kill()
            else:
                self._rest(worker)
        if isinstance(answer, AskdeskError):
            raise answer
        return cast(T, answer)

    async def close(self) -> None:
        """A job that is under way may finish."""
        self._closed = True
        if self._warming:
            self._warming.cancel()
            await asyncio.wait([self._warming])
        for worker in list(self._idle):
            self._retire(worker)
        await asyncio.gather(*self._chores)

    async def _take(self) -> _Worker:
        if self._warming and not self._idle:
            await asyncio.wait([self._warming])
        while self._idle:
            worker = self._idle[-1]
            self._wake(worker)
            if worker.alive:
                return worker
        return await _Worker.start(self._opening)

    async def _start_spare(self) -> None:
        try:
            with suppress(ExpertError, OSError):  # The job that needs it tries again, and reports.
                self._rest(await _Worker.start(self._opening))
        finally:
            self._warming = None

    def _rest(self, worker: _Worker) -> None:
        worker.idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._retire, worker)
        self._idle.append(worker)

    def _wake(self, worker: _Worker) -> None:
        self._idle.remove(worker)
        if worker.idle_timer:
            worker.idle_timer.cancel()

    def _retire(self, worker: _Worker) -> None:
        self._wake(worker)
        chore = asyncio.create_task(worker.kill())
        self._chores.add(chore)
        chore.add_done_callback(self._chores.discard)
