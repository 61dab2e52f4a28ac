"""Wikipedia, or any other MediaWiki."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, PositiveFloat, SecretStr, field_validator

from askdesk.errors import ExpertError
from askdesk.events import Passage
from askdesk.expert import ExpertSettings, Workplace
from askdesk.markdown import clip
from askdesk.settings.tables import WebAddress
from experts.outside import OutsideSearch, excerpts
from experts.service import USER_AGENT, Service

_SEARCH = {"action": "query", "generator": "search", "prop": "extracts|info", "inprop": "url", "redirects": "1"}
_INTRODUCTIONS = {"exintro": "1", "explaintext": "1", "exlimit": "max"}
_IN_TEXT = {"gsrwhat": "text"}
"""Without it, a wiki with no search extension looks only in titles. With it, such a wiki looks only in the text."""
_FURNITURE = ".reference, .references, .navbox, .mw-editsection, .toc"


class WikipediaSettings(ExpertSettings):
    language: str = Field("en", pattern=r"^[a-z-]{2,12}$")
    url: WebAddress | None = None
    operator: str = Field("", pattern=r"^[ -~]*$")
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    top: int = Field(3, ge=1, le=10)
    timeout: PositiveFloat = 12

    @field_validator("url")
    @classmethod
    def _is_the_api(cls, url: str) -> str:
        if not url.endswith("/api.php"):
            raise ValueError("should end in /api.php: the wiki's page Special:Version shows that address")
        return url


class Wikipedia(OutsideSearch[WikipediaSettings]):
    settings_model = WikipediaSettings
    default_description = "Searches the encyclopedia, for people, places, history and science"
    place = "the wiki"

    def __init__(self, name: str, settings: WikipediaSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self.url = settings.url or f"https://{settings.language}.wikipedia.org/w/api.php"
        self._service = Service("the wiki", settings.timeout)
        # Wikimedia's rules: at most three requests at once, and none until a Retry-After has passed.
        self._slots = asyncio.Semaphore(3)
        self._not_before = 0.0

    async def search(self, query: str) -> Sequence[Passage]:
        pages = await self._find(query, _IN_TEXT)
        # A wiki looks for pages that hold every word, "what" and "is" among them.
        keywords = "" if pages else await asyncio.to_thread(_keywords, query)
        if keywords not in ("", query.lower()):
            pages = await self._find(keywords, _IN_TEXT)
        if keywords and not pages and self.settings.url:
            pages = await self._find(keywords, {})
        found = await asyncio.gather(*(self._passages(page, query, whole=page is pages[0]) for page in pages))
        return [passage for passages in found for passage in passages]

    async def _find(self, words: str, where: dict[str, str]) -> list[dict[str, Any]]:
        search = {"gsrsearch": words[:300], "gsrlimit": self.settings.top}
        reply = await self._get(_SEARCH | _INTRODUCTIONS | where | search)
        # A redirect can lead to a page that is gone, or to a special page.
        pages = [page for page in reply.get("query", {}).get("pages", []) if "pageid" in page]
        return sorted(pages, key=lambda page: page.get("index", 0))

    async def _passages(self, page: Mapping[str, Any], query: str, *, whole: bool) -> list[Passage]:
        """Its introduction. The best page is read whole, as is any on a wiki without the TextExtracts extension."""
        url = page["fullurl"]
        opening = Passage(self.name, url, page["title"], clip(page.get("extract", "").strip(), 2000), url=url)
        if opening.text and not whole:
            return [opening]
        try:
            reply = await self._get({"action": "parse", "prop": "text", "pageid": page["pageid"]})
        except ExpertError:
            if opening.text:
                return [opening]
            raise
        parts = await asyncio.to_thread(_parts, opening, reply.get("parse", {}).get("text", ""), query)
        return [opening, *(each for each in parts if each.text[:60] not in opening.text)] if opening.text else parts

    async def _get(self, parameters: Mapping[str, object]) -> dict[str, Any]:
        own = self.settings
        headers = {"User-Agent": USER_AGENT + (f" ({own.operator})" if own.operator else "")}
        headers |= {name: value.get_secret_value() for name, value in own.headers.items()}
        async with self._slots:
            if (wait := self._not_before - time.monotonic()) > 0:
                raise ExpertError(f"the wiki has asked this bot to wait for another {wait:.0f} s")
            query = {**parameters, "format": "json", "formatversion": "2"}
            response = await self._service.send("GET", self.url, params=query, headers=headers)
            if (after := response.headers.get("Retry-After", "")).isdecimal():
                self._not_before = time.monotonic() + int(after)
        reply = self._service.read_object(response)
        if "error" in reply:  # With HTTP 200.
            raise ExpertError(f"the wiki reported the error {reply['error'].get('code')}")
        return reply

    async def close(self) -> None:
        await self._service.aclose()


def _keywords(question: str) -> str:
    from askdesk.search.words import content_words, language_of, words_of

    return " ".join(content_words(question, language_of(words_of(question))))


def _parts(page: Passage, html: str, query: str) -> list[Passage]:
    from selectolax.lexbor import LexborHTMLParser

    from askdesk.search.reading.markup import html_blocks

    tree = LexborHTMLParser(html)
    for node in reversed(tree.css(_FURNITURE)):
        node.remove()
    return excerpts(page, html_blocks(tree.html or ""), query, 3)
