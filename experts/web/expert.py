"""The `web` kind."""

import asyncio
import html
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cached_property
from typing import Any

from aiohttp import ThreadedResolver
from aiohttp.abc import AbstractResolver
from pydantic import BaseModel, Field

from askdesk.brain.links import Links
from askdesk.errors import ExpertError, Feedback
from askdesk.events import MODEL_CALL, Passage, Status, Step
from askdesk.expert import Briefing, Progress, Refreshed, Result, Tool, Turn, Work, Workplace
from askdesk.markdown import clip
from experts.outside import OutsideSearch, excerpts, queries_in
from experts.service import Response
from experts.web.pages import fetch_page
from experts.web.providers import open_provider
from experts.web.settings import WebSettings

_EXCERPTS = 8
_BARE_LINK = re.compile(r"""(?<![^\s(<"'])(?=www\.|(?:[\w-]+\.)+[a-z]{2,}/)""", re.IGNORECASE)
"""Where a link starts that was typed with no scheme. A name with no path may be a file's."""


class _Reading(BaseModel):
    url: str = Field(description="Exactly as it stands in this turn's search results, or in the asker's words.")
    looking_for: str = Field("", description="Keywords that choose the parts of a long page.")


class Web(OutsideSearch[WebSettings]):
    settings_model = WebSettings
    default_description = "Searches the public web, for news and facts from outside the company"
    place = "the web"

    def __init__(self, name: str, settings: WebSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self.resolver: AbstractResolver | None = None
        self._stack = AsyncExitStack()

    async def refresh(self, progress: Progress) -> Refreshed:
        bot = self.workplace.settings
        opening = open_provider(self.settings, bot, f"{bot.origin}: experts.{self.name}")
        self._provider = await self._stack.enter_async_context(opening)
        return Refreshed()

    async def brief(self, turn: Turn) -> Briefing | None:
        # A link is to be read, not searched for; and a model's search takes longer than a briefing may.
        if self.settings.provider == "model" or "://" in turn.question:
            return None
        return await super().brief(turn)

    async def search(self, query: str) -> Sequence[Passage]:
        passages = []
        for hit in await self._provider(query):
            if re.fullmatch(r"https?://\S+", url := str(hit.get("url"))):
                title, text = _plain(hit.get("title")) or url, _plain(hit.get("content"))
                passages.append(Passage(self.name, url, clip(title, 200), clip(text or title, 1500), url=url))
        return passages[: self.settings.top]

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [*super().tools(turn), *([self._reader] if self.settings.read_pages else [])]

    @cached_property
    def _reader(self) -> Tool:
        return Tool.of(f"{self.name}_read", "Reads a web page, when a search result's text is not enough", _Reading)

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        if tool == self.name:
            async for event in super().call(turn, tool, arguments):
                yield event
            model = self.workplace.settings.model
            for _ in queries_in(arguments) if self.settings.provider == "model" else ():
                yield Step(self.name, MODEL_CALL, "web search", model=model.name if model else "")
            return
        asked, known = _Reading.model_validate(arguments), Links()
        known.allow(_BARE_LINK.sub("https://", turn.own_words))
        results = [each.url for each in turn.passages if each.expert == self.name]
        url = asked.url if "://" in asked.url else f"https://{asked.url}"
        if url not in known and asked.url not in known and url not in results:
            raise Feedback("only a page from this turn's search results, or a link that the asker gave, can be read")
        yield Status(self.name, "Reading the page…")
        response = await fetch_page(url, self.resolver or ThreadedResolver(), self.settings.seconds)
        page = Passage(self.name, url, url, "", url=url)
        passages = await asyncio.to_thread(_read, page, response, asked.looking_for or turn.question)
        if not passages:
            raise ExpertError("the page has no text that can be read without a browser")
        partly = response.cut or len(passages) == _EXCERPTS
        yield Result("The page is long, so these are only some parts of it." if partly else "", tuple(passages))

    async def close(self) -> None:
        await self._stack.aclose()


def _plain(text: object) -> str:
    return " ".join(html.unescape(re.sub(r"</?(?:strong|b|em|span)\b[^<>]*>", "", str(text or ""))).split())


def _read(page: Passage, response: Response, words: str) -> list[Passage]:
    from selectolax.lexbor import LexborHTMLParser

    from askdesk.search.reading.markup import html_blocks
    from askdesk.search.reading.text import text_blocks

    if not re.search("^text/|html|json", response.media_type):
        raise ExpertError("only web pages and text can be read from a link: the asker can attach the file instead")
    declared = re.search(rb"<meta[^>]+charset=[\"']?([\w-]+)", response.body[:4096], re.IGNORECASE)
    text = replace(response, charset=response.charset or (declared[1].decode() if declared else None)).text
    if "html" not in response.media_type:
        return excerpts(page, text_blocks(text), words, _EXCERPTS)
    if title := LexborHTMLParser(text).css_first("head > title"):
        page = replace(page, title=clip(_plain(title.text()), 200) or page.title)
    return excerpts(page, html_blocks(text), words, _EXCERPTS)
