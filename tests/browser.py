"""The real Web Chat in Chromium, driven as a person would."""

import shutil

import pytest
from playwright.async_api import async_playwright, expect

from askdesk.channels.webchat.page import STATIC
from tests.needs import missing

_NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome", "msedge")
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server"]
_ONLY_HERE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
_PATIENCE = 60_000
expect.set_options(timeout=_PATIENCE)


class ChatPage:
    """`place` is the page, or the frame that the chat is in."""

    def __init__(self, page, place=None):
        self.page, self.place = page, place or page
        self.box = self.place.locator("textarea")
        self.bubbles = self.place.locator(".webchat__bubble__content")
        self.typing = self.place.locator(".webchat__typing-indicator")

    def bubble(self, text):
        return self.bubbles.filter(has_text=text)

    def button(self, name):
        """Web Chat keeps a copy of each for screen readers, which the Tab key does not reach."""
        return self.place.get_by_role("button", name=name).and_(self.place.locator(":not([tabindex='-1'])"))

    async def say(self, text):
        await self.box.fill(text)
        await self.box.press("Enter")

    async def shows(self, text):
        await expect(self.bubble(text)).to_have_count(1)


class Browser:
    def __init__(self, chromium):
        self._chromium = chromium
        self.complaints = []
        """Errors in any page's console, where breaches of the content security policy show too."""

    async def tab(self, **options):
        context = await self._chromium.new_context(**{"locale": "en-US"} | options)
        context.set_default_timeout(_PATIENCE)
        page = await context.new_page()
        page.on("pageerror", lambda error: self.complaints.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.complaints.append(line.text))
        return page

    async def chat(self, url, **options):
        page = await self.tab(**options)
        await page.goto(url)
        chat = ChatPage(page)
        await chat.shows("Hello, I am")
        return chat


@pytest.fixture
async def browser():
    if not (program := next(filter(None, map(shutil.which, _NAMES)), None)):
        missing("Chromium on the path")
    if not (STATIC / "webchat.js").exists():
        missing("the Web Chat bundle, which the install takes from npm")
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=program, args=[*_QUIET, _ONLY_HERE])
        yield Browser(chromium)
        await chromium.close()
