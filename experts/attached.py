"""Experts on the files that were dropped in a conversation."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from askdesk.brain.panel import AnyExpert, Panel
from askdesk.markdown import clip
from askdesk.search import READABLE_SUFFIXES
from askdesk.settings import Settings
from askdesk.state.blobs import Blobs
from askdesk.state.conversation import Upload
from experts.folder import experts_for_folder
from experts.kinds import create_experts
from experts.sql import SPREADSHEET_SUFFIXES

_IDLE_SECONDS = 600
_MOST_IDLE = 8


@dataclass
class Attached:
    uploads: Sequence[Upload]
    folder: Path
    panel: Panel = field(default_factory=lambda: Panel([]))
    problems: list[str] = field(default_factory=list)
    """A line for each file that could not be read."""
    idle_since: float | None = None

    @property
    def experts(self) -> Sequence[AnyExpert]:
        return [expert for expert in self.panel.experts if expert.name not in self.panel.faults]

    def has_read(self, name: str) -> bool:
        """A workbook is read by two experts, and is of use if either could."""
        readers = sum(Path(name).suffix.lower() in suffixes for suffixes in (READABLE_SUFFIXES, SPREADSHEET_SUFFIXES))
        return bool(self.experts) and sum(problem.startswith(f"{name}:") for problem in self.problems) < readers


class Attachments:
    """The blobs are what is kept. These are working copies, which are made again when they are next needed."""

    def __init__(self, settings: Settings, blobs: Blobs) -> None:
        self._settings = settings
        self._blobs = blobs
        self._root = settings.data / "attached" / str(os.getpid())
        self._open: dict[str, Attached] = {}

    @asynccontextmanager
    async def open(self, conversation: str, uploads: Sequence[Upload]) -> AsyncIterator[Attached | None]:
        """For the length of a turn. A conversation has one turn at a time."""
        # Of files with one name, the newest counts.
        files = list({each.name.lower(): each for each in uploads if not each.image_type}.values())
        if not files:
            yield None
            return
        attached = self._open.get(conversation) or await self._create(conversation)
        attached.idle_since = None
        try:
            if attached.uploads != files:
                await self._load(conversation, attached, files)
            yield attached
        finally:
            attached.idle_since = time.monotonic()
        await self.sweep()

    async def drop(self, conversation: str) -> None:
        if attached := self._open.pop(conversation, None):
            await attached.panel.close()
            await asyncio.to_thread(shutil.rmtree, attached.folder, ignore_errors=True)

    async def forget(self, user: str) -> None:
        for conversation, attached in list(self._open.items()):
            if any(each.user == user for each in attached.uploads):
                await self.drop(conversation)

    async def sweep(self) -> None:
        while idle := sorted((it.idle_since, key) for key, it in self._open.items() if it.idle_since is not None):
            since, conversation = idle[0]
            if len(idle) <= _MOST_IDLE and time.monotonic() - since < _IDLE_SECONDS:
                return
            await self.drop(conversation)

    async def clear(self) -> None:
        """Also what a bot that was killed left behind."""
        for conversation in list(self._open):
            await self.drop(conversation)
        for folder in await asyncio.to_thread(list, self._root.parent.glob("[0-9]*")):
            if folder == self._root or not (folder.name.isdecimal() and psutil.pid_exists(int(folder.name))):
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def _create(self, conversation: str) -> Attached:
        await asyncio.to_thread(self._root.mkdir, mode=0o700, parents=True, exist_ok=True)
        attached = self._open[conversation] = Attached([], Path(tempfile.mkdtemp(dir=self._root)))
        return attached

    async def _load(self, conversation: str, attached: Attached, files: Sequence[Upload]) -> None:
        """Raises `TimeoutError` past the limit for a turn."""
        try:
            async with asyncio.timeout(self._settings.limits.turn_seconds):
                await self._read(attached, files)
        except BaseException:
            await self.drop(conversation)
            raise

    async def _read(self, attached: Attached, files: Sequence[Upload]) -> None:
        """Files that were there before stay as they are, and so are not indexed again."""
        await attached.panel.close()
        folder, before = attached.folder / "files", attached.uploads
        attached.uploads, attached.panel, attached.problems = files, Panel([]), []
        folder.mkdir(exist_ok=True)
        for gone in (each for each in before if each not in files):
            (folder / gone.name).unlink(missing_ok=True)
        for upload in (each for each in files if each not in before):
            if (content := await self._blobs.get(upload.blob)) is None:
                attached.problems.append(f"{upload.name}: is no longer kept")
            else:
                await asyncio.to_thread((folder / upload.name).write_bytes, content)
        names = clip(", ".join(each.name for each in attached.uploads), 500)
        tables = experts_for_folder(folder, prefix="attached_", subject=f"that were dropped in this chat: {names}")
        settings = self._settings.model_copy(update={"experts": self._embedded(tables), "data": attached.folder})
        panel = attached.panel = Panel(create_experts(settings, attached=True))
        for refreshed in await asyncio.gather(*(panel.refresh(each, lambda *_: None) for each in panel.experts)):
            attached.problems += "\n".join(refreshed.problems).replace(str(folder), "").splitlines()

    def _embedded(self, tables: dict[str, dict[str, object]]) -> dict[str, dict[str, object]]:
        """An owner who turned local embeddings off, or has them in a folder, may be unable to download the default."""
        first = next((table for table in self._settings.experts.values() if table.get("kind") == "documents"), {})
        chosen = {key: value for key, value in first.items() if key.startswith("embeddings")}
        return {name: table | chosen if table["kind"] == "documents" else table for name, table in tables.items()}
