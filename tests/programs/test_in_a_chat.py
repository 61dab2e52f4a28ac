import asyncio
import sys

from playwright.async_api import expect

from askdesk.settings import load_settings
from askdesk.state.conversation import Conversation
from askdesk.state.opening import open_records
from tests.fakes.model import Say
from tests.office import GROUP, until
from tests.process import address, serving
from tests.programs.writing import CLARIFYING, FLOW, fixed, write_line

ASKING = [
    fixed("AskUser", "Tea?", choices=["Green", "Black"], var_out="tea"),
    fixed("Speak", "{{ tea }} it is.", "tea"),
]


async def test_the_clarifying_program_pauses_in_web_chat_survives_a_kill_and_finishes(desk, model, browser):
    desk.write(f'[bot]\nprogram = "guide"\n{CLARIFYING}')
    command = (sys.executable, "-m", "cli", "serve")
    model.will("CLARIFY", "Where are you going?", "What to pack for Svalbard", "Take a down jacket.")
    async with serving(*command, folder=desk.folder) as (process, line):
        chat = await browser.chat(address(line))
        await chat.say("What should I pack?")
        await chat.shows("Where are you going?")
        await until_saved(desk)
        process.kill()
    async with serving(*command, folder=desk.folder, PORT=address(line).rpartition(":")[2]):
        await chat.say("Svalbard")
        await chat.shows("Take a down jacket.")
        await expect(chat.bubble("Where are you going?")).to_have_count(1)
    assert len(model.requests) == 4 and '"answer": "Svalbard"' in model.requests[2].last


async def until_saved(desk):
    """The question is on the screen as it streams, a moment before its turn has ended."""
    async with open_records(load_settings(desk.folder / "askdesk.toml")) as records, asyncio.timeout(60):
        while not any(each.waiting and not each.inbox for each in await records.find(Conversation)):
            await asyncio.sleep(0.05)


async def test_choices_are_buttons_and_each_member_of_a_group_has_their_own_run(office):
    write_line(office.folder, *ASKING)
    await office.open(FLOW, None)
    asked = await office.ask("flow")
    assert [each["title"] for each in asked["suggestedActions"]["actions"]] == ["Green", "Black"]
    assert (await office.ask("cancel"))["text"] == "Stopped."
    assert "it is" not in (await office.ask("Green"))["text"]
    for user in ("ada", "ben"):
        await office.ask("flow", user=user, chat=GROUP)
    await office.restart()
    assert "Black it is." in (await office.ask("black", user="ben", chat=GROUP))["text"]
    assert "Green it is." in (await office.ask("Green", user="ada", chat=GROUP))["text"]


async def test_a_run_goes_on_though_the_bot_goes_down_while_it_works_on_the_reply(office):
    await office.open(f'{CLARIFYING}[teams]\nstreaming = "off"')
    office.model.will("CLARIFY", "Where to?", Say([asyncio.Event()]), "What to pack for Svalbard", "A down jacket.")
    await office.ask("guide, what should I pack?")
    await office.send("Svalbard")
    await until(lambda: len(office.model.requests) == 3)
    await office.restart()
    await office.idle()
    assert office.teams.texts[-1] == "A down jacket."
