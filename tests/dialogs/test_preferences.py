import pytest

from tests.office import GROUP


async def test_a_preference_reaches_the_model_in_any_private_chat_of_that_user_alone(office):
    await office.open()
    office.model.always = "Noted."
    assert "I work in Oslo" in (await office.ask("Remember that I work in Oslo."))["text"]
    await office.restart()
    await office.ask("new")
    for place in ({}, {"chat": "a:another"}, {"user": "ben"}, {"chat": GROUP}):
        await office.ask("Where is my office?", **place)
    assert ["Oslo" in each.text for each in office.model.requests] == [True, True, False, False]


async def test_they_are_shown_as_text_and_dropped_one_by_one_or_all(office):
    await office.open()
    for preference in ("I work in Oslo", "i work in oslo", "my name is [a](https://example.com)", "I like tea"):
        await office.ask(f"remember that {preference}")
    listed = (await office.ask("What do you remember about me?"))["text"]
    assert "1. i work in oslo\n2. my name is \\[a" in listed
    await office.ask("forget preference 2")
    await office.ask("Forget that I like tea.")
    assert "1. i work in oslo\n\n" in (await office.ask("preferences"))["text"]
    await office.ask("forget my preferences")
    assert "I remember nothing" in (await office.ask("preferences"))["text"]


async def test_a_shared_chat_neither_shows_nor_takes_them(office):
    await office.open()
    await office.ask("remember that I work in Oslo")
    for text in ("preferences", "remember that I like tea"):
        assert (await office.ask(text, chat=GROUP))["text"].startswith("Preferences are private")


@pytest.mark.parametrize(
    "question",
    [
        "Remember that policy on taxis?",
        "remember when it opened",
        "Remember that hotel you mentioned, say more",
        "remember: .",
    ],
)
async def test_a_question_is_not_taken_for_one(office, question):
    await office.open()
    office.model.will("Asked.")
    assert (await office.ask(question))["text"] == "Asked."


async def test_it_may_be_asked_politely_or_come_before_a_question(office):
    await office.open()
    office.model.will("Asked.")
    assert "“I like tea”" in (await office.ask("Can you remember that I like tea?"))["text"]
    assert (await office.ask("remember that I work in St. Gallen. What's the limit?"))["text"] == "Asked."
    assert "“I work in St. Gallen”" in office.teams.texts[-2]
    assert office.model.requests[0].last.endswith("What's the limit?")


async def test_past_the_limits_it_says_so_and_loses_none(office):
    await office.open()
    assert "limit for a preference is 300" in (await office.ask("remember that " + "x" * 301))["text"]
    for number in range(21):
        last = await office.ask(f"remember that I like {number}")
    assert "up to 20 preferences" in last["text"]
    assert "1. I like 0\n" in (await office.ask("preferences"))["text"]
