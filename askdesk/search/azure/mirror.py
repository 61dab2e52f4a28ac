"""Making an index of Azure AI Search hold what the folder holds.

What is there is asked of the index itself, so a run on another machine, or after an interrupted one, does the rest.
"""

import asyncio
from collections.abc import Iterator, Mapping
from itertools import islice

from askdesk.errors import ConfigError
from askdesk.expert import Progress
from askdesk.search.azure import records
from askdesk.search.azure.records import EDITION, LIMITS, MARK, Edition
from askdesk.search.azure.service import Record, Service
from askdesk.search.azure.settings import AzureSettings
from askdesk.search.ingest import Ingested
from askdesk.search.shelf import Shelf

_BATCH = 100
"""With the largest vectors, this stays under the service's 16 MB."""


class Mirror:
    def __init__(self, service: Service, index: str, settings: AzureSettings, shelf: Shelf, where: str) -> None:
        self._service, self._index, self._settings, self._shelf, self._where = service, index, settings, shelf, where
        self._settled = ""
        self.unseen: frozenset[str] = frozenset()
        """Editions that are not whole yet, or are replaced. The service takes seconds to forget a record."""

    async def check(self) -> None:
        """Before any file is read, as that can take long."""
        existing = await self._service.definition(self._index)
        if existing and all(field.name != MARK for field in existing.fields):
            raise ConfigError(
                f'{self._where}.indexes: askdesk did not make "{self._index}", and will not write to it: '
                "name a new index first in the list, or remove path"
            )

    async def update(self, ingested: Ingested, mark: str, progress: Progress) -> list[str]:
        """Gives a line for each file that failed."""
        if self._settled == ingested.state and await self._service.definition(self._index):
            return []
        await self._define(await asyncio.to_thread(ingested.catalog.dimensions))
        held = await self._service.count_by(self._index, EDITION)
        wanted = await asyncio.to_thread(self._editions, ingested, mark)
        missing = {each: source for each, source in wanted.items() if held.get(each.name) != len(each.keys)}
        self.unseen |= {each.name for each in missing if each.name not in held}
        failed = await self._upload(ingested, missing, mark, progress)
        # The last edition of a file that failed is better than none.
        kept = {each.file for each in failed}
        stale = [each for each in map(Edition, held) if each not in wanted and each.file not in kept]
        self.unseen = (self.unseen - {each.name for each in wanted}) | {each.name for each in (*stale, *failed)}
        # What arrived of a failed edition goes too: a bot that only reads would show it beside the last.
        doomed = ((key, {self._settings.fields.key: key}) for each in (*stale, *failed) for key in each.keys)
        left: dict[str, str] = {}
        while batch := dict(islice(doomed, 10 * _BATCH)):
            left |= await self._service.write(self._index, "delete", batch)
        # Counts lag behind writes, so only a run that found nothing to do shows that the two agree.
        self._settled = "" if missing or stale else ingested.state
        problems = [f"{wanted[each]}: Azure AI Search did not take it ({why})" for each, why in failed.items()]
        return problems + [f"{len(left)} old passages could not be deleted ({why})" for why in [*left.values()][:1]]

    async def _define(self, dimensions: int) -> None:
        existing = await self._service.definition(self._index)
        wanted = records.define_index(self._index, self._settings, dimensions, existing)
        if existing is None or wanted.as_dict() != existing.as_dict():
            await self._service.define(wanted)

    def _editions(self, ingested: Ingested, mark: str) -> dict[Edition, str]:
        editions = {}
        for entry in ingested.entries:
            limits = records.limits_of(self._shelf.rules_for(entry.source))
            state = [entry.content, limits, mark, entry.source in ingested.unembedded, self._settings.fields]
            editions[Edition.of(entry.source, repr(state), entry.chunks)] = entry.source
        return editions

    async def _upload(
        self, ingested: Ingested, missing: Mapping[Edition, str], mark: str, progress: Progress
    ) -> dict[Edition, str]:
        waiting = self._records(ingested, missing, mark)
        done, total, failed = 0, sum(len(each.keys) for each in missing), dict[Edition, str]()
        while batch := await asyncio.to_thread(lambda: dict(islice(waiting, _BATCH))):
            progress("Uploading passages", done, total)
            refused = await self._service.write(self._index, "upload", batch)
            failed |= {Edition(batch[key][EDITION]): why for key, why in refused.items()}
            progress("Uploading passages", done := done + len(batch), total)
        return failed

    def _records(self, ingested: Ingested, editions: Mapping[Edition, str], mark: str) -> Iterator[tuple[str, Record]]:
        fields = self._settings.fields
        for edition, source in editions.items():
            shared = {MARK: mark, EDITION: edition.name, LIMITS: records.limits_of(self._shelf.rules_for(source))}
            for key, stored in zip(edition.keys, ingested.catalog.stored(source), strict=True):
                yield key, {fields.key: key, **shared, **records.to_record(stored, fields)}
