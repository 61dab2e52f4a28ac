"""The expert that `sql` and `table` both are."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache
from pydantic import BaseModel, Field

from askdesk.asker import Asker
from askdesk.errors import ConfigError, ExpertError, Feedback
from askdesk.expert import Briefing, Expert, Progress, Refreshed, Reply, Tool, Turn, Work, Workplace
from askdesk.markdown import escape
from experts.sql import cache as editions
from experts.sql import direct
from experts.sql.briefing import Briefer
from experts.sql.catalog import Catalog
from experts.sql.jobs import Misleading, NotAllowed, Overrun, Profile, Run, Source, Visibility
from experts.sql.outcomes import as_table, conclude
from experts.sql.saved import SavedQueries
from experts.sql.sentence import typed_figures
from experts.sql.settings import SLOT, ChartKind, QuerySettings
from experts.sql.workers import Workers

Q = TypeVar("Q", bound=QuerySettings)

_READING_SECONDS = 900
_READING_MEGABYTES = 2000
_NEEDS_A_MODEL = "To write a query for that I need a language model, and I have none. I can run a SELECT that you type."
_MANUAL = (files("experts.sql") / "tool.md").read_text(encoding="utf-8").strip()


class Arguments(BaseModel):
    sql: str
    say: str | None = Field(None, description="The answer, in the asker's language, with {alias} placeholders")
    chart: ChartKind | None = Field(
        None, description="If one is asked for. Select one column of labels, then a column of figures for each series"
    )


@cache
def _tool(name: str, description: str) -> Tool:
    return Tool.of(name, f"{description.rstrip('.')}. {_MANUAL}", Arguments)


@dataclass(frozen=True)
class Edition:
    """The source as it was when last profiled."""

    name: str
    stamp: str
    files: tuple[Path, ...]
    catalog: Catalog
    briefer: Briefer
    saved: SavedQueries
    workers: Workers


class QueryExpert(Expert[Q]):
    check_seconds: float = 30
    """How often to look whether the source has changed."""

    def __init__(self, name: str, settings: Q, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self._edition: Edition | None = None
        self._refreshing = asyncio.Lock()
        self._absent: LRUCache[tuple[str, str], set[str]] = LRUCache(1000)
        """By asker and question: the values that the model has been told, in this turn, are not there."""

    @abstractmethod
    def _locate(self, source: Source, edition: str) -> Source:
        """`source`, with where it is."""

    @abstractmethod
    async def _survey(self, job: Profile) -> tuple[str, Profile]:
        """Something that changes when the source does, and `job` with whatever there is to load."""

    def _source(self, edition: str) -> Source:
        it = self.settings
        visibility = Visibility(it.tables, it.columns, it.hide)
        limits = it.max_seconds, it.max_megabytes, it.max_rows, it.max_csv_rows
        return self._locate(Source("", self.workplace.cache, visibility, *limits), edition)

    async def refresh(self, progress: Progress) -> Refreshed:
        async with self._refreshing:
            try:
                catalog = (await self._renew(progress)).catalog
            except ConfigError as error:
                raise ConfigError(f"{self.workplace.settings.origin}: experts.{self.name}.{error}") from None
        count = len(catalog.tables)
        return Refreshed(f"{count:,} table{'s' * (count != 1)}", catalog.problems)

    async def _renew(self, progress: Progress) -> Edition:
        started, folder, old = time.monotonic(), self.workplace.cache, self._edition
        saved = {each.question: (each.sql, SLOT.findall(each.question)) for each in self.settings.queries}
        stamp, job = await self._survey(Profile(self.settings.profile_seconds, saved=saved))
        name = editions.name_edition(stamp, job, self._source("").url, self._source("").visibility)
        if old and old.name == name:
            return old
        workers = Workers(self._source(name))
        try:
            catalog = await self._cached(name) or await self._profile(workers, name, job, progress)
            workers.know(catalog)
            self._edition = new = await asyncio.to_thread(self._open, name, stamp, job, catalog, workers)
        except BaseException:
            await workers.close()
            raise
        if old:
            await old.workers.close()
        await asyncio.to_thread(editions.sweep, folder, name, (old or new).name)
        if not self.workplace.attached:  # A source that never rests gets at most a twentieth of our time.
            self.refresh_seconds = max(self.check_seconds, 20 * (time.monotonic() - started))
        return new

    async def _cached(self, name: str) -> Catalog | None:
        source = self._source(name)
        loaded = await asyncio.to_thread(source.file.is_file)
        return await asyncio.to_thread(editions.load, self.workplace.cache, name) if source.url or loaded else None

    async def _profile(self, workers: Workers, name: str, job: Profile, progress: Progress) -> Catalog:
        progress("Reading tables", 0, 1)
        megabytes = max(self.settings.max_megabytes, _READING_MEGABYTES)
        try:
            catalog = await workers.do(job, seconds=_READING_SECONDS + job.seconds, megabytes=megabytes)
        except Overrun:
            limits = f"{_READING_SECONDS // 60} minutes or {megabytes:,} MB of memory"
            raise ExpertError(f"reading its source takes more than {limits}, which is the limit") from None
        await asyncio.to_thread(editions.save, self.workplace.cache, name, catalog)
        progress("Reading tables", 1, 1)
        return catalog

    def _open(self, name: str, stamp: str, job: Profile, catalog: Catalog, workers: Workers) -> Edition:
        for query in self.settings.queries:
            for slot, kind in query.slots.items():
                if "." in kind and not catalog.column(kind):
                    raise ConfigError(f'queries: "{query.question}": slot {slot}: there is no column "{kind}"')
        briefer = Briefer(catalog, self.settings.briefing_characters)
        saved = SavedQueries(self.settings.queries, catalog)
        return Edition(name, stamp, tuple(job.files.values()), catalog, briefer, saved, workers)

    async def _current(self) -> Edition:
        if not self._edition:
            raise ExpertError("it could not open its source")
        return self._edition

    def examples(self, asker: Asker) -> Sequence[str]:
        if self.settings.examples or not self._edition:
            return self.settings.examples
        return [*filter(None, map(self._edition.saved.example, self.settings.queries)), "What data do you have?"]

    async def brief(self, turn: Turn) -> Briefing | None:
        self._absent.pop((turn.asker.id, turn.question), None)
        edition, question = await self._current(), turn.question
        if reply := await self._answer_directly(edition, turn):
            return Briefing(score=1, reply=reply)
        if self.workplace.settings.model:
            edition.workers.warm()
        near = edition.saved.near(question)
        extras = [f"The owner's notes: {self.settings.notes}"] if self.settings.notes else []
        extras += [f'The owner answers "{q.question}" with (write values in place of :slots):\n{q.sql}' for q in near]
        extras += [f"Not read: {problem}" for problem in edition.catalog.problems[:5] if self.workplace.attached]
        earlier = " ".join(each.question for each in turn.earlier[-2:])
        mentions = edition.briefer.lookup.mentions(question) if near else []
        suggestions = tuple(filter(None, (edition.saved.example(each, question, mentions) for each in near)))
        meant = self.workplace.attached or self.name in turn.named or len(self.workplace.settings.experts) == 1
        text = edition.briefer.write(question, earlier, extras, meant=meant)
        return Briefing(text, score=self._fit(edition, turn), suggestions=suggestions)

    def _fit(self, edition: Edition, turn: Turn) -> float:
        if self._is_asked_about(turn):
            return 1 if self.workplace.attached else 0.95
        sql = direct.typed_sql(turn.question)
        return 0.95 if sql and direct.names_a_table(sql, edition.catalog) else 0

    def _is_asked_about(self, turn: Turn) -> bool:
        return direct.asks_about_the_data(turn.question, pointed_at=self.workplace.attached or self.name in turn.named)

    async def _answer_directly(self, edition: Edition, turn: Turn) -> Reply | None:
        sql = direct.typed_sql(turn.question)
        if sql and (self.name in turn.named or direct.names_a_table(sql, edition.catalog)):
            try:
                return await self._run_typed(edition, turn, sql)
            except Feedback:  # It may be a sentence, or a slip that a model can mend. With no model, `quote` tells.
                return None
        try:
            match = await edition.saved.sure(turn.question, turn.asker, edition.workers.do)
            if not match:
                return None
            rows = await edition.workers.do(Run(match.query.sql, match.values, guarded=False))
        except Feedback as error:
            raise ExpertError(f"its saved query failed: {error}") from None
        return direct.answer_saved(self.name, match, rows, turn.asker.locale)

    async def _run_typed(self, edition: Edition, turn: Turn, sql: str) -> Reply:
        insists = bool(turn.earlier) and turn.earlier[-1].question == turn.question
        try:
            return direct.answer_typed(self.name, sql, await edition.workers.do(Run(sql, guarded=not insists)))
        except Misleading as reason:
            return Reply(f"{escape(str(reason))}\n\nTo run it as it is, send it again.")
        except (NotAllowed, Overrun) as reason:
            return Reply(escape(str(reason)))

    async def quote(self, turn: Turn, briefing: Briefing) -> Reply | None:
        edition = await self._current()
        if self._is_asked_about(turn):
            offers = tuple(each for each in self.examples(turn.asker) if each != "What data do you have?")
            return Reply(direct.overview(self.description, edition.catalog), suggestions=offers)
        sql = direct.typed_sql(turn.question)
        if not sql and turn.named == {self.name} and not self.workplace.settings.model:
            offers = (*briefing.suggestions, *self.examples(turn.asker))
            return Reply(_NEEDS_A_MODEL, suggestions=offers, unanswered=True)
        if not sql or not (briefing.score or self.name in turn.named or sql.startswith("SELECT") or "*" in sql):
            return None
        try:
            return await self._run_typed(edition, turn, sql)
        except Feedback as reason:
            return Reply(f"That query did not run. {escape(str(reason))}")

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [_tool(self.name, self.description)]

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        asked, edition = Arguments.model_validate(arguments), await self._current()
        say = (asked.say or "").strip()
        given = [turn.question, *(each.question for each in turn.earlier), *turn.asker.preferences]
        given += [self.description, self.settings.notes, str(turn.asker.today().year)]
        if typed := typed_figures(say, asked.sql, " | ".join(given)):
            raise Feedback(
                f"say holds the figure {typed[0]}, which is in neither the question nor the query. "
                "Select it and write a {placeholder}, or leave it out."
            )
        absent = self._absent.setdefault((turn.asker.id, turn.question), set())
        try:
            rows = await edition.workers.do(Run(asked.sql, absent=frozenset(absent)))
        except Misleading as reason:
            absent |= reason.absent
            way_out = " If that value is really what is meant, and is simply absent, send the same filter again."
            raise Feedback(f"{reason}{way_out if reason.absent else ''}") from None
        yield conclude(as_table(self.name, asked.sql, rows, asked.chart), rows, say, turn.asker.locale)

    async def close(self) -> None:
        if self._edition:
            await self._edition.workers.close()
