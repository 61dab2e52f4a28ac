"""Reading files in other processes, where a parser that hangs, swells or crashes harms nothing."""

import asyncio
import json
import os
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import askdesk
from askdesk.search.chunking import Chunk

_CHECK_SECONDS = 0.05


@dataclass(frozen=True)
class ReadLimits:
    file_megabytes: float = 200
    seconds: float = 120
    memory_megabytes: float = 2000


@dataclass(frozen=True)
class Reading:
    chunks: tuple[tuple[Chunk, str], ...] = ()
    """Each with its keywords: a line for its title and headings, then a line for each statement."""
    language: str = ""
    problem: str = ""
    passing: bool = False
    """The problem may go away while the file stays the same."""


class Reader:
    """One worker process, started when needed and again after it has been stopped."""

    def __init__(self, limits: ReadLimits) -> None:
        self._limits = limits
        self._process: asyncio.subprocess.Process | None = None

    async def read(self, path: Path, source: str, size: int) -> Reading:
        limits = self._limits
        if size > limits.file_megabytes * 1e6:
            return Reading(problem=f"is larger than {limits.file_megabytes:g} MB (file_megabytes)")
        process = self._process = self._process or await _start()
        assert process.stdin and process.stdout
        started = time.monotonic()
        process.stdin.write(
            json.dumps({"path": str(path), "source": source, "seconds": limits.seconds}).encode() + b"\n"
        )
        answer = asyncio.create_task(process.stdout.readline())
        try:
            while not (await asyncio.wait([answer], timeout=_CHECK_SECONDS))[0]:
                if _megabytes(process.pid) > limits.memory_megabytes:
                    break
        finally:
            swollen = answer.cancel()
            await asyncio.wait([answer])  # Only one task may read from the process, and `close` is next.
        if swollen:
            await self.close()
            return Reading(problem=f"needs more than {limits.memory_megabytes:g} MB to read (read_megabytes)")
        if (line := answer.result()).endswith(b"\n"):
            return await asyncio.to_thread(_parse, line)
        await self.close()
        if time.monotonic() - started >= limits.seconds:
            return Reading(problem=f"takes more than {limits.seconds:g} seconds to read (read_seconds)")
        # Ctrl+C ends the workers too, and that is not the file's fault.
        return Reading(problem="made its parser stop unexpectedly, and may be damaged", passing=True)

    async def close(self) -> None:
        if process := self._process:
            self._process = None
            for each in _family(process.pid) if process.returncode is None else []:
                with suppress(psutil.Error):
                    each.kill()
            await process.communicate()


async def _start() -> asyncio.subprocess.Process:
    # A fresh interpreter, as multiprocessing would import the application's `__main__` again. -P keeps the current
    # folder, which may be the documents' own, off its import path.
    paths = [str(Path(askdesk.__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "askdesk.search.reading.worker"),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths), "ORT_DISABLE_TELEMETRY": "1"},
        limit=sys.maxsize,
    )


def _family(pid: int) -> list[psutil.Process]:
    """On Windows, a virtual environment's python.exe only launches the real one."""
    try:
        process = psutil.Process(pid)
        return [process, *(process.children() if sys.platform == "win32" else [])]
    except psutil.Error:
        return []


def _megabytes(pid: int) -> float:
    try:
        return sum(each.memory_info().rss for each in _family(pid)) / 1e6
    except psutil.Error:
        return 0


def _parse(line: bytes) -> Reading:
    answer = json.loads(line)
    return Reading(tuple((Chunk(**fields), terms) for fields, terms in answer.pop("chunks", ())), **answer)
