"""The welcome, help and new."""

import pytest

from tests.fakes.teams import buttons
from tests.office import BOT, GROUP, NOTES


async def join(office, *accounts, **fields):
    await office.send(type="conversationUpdate", membersAdded=list(accounts), **fields)
    await office.idle()


async def test_a_chat_is_welcomed_once_with_suggested_questions_also_across_a_restart(office):
    await office.open()
    await join(office, BOT)
    await join(office, {"id": "29:ada"})
    await office.restart()
    await join(office, BOT, {"id": "29:ada"})
    (welcome,) = office.teams.messages
    assert welcome["text"].startswith("Hello, I am Jarvis.") and buttons(welcome) == ["How much leave do I get?"]


async def test_a_group_is_welcomed_when_the_bot_joins_and_not_when_a_person_does(office):
    await office.open(f'[bot]\nwelcome = "Velkommen!"\n{NOTES}')
    await join(office, {"id": "29:ben"}, chat=GROUP)
    assert not office.teams.messages
    await join(office, BOT, chat=GROUP)
    assert office.teams.texts == ["Velkommen!"]


async def test_a_first_question_gets_its_answer_and_no_welcome(office):
    await office.open(model=None)
    await office.ask("How much leave?")
    assert len(office.teams.messages) == 1


@pytest.mark.parametrize("spelling", ["help", "/Help", " HELP! "])
async def test_help_lists_the_experts_that_this_user_may_use_and_what_is_kept(office, spelling):
    await office.open(f'{NOTES}[experts.payroll]\nkind = "notes"\nusers = ["someone"]\nexamples = ["My bonus?"]')
    text = (await office.ask(spelling))["text"]
    assert "The handbook" in text and "How much leave do I get?" in text and "never say who asked" in text
    assert "payroll" not in text and "bonus" not in str(office.teams.messages)


@pytest.mark.parametrize("question", ["help me book a hotel", "new hires: where do they sit?", "stop loss rules?"])
async def test_a_question_that_starts_like_a_command_is_a_question(office, question):
    await office.open()
    office.model.will("Asked.")
    assert (await office.ask(question))["text"] == "Asked."


async def test_new_is_an_answer_when_the_bot_has_just_offered_it_and_with_a_slash_a_command(office):
    await office.open()
    office.model.will("Is the laptop new or used?", "Then ask IT. Shall I look up the new policy?", "New or used?")
    await office.ask("Who pays for my laptop?")
    assert (await office.ask("New"))["text"].startswith("Then ask IT.")
    assert (await office.ask("new"))["text"].startswith("Starting afresh")
    await office.ask("And a phone?")
    assert (await office.ask("/new"))["text"].startswith("Starting afresh")


async def test_history_survives_a_restart_and_new_clears_it(office):
    await office.open()
    office.model.always = "Noted."
    await office.ask("I prefer oolong")
    await office.restart()
    await office.ask("What do I prefer?")
    await office.ask("new")
    await office.ask("And now?")
    assert ["oolong" in each.text for each in office.model.requests] == [True, True, False]
