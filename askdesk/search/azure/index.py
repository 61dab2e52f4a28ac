"""Asking one index of Azure AI Search, whether askdesk filled it or someone else did."""

import re
from collections.abc import Collection
from typing import Any

from azure.search.documents.models import VectorizableTextQuery, VectorizedQuery, VectorQuery

from askdesk.asker import Asker
from askdesk.errors import ExpertError
from askdesk.models.embeddings import Embedder, question_or_none
from askdesk.search.azure import records
from askdesk.search.azure.records import LIMITS, MARK, PUBLIC
from askdesk.search.azure.service import Record, Service
from askdesk.search.azure.settings import AzureSettings
from askdesk.search.shelf import Shelf
from askdesk.settings import did_you_mean

_RERANKED = 50
_SEMANTIC = {"query_type": "semantic", "semantic_error_mode": "partial"}
_OPERATORS = re.compile(r'(?<!\w)-|[+|"*()\\~]')
"""Of the service's query syntax. "Oslo - hotels" must not mean "not hotels"."""


class Index:
    def __init__(
        self, service: Service, name: str, settings: AzureSettings, shelf: Shelf, embedder: Embedder | None
    ) -> None:
        self.name = name
        self._service, self._settings, self._shelf, self._embedder = service, settings, shelf, embedder
        self.mark = records.mark_for(embedder.name if embedder else "")
        self._sample: Record = {}
        self._limits: Collection[str] = ()

    @property
    def known(self) -> bool:
        return bool(self._sample)

    async def look(self) -> list[str]:
        """Learn its fields from one record, since a query key may not read its definition. Gives any warnings."""
        [sample] = await self._service.search(self.name, "*", top=1) or [{}]
        if sample:
            self._check(sample)
        self._limits = await self._service.count_by(self.name, LIMITS) if MARK in sample and self._shelf.rules else ()
        self._sample = sample
        if MARK in sample and sample[MARK] != self.mark and self._embedder:
            model = sample[MARK].partition(" ")[2]
            return [f'{self.name}: is searched without vectors, as it was filled with embeddings = "{model}"']
        return []

    def _check(self, sample: Record) -> None:
        text, problem = self._settings.fields.text, ""
        if text not in sample:
            names = [name for name in sample if not name.startswith("@")]
            problem = (
                f'has no field "{text}"{did_you_mean(text, names)}: set azure.fields.text to one of {", ".join(names)}'
            )
        elif MARK not in sample and self._shelf.rules:
            problem = "was not filled by askdesk, so access cannot hold in it: limit the expert by users or groups"
        elif MARK in sample and str(sample[MARK]).partition(" ")[0] != records.FORMAT:
            problem = "was filled by another version of askdesk: use that version, or a new index"
        if problem:
            self._sample = {}
            raise ExpertError(f'the index "{self.name}" {problem}')

    def filled(self, limits: Collection[str]) -> None:
        """This process has just written to it, which the service takes seconds to show."""
        written = (name for name in self._settings.fields.shown if name != self._settings.fields.deleted)
        self._sample = dict.fromkeys([*written, *records.OWN_FIELDS]) | {MARK: self.mark}
        self._limits = limits

    async def search(self, text: str, asker: Asker, limit: int) -> list[Record]:
        if not self._sample:
            await self.look()
        if not self._sample:  # It is empty, so there is no telling yet whether its records will have limits.
            return []
        # The fields are named one by one, or each record would come with its vector.
        select = [name for name in (*self._settings.fields.shown, *records.OWN_FIELDS) if name in self._sample]
        options: dict[str, Any] = {"filter": self._filter(asker), "select": select, "top": limit}
        if configuration := self._settings.semantic_configuration:
            options["ranking"] = _SEMANTIC | {"semantic_configuration_name": configuration}
        if vector := await self._vector_query(text, max(limit, _RERANKED)):
            options |= {"vector_queries": [vector], "vector_filter_mode": "preFilter"}
        return await self._service.search(self.name, _OPERATORS.sub(" ", text), **options)

    def _filter(self, asker: Asker) -> str | None:
        """It lists what may be seen, so a record under a rule that this config lacks is seen by nobody."""
        if MARK not in self._sample:
            return None
        failed = {rule.pattern for rule in self._shelf.rules if not rule.admits(asker)}
        passed = {records.digest(rule.pattern) for rule in self._shelf.rules if rule.pattern not in failed}
        allowed = [PUBLIC, *sorted(each for each in self._limits if passed.issuperset(each.split("-")))]
        return f"search.in({LIMITS}, '{','.join(allowed)}', ',')"

    async def _vector_query(self, text: str, count: int) -> VectorQuery | None:
        fields, embedder, own = self._settings.fields, self._embedder, MARK in self._sample
        if embedder is None or not fields.vector or (own and self._sample[MARK] != self.mark):
            return None
        if not own and self._settings.vectorizer:
            return VectorizableTextQuery(text=text, k_nearest_neighbors=count, fields=fields.vector)
        if (vector := await question_or_none(embedder, text)) is None:
            return None
        field = records.vector_field(fields, len(vector)) if own else fields.vector
        return VectorizedQuery(vector=vector.tolist(), k_nearest_neighbors=count, fields=field)
