"""The `table` kind: files, loaded into a DuckDB database in the cache."""

import asyncio
from dataclasses import replace
from pathlib import Path

from askdesk.errors import ExpertError
from askdesk.expert import Refreshed, Workplace
from experts.sql import SPREADSHEET_SUFFIXES
from experts.sql.cache import stamp_files
from experts.sql.expert import Edition, QueryExpert
from experts.sql.jobs import Profile, Source, Spelling
from experts.sql.settings import SpreadsheetSettings


class Spreadsheet(QueryExpert[SpreadsheetSettings]):
    settings_model = SpreadsheetSettings
    default_description = "Spreadsheets"

    def __init__(self, name: str, settings: SpreadsheetSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self._catching_up: asyncio.Task[Refreshed] | None = None

    def _locate(self, source: Source, edition: str) -> Source:
        return replace(source, file=self.workplace.cache / f"{edition}.duckdb")

    async def _survey(self, job: Profile) -> tuple[str, Profile]:
        it = self.settings
        files = await asyncio.to_thread(_find_files, it.path)
        if not files:
            raise ExpertError(f'"{it.path.name}" holds no spreadsheet')
        stamp = await asyncio.to_thread(stamp_files, files.values())
        return stamp, replace(job, files=files, spelling=Spelling(it.encoding, it.decimal, it.dates))

    async def _current(self) -> Edition:
        """Whoever has just saved a file expects its new figures. A new file waits for the next refresh."""
        edition = await super()._current()
        if self.workplace.attached or edition.stamp == await asyncio.to_thread(stamp_files, edition.files):
            return edition
        if not self._catching_up or self._catching_up.done():
            self._catching_up = asyncio.ensure_future(self.refresh(lambda *_: None))
        await asyncio.shield(self._catching_up)  # A large file goes on loading after this turn has given up.
        return await super()._current()

    async def close(self) -> None:
        if self._catching_up:
            self._catching_up.cancel()
            await asyncio.gather(self._catching_up, return_exceptions=True)
        await super().close()


def _find_files(path: Path) -> dict[str, Path]:
    if path.is_file():
        return {path.name: path}
    found = {}
    for file in sorted(path.rglob("*")):
        inside = file.relative_to(path)
        hidden = any(part.startswith((".", "~$")) for part in inside.parts)  # ~$ marks Excel's lock files.
        wanted = file.suffix.lower() in SPREADSHEET_SUFFIXES and not hidden
        if wanted and file.is_file() and file.resolve().is_relative_to(path):
            found[inside.as_posix()] = file
    return found
