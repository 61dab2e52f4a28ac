"""What the experts that search outside the company share: they see only what is meant for them, and show it."""

import asyncio
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, Field, StringConstraints

from askdesk.brain.ranker import best_first, keyword_scores
from askdesk.errors import ExpertError
from askdesk.events import Passage, Status
from askdesk.expert import Briefing, Expert, Notice, Reply, Result, S, Tool, Turn, Work
from askdesk.markdown import clip, code, escape
from askdesk.search.reading.document import Block, Part

_LONGEST_QUERY = 400
_MOST_WORDS = 50
Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=_LONGEST_QUERY)]


class _Arguments(BaseModel):
    query: Query = Field(description="A few keywords. They leave the company, so put nothing confidential in them.")
    also: list[Query] = Field([], max_length=4, description="More queries, to run at the same time.")


class OutsideSearch(Expert[S]):
    place: ClassVar[str]
    """Completes "Searching ..."."""

    @abstractmethod
    async def search(self, query: str) -> Sequence[Passage]: ...

    async def brief(self, turn: Turn) -> Briefing | None:
        if self.name not in turn.named:
            return None
        query = _tidy(turn.question)
        passages = tuple(await self.search(query))
        return Briefing(passages=passages, score=0.5 if passages else 0, notice=self._notice([query]))

    async def quote(self, turn: Turn, briefing: Briefing) -> Reply | None:
        passages = briefing.passages[:5]
        lines = [
            f"- **{escape(each.title)}**: {escape(clip(' '.join(each.text.split()), 400))} [{number}]"
            for number, each in enumerate(passages, 1)
        ]
        return Reply("\n".join(lines), passages) if passages else None

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [self._tool]

    @cached_property
    def _tool(self) -> Tool:
        return Tool.of(self.name, self.description, _Arguments)

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        queries = queries_in(arguments)
        yield self._notice(queries)
        yield Status(self.name, f"Searching {self.place}…")
        outcomes = await asyncio.gather(*map(self._attempt, queries))
        failures = [each for each in outcomes if isinstance(each, ExpertError)]
        if len(failures) == len(queries):
            raise failures[0]
        found = chain.from_iterable(each for each in outcomes if not isinstance(each, ExpertError))
        yield Result(f"{len(failures)} of the queries failed: {failures[0]}" if failures else "", tuple(found))

    async def _attempt(self, query: str) -> Sequence[Passage] | ExpertError:
        try:
            return await self.search(query)
        except ExpertError as error:
            return error

    def _notice(self, queries: Sequence[str]) -> Notice:
        return Notice(f"Searching {self.place} for {', '.join(map(code, queries))}")


def queries_in(arguments: Mapping[str, Any]) -> list[str]:
    given = _Arguments.model_validate(arguments)
    return list(dict.fromkeys(map(_tidy, [given.query, *given.also])))


def _tidy(query: str) -> str:
    """One line, within Brave's limits, which are the tightest."""
    return " ".join(query.split()[:_MOST_WORDS])[:_LONGEST_QUERY]


def excerpts(page: Passage, blocks: Sequence[Block], words: str, most: int) -> list[Passage]:
    """The parts of a page that fit `words` best, or else its first, in the page's order."""
    from askdesk.search.chunking import split

    chunks = list(split([Part(blocks)], page.title, ""))
    order = best_first(keyword_scores(words, [f"{each.heading} {each.text}" for each in chunks]))
    return [replace(page, text=chunks[place].text, heading=chunks[place].heading) for place in sorted(order[:most])]
