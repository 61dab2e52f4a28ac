"""The chat page, with the real Web Chat, in Chromium."""

import asyncio

from aiohttp import web
from playwright.async_api import expect

from askdesk.channels.webchat import sessions
from askdesk.state.feedback import Remark
from tests.browser import ChatPage
from tests.channels.webchat.client import HOST_SECRET, vouch
from tests.fakes.model import Say, call
from tests.fakes.server import FakeServer
from tests.office import NOTES

HANDBOOK = '[experts.handbook]\nkind = "documents"\npath = "docs"\nembeddings = "none"\n'
SALES = '[experts.sales]\nkind = "table"\npath = "sales.csv"\n'


async def test_a_question_shows_typing_then_a_streamed_answer_whose_citation_opens_the_document(office, browser):
    (office.folder / "docs").mkdir()
    (office.folder / "docs/leave.md").write_text("# Leave\n\nEveryone gets 27 vacation days a year.")
    await office.open(HANDBOOK)
    begin, go_on = asyncio.Event(), asyncio.Event()
    office.model.will(Say([begin, "You get ", go_on, "27 days [1]."]))
    chat = await browser.chat(office.url)
    await chat.say("How many vacation days do I get?")
    await expect(chat.typing).to_be_visible()
    await expect(chat.place.get_by_text("Sending")).to_have_count(0)  # It is acknowledged before it is answered.
    begin.set()
    await chat.shows("You get")
    go_on.set()
    await chat.shows("You get 27 days")
    await expect(chat.bubbles).to_have_count(3)
    async with chat.page.context.expect_page() as opened:
        await chat.place.locator("a.webchat__link-definitions__list-item-box").click()
    await expect((await opened.value).locator("body")).to_contain_text("Everyone gets 27 vacation days a year.")
    assert not browser.complaints


async def test_answers_keep_their_order_also_after_a_reload_and_new_chat_starts_afresh(office, browser):
    await office.open()
    chat = await browser.chat(office.url)
    for number in ("one", "two"):
        go_on = asyncio.Event()
        office.model.will(Say([f"Answer {number} ", go_on, "ends."]))
        await chat.say(f"Question {number}")
        await expect(chat.bubbles.last).to_have_text(f"Answer {number}")
        go_on.set()
        await chat.shows(f"Answer {number} ends.")
    conversation = ["Hello", "Question one", "Answer one ends.", "Question two", "Answer two ends."]
    await expect(chat.bubbles).to_contain_text(conversation)
    await chat.page.reload()
    await expect(chat.bubbles).to_contain_text(conversation)
    await expect(chat.bubbles).to_have_count(5)
    await chat.button("New chat").click()
    await expect(chat.bubbles).to_have_count(1)
    await office.idle()
    assert not any(each.history for each in await office.conversations())
    assert not browser.complaints


async def test_after_a_reload_in_mid_answer_it_goes_on_in_one_bubble(office, browser):
    await office.open()
    reloaded, go_on = asyncio.Event(), asyncio.Event()
    office.model.will(Say(["One ", reloaded, "two ", 0.2, "three ", go_on, "four."]))
    chat = await browser.chat(office.url)
    await chat.say("Count")
    await chat.shows("One")
    await chat.page.reload()
    await chat.shows("Count")
    reloaded.set()
    await chat.shows("One two three")
    go_on.set()
    await chat.shows("One two three four.")
    await expect(chat.bubbles).to_have_count(3)


async def test_a_suggestion_a_passage_and_a_thumb_work_by_keyboard(office, browser):
    await office.open(model=None)
    chat = await browser.chat(office.url)
    await expect(chat.box).to_be_focused()
    await chat.button("How much leave do I get?").press("Enter")
    await chat.place.locator("button.webchat__link-definitions__list-item-box").press("Enter")
    await expect(chat.place.get_by_role("dialog", name="leave")).to_contain_text("Everyone gets 27 days.")
    await chat.page.keyboard.press("Escape")
    async with chat.page.expect_response("**/activities"):
        await chat.button("Dislike").press("Enter")
    (remark,) = await office.server.records.find(Remark)
    assert (remark.verdict, remark.question) == ("dislike", "How much leave do I get?")
    assert not browser.complaints


async def test_a_table_and_its_chart_fit_a_phone_in_the_dark_with_the_sql_and_the_csv_a_click_away(office, browser):
    (office.folder / "sales.csv").write_text("region,amount\n<img src=x> **North**,1200\nSouth,800\n")
    await office.open(SALES)
    office.model.will(call("sales", sql="SELECT region, amount FROM sales", say="By region:", chart="bar"))
    chat = await browser.chat(office.url, viewport={"width": 360, "height": 740}, color_scheme="dark")
    await chat.say("Chart the sales")
    await expect(chat.place.get_by_role("table")).to_contain_text("<img src=x> **North**1,200")
    await expect(chat.place.get_by_alt_text("A bar chart of amount by region")).to_have_js_property("naturalWidth", 880)
    query = chat.place.get_by_text("SELECT region").last
    await expect(query).to_be_hidden()
    await chat.button("Show SQL").last.click()
    await expect(query).to_be_visible()
    async with chat.page.expect_download() as download:
        await chat.place.locator(".ac-pushButton", has_text="Download CSV").click()
    assert "South,800" in (await (await download.value).path()).read_text(encoding="utf-8-sig")
    size = await chat.page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    assert size == [360, 740]  # The transcript scrolls, and the page does not.
    await expect(chat.box).to_be_in_viewport()
    await expect(chat.place.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    # Web Chat logs a toggle as an unknown action, though it carries it out.
    assert not [each for each in browser.complaints if "Content Security Policy" in each]


async def test_an_attached_file_is_asked_about(office, browser):
    await office.open('[bot]\nembeddings = "none"', model=None)
    chat = await browser.chat(office.url)
    file = {"name": "rota.txt", "mimeType": "text/plain", "buffer": b"The dishwasher is emptied on Fridays."}
    await chat.place.locator("input[type=file]").set_input_files(file)
    await chat.say("When is the dishwasher emptied?")
    await chat.shows("on Fridays")
    assert not browser.complaints


async def test_the_page_recovers_from_an_expired_token_and_a_restart_with_its_history(office, browser, monkeypatch):
    await office.open(model=None)
    chat = await browser.chat(office.url)
    # As after a laptop's sleep: the token that the page holds has expired.
    session = await office.http.post(f"{office.url}/chat/session", json={})
    with monkeypatch.context() as patch:
        patch.setattr(sessions, "TOKEN_SECONDS", -1)
        headers = {"Authorization": f"Bearer {(await session.json())['token']}"}
        expired = await (await office.http.post(f"{office.url}/v3/directline/tokens/refresh", headers=headers)).json()

    async def with_expired_token(route):
        await route.continue_(headers=route.request.headers | {"authorization": f"Bearer {expired['token']}"})

    await chat.page.route("**/activities", with_expired_token, times=1)
    async with chat.page.expect_response("**/chat/session"):
        await chat.say("How much leave?")
    await expect(chat.bubbles).to_have_count(1)
    await expect(chat.box).to_have_value("How much leave?")
    await chat.box.press("Enter")
    await chat.shows("27 days")
    await office.restart()
    await chat.say("And the hotel limit?")
    await chat.shows("180 euros")
    await expect(chat.bubbles).to_have_count(5)


class HostSite(FakeServer):
    def __init__(self, office):
        super().__init__()

        async def page(_):
            tag = f'<script src="{office.url}/embed.js" data-user-token-url="/token"></script>'
            return web.Response(text=f"<!doctype html><h1>Intranet</h1>{tag}", content_type="text/html")

        async def token(_):
            return web.Response(text=vouch())

        self.app.add_routes([web.get("/", page), web.get("/token", token)])


async def test_one_script_tag_embeds_it_in_a_listed_site_that_vouches_for_its_user(office, browser):
    await office.register()
    async with HostSite(office) as listed, HostSite(office) as unlisted:
        origin = f"http://localhost:{listed.port}"
        await office.open(f'{NOTES}[webchat]\norigins = ["{origin}"]\nuser_token_secret = "{HOST_SECRET}"', model=None)
        page = await browser.tab()
        await page.goto(origin)
        await page.get_by_role("button", name="Chat").press("Enter")
        chat = ChatPage(page, page.frame_locator("iframe"))
        await chat.shows("Hello")
        await chat.say("How much leave?")  # Only a member may ask this expert.
        await chat.shows("27 days")
        await chat.box.press("Escape")
        await expect(page.locator("iframe")).to_be_hidden()
        await expect(page.get_by_role("button", name="Chat")).to_be_focused()

        await page.goto(unlisted.url)
        async with page.expect_console_message(lambda line: "frame-ancestors" in line.text):
            await page.get_by_role("button", name="Chat").click()
