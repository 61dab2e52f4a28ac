"""The `sql` kind: a database, queried where it is."""

import asyncio
from dataclasses import replace

from askdesk.errors import ExpertError, Feedback
from experts.sql.cache import stamp_files
from experts.sql.expert import QueryExpert
from experts.sql.jobs import Profile, Source, Stamp
from experts.sql.settings import DatabaseSettings
from experts.sql.workers import Workers

_SERVER_CHECK_SECONDS = 300
_STAMP_SECONDS = 60


class Database(QueryExpert[DatabaseSettings]):
    settings_model = DatabaseSettings
    default_description = "A database"

    def _locate(self, source: Source, edition: str) -> Source:
        return replace(source, url=self.settings.url.get_secret_value())

    async def _survey(self, job: Profile) -> tuple[str, Profile]:
        if file := self.settings.sqlite_file:
            return await asyncio.to_thread(stamp_files, [file, file.with_name(f"{file.name}-wal")]), job
        self.check_seconds = _SERVER_CHECK_SECONDS
        workers = Workers(self._source(""))
        try:
            return await workers.do(Stamp(), seconds=_STAMP_SECONDS), job
        except Feedback as error:
            raise ExpertError(f"the database's tables cannot be listed: {error}") from None
        finally:
            await workers.close()
