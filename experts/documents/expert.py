"""The expert: what is searched for, what the model is told, and what is quoted without one."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import BaseModel, Field

from askdesk.asker import Asker
from askdesk.errors import ExpertError
from askdesk.events import Passage, Status
from askdesk.expert import Briefing, Expert, Progress, Refreshed, Reply, Result, Tool, Turn, Work, Workplace
from askdesk.search import quoting
from askdesk.search.collection import Collection, Found, Hit
from askdesk.search.query import Query, asks_for_gist, supplies_text
from askdesk.search.selection import joined, within_budget
from askdesk.search.sentences import word_spans
from askdesk.search.shelf import Shelf
from askdesk.search.versions import is_coming, supersedes
from askdesk.search.words import ENGLISH
from experts.documents.finding import Finder, takes_up
from experts.documents.settings import DocumentsSettings

if TYPE_CHECKING:
    from askdesk.models.embeddings import Embedder

_QUOTED_WORDS = 57
"""With its citations' numbers, a quotation stays within 60."""
_QUOTED_PASSAGES = 3
_COMPARED_SENTENCES = 12
_ATTACHED_TOKENS = 12_000


class Search(BaseModel):
    query: str = Field(min_length=1, description="What to find, complete in itself. Keep names and codes as written.")


@dataclass(frozen=True)
class _Findings(Briefing):
    """A briefing that remembers how it came about, for quoting from it."""

    query: Query | None = None
    found: Found = field(default_factory=Found)
    """One hit for each passage."""


class Documents(Expert[DocumentsSettings]):
    settings_model = DocumentsSettings
    default_description = "The company's documents"

    def __init__(self, name: str, settings: DocumentsSettings, workplace: Workplace) -> None:
        settings = settings if workplace.attached else settings.deployed(name, workplace.settings.environment)
        super().__init__(name, settings, workplace)
        self.refresh_seconds = None if workplace.attached else settings.refresh_seconds
        self._shelf = Shelf(settings.path, settings.exclude, settings.access)
        self._stack = AsyncExitStack()
        self._collection: Collection | None = None
        self._embedder: Embedder | None = None
        self._refreshing = asyncio.Lock()
        self._parameters = Search.model_json_schema()

    async def refresh(self, progress: Progress) -> Refreshed:
        async with self._refreshing:
            if self._collection is None:
                opening = await asyncio.to_thread(import_module, "experts.documents.opening")
                opened = opening.open_collection(self.name, self.settings, self._shelf, self.workplace)
                self._collection, self._embedder = await self._stack.enter_async_context(opened)
            if not self.usable.is_set() and await self._opened.open():
                self.usable.set()
            refreshed = await self._opened.refresh(progress)
            self.usable.set()
            return refreshed

    @property
    def _opened(self) -> Collection:
        if self._collection is None:
            raise ExpertError("the documents are not indexed yet")
        return self._collection

    @property
    def _finder(self) -> Finder:
        return Finder(self._opened, self.settings)

    async def warm_up(self) -> None:
        """Load the local model, which `refresh` does not need when nothing has changed."""
        if self._embedder and self._embedder.local:
            with suppress(ExpertError):
                await self._embedder.question(self.description)

    async def rank(self, text: str, asker: Asker, limit: int) -> list[tuple[float, Passage]]:
        """What retrieval finds, with each score, before the relevance bar."""
        found = await self._opened.search(Query.of(text, self._opened.languages()), asker, limit)
        return [(hit.score, self._passage(hit, "")) for hit in found.hits]

    async def brief(self, turn: Turn) -> Briefing | None:
        query = Query.of(turn.question, self._opened.languages())
        if query.is_small_talk or (supplies_text(turn.question) and self.name not in turn.named):
            return None
        query, found = await self._finder.for_turn(query, turn)
        if self.workplace.attached:
            return await self._brief_attached(query, found, turn.asker)
        return await asyncio.to_thread(self._findings, query, found, self.settings.tokens) if found.hits else None

    def _findings(self, query: Query, found: Found, tokens: int) -> _Findings:
        hits = joined(within_budget(found.hits, tokens))
        best: dict[int, str] = {}
        for sentence in quoting.sentences_by_fit(hits, query, found.rarity):
            if sentence.passage not in best:
                best[sentence.passage] = quoting.best_stretch(sentence.text, query, _QUOTED_WORDS)
        return _Findings(
            text=" ".join(
                dict.fromkeys(
                    f"{old.source} is {_other_edition(old)} edition of {new.source}."
                    for new in hits
                    for old in hits
                    if supersedes(new, old)
                )
            ),
            passages=tuple(self._passage(hit, best.get(number, "")) for number, hit in enumerate(hits)),
            score=max((hit.score for hit in hits), default=0.0),
            query=query,
            found=replace(found, hits=hits),
        )

    async def _brief_attached(self, query: Query, found: Found, asker: Asker) -> Briefing | None:
        """The best passages, and then as much of each file from its start as there is room for."""
        tokens = max(_ATTACHED_TOKENS, self.settings.tokens)
        hits = [*found.hits, *await self._opened.openings(asker, tokens)]
        findings = await asyncio.to_thread(self._findings, query, replace(found, hits=hits), tokens)
        note = (
            f"These passages are from the attached files. Of a long file they are only a part: {self.name} finds more."
        )
        return replace(findings, text=f"{note} {findings.text}".strip()) if hits else None

    def _passage(self, hit: Hit, best: str) -> Passage:
        chunk, url = hit.chunk, hit.chunk.url
        if not url and self.settings.base_url:
            url = f"{self.settings.base_url}/{quote(hit.source)}"
        if url and chunk.page and "#" not in url and hit.source.lower().endswith(".pdf"):
            url += f"#page={chunk.page}"
        return Passage(
            expert=self.name,
            source=hit.source,
            title=chunk.title,
            text=chunk.text,
            page=chunk.page,
            place=chunk.place,
            heading=chunk.heading,
            date=chunk.date,
            quote=best,
            url=url,
            restricted=hit.restricted or self.settings.limited,
        )

    async def quote(self, turn: Turn, briefing: Briefing) -> Reply | None:
        if not isinstance(briefing, _Findings) or briefing.query is None:
            return None
        query, hits = briefing.query, briefing.found.hits
        if briefing.score == 0 and self.workplace.attached and asks_for_gist(turn.question):
            sentences = [
                quoting.Sentence(0, at, it.text, 1 - at / 1000) for at, it in enumerate(hits[0].chunk.statements())
            ]
        elif briefing.score == 0 or not takes_up(hits[0], query):
            return None
        else:
            sentences = await self._quotable(briefing.found, query)
        if not sentences:
            return None
        older = next((at for at, hit in enumerate(hits) if supersedes(hits[0], hit)), None)
        note = "" if older is None else _edition_note(hits[0], hits[older])
        chosen = quoting.choose(sentences, query, _QUOTED_WORDS - len(word_spans(note)) - bool(note))
        quotes = {at: list(some) for at, some in groupby(chosen, lambda each: each.passage)}
        passages = [replace(briefing.passages[at], quote=quoting.run_together(some)) for at, some in quotes.items()]
        dated = len({each.date for each in passages}) > 1  # They may disagree, and the asker must see which is newer.
        lines = [
            f"{quoting.as_markdown(some)}{_in_brackets(hits[at]) * dated} [{number}]"
            for number, (at, some) in enumerate(quotes.items(), 1)
        ]
        if older is not None and 0 in quotes:
            passages.append(briefing.passages[older])
            lines.append(f"{note} [{len(passages)}]")
        return Reply("\n\n".join(lines), tuple(passages))

    async def _quotable(self, found: Found, query: Query) -> list[quoting.Sentence]:
        hits = found.hits[:_QUOTED_PASSAGES]
        # An older edition is never quoted beside the current one, nor the current beside one that was asked for.
        rivals = {at for at, hit in enumerate(hits) if supersedes(hits[0], hit) or supersedes(hit, hits[0])}
        fitted = await asyncio.to_thread(quoting.sentences_by_fit, hits, query, found.rarity)
        fit = {at for at, hit in enumerate(hits) if hit.score and takes_up(hit, query)} - rivals
        sentences = [each for each in fitted if each.passage in fit]
        embedder = self._embedder
        if sentences and embedder and embedder.local and (query.language == ENGLISH or not embedder.english_only):
            with suppress(ExpertError):
                vectors = await embedder.passages([each.text for each in sentences[:_COMPARED_SENTENCES]])
                return quoting.with_meaning(sentences, (vectors @ await embedder.question(query.text)).tolist())
        return sentences

    def tools(self, turn: Turn) -> Sequence[Tool]:
        known = self._collection.languages() if self._collection else ()
        named = [language.title() for language in known[:3] if language not in ("other", "unspaced")]
        language = f" ({', '.join(named)})" if named and len(named) == len(known[:3]) else ""
        description = f"Search: {self.description}. Write the query in the documents' own language{language}."
        return [Tool(self.name, description, self._parameters)]

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        query = Query.of(Search.model_validate(arguments).query, self._opened.languages())
        yield Status(self.name, "Searching the documents")
        found = await self._finder.for_model(query, turn.asker)
        findings = await asyncio.to_thread(self._findings, query, found, self.settings.tokens)
        yield Result(findings.text if findings.passages else "No passage fits this query.", findings.passages)

    def original(self, source: str) -> Path | None:
        indexed = self._collection is not None and self._collection.holds(source)
        return self._shelf.public_file(source) if indexed and not self.settings.limited else None

    async def close(self) -> None:
        self._collection = None
        await self._stack.aclose()


def _edition_note(new: Hit, old: Hit) -> str:
    other = _other_edition(old).capitalize()
    return f"This is the current edition{_in_brackets(new)}. {other} one{_in_brackets(old)} differs."


def _other_edition(hit: Hit) -> str:
    return "a coming" if is_coming(hit) else "an older"


def _in_brackets(hit: Hit) -> str:
    return f" ({hit.chunk.date})" if hit.chunk.date else ""
