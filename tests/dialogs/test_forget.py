from dataclasses import replace

from dialogs import forget
from tests.channels.webchat.client import Client
from tests.fakes.teams import buttons
from tests.office import GROUP


async def test_once_confirmed_nothing_of_theirs_is_left_on_disk_and_others_keep_theirs(office):
    await office.open()
    office.model.always = "Noted."
    await office.ask("remember that I keep axolotls")
    await office.ask("My marmot is ill")
    await office.ask("My wombat is ill", chat=GROUP)
    await office.ask("My okapi is ill", chat=GROUP, user="ben")
    yes, _ = buttons(await office.ask("forget me"))
    await office.restart()
    assert b"marmot" in office.stored()
    assert (await office.ask(yes))["text"].startswith("Done.")
    left = office.stored()
    assert [word for word in (b"axolotl", b"marmot", b"wombat", b"okapi") if word in left] == [b"okapi"]
    await office.server.records.store.sweep()  # The confirming message itself goes with the next sweep.
    assert b"Ada Lind" not in office.stored()


async def test_after_a_rollback_all_goes_but_a_newer_record_that_others_are_in_and_the_asker_is_told(office):
    await office.open()
    office.model.always = "Noted."
    await office.ask("My marmot is ill", chat="a:another")
    await office.ask("My wombat is ill", chat=GROUP)
    await office.ask("My okapi is ill", chat=GROUP, user="ben")
    store = office.server.records.store
    for record in await store.find("conversation"):
        await store.put(replace(record, version=2))
    await office.ask("remember that I keep axolotls")
    await office.ask("My quokka is ill")
    await office.ask("forget me")
    assert "except in a shared chat" in (await office.ask("yes"))["text"]
    words, left = (b"axolotl", b"marmot", b"quokka", b"wombat", b"okapi"), office.stored()
    assert [word for word in words if word in left] == [b"wombat", b"okapi"]


async def test_on_the_page_the_transcript_and_the_files_go_too(office):
    await office.open('[bot]\nembeddings = "none"', model=None)
    client = await Client(office).start()
    await client.upload("pets.txt", b"The marmot is fed on Fridays.", "When is the marmot fed?")
    await client.ask("Please forget me.")
    await client.ask("Yes please")
    assert len(await client.texts()) == 1 and b"marmot" not in office.stored()


async def test_no_another_question_or_someone_elses_yes_deletes_nothing(office):
    await office.open()
    office.model.always = "Asked."
    await office.ask("remember that I work in Oslo")
    await office.ask("forget me")
    assert (await office.ask("no"))["text"] == "Nothing was deleted."
    await office.ask("forget me")
    assert (await office.ask("Is it ok to expense a taxi?"))["text"] == "Asked."
    assert office.teams.texts[-2] == "Nothing was deleted."
    assert (await office.ask("yes"))["text"] == "Asked."
    await office.ask("forget me", chat=GROUP)
    assert (await office.ask("yes", chat=GROUP, user="ben"))["text"] == "Asked."
    assert "Oslo" in (await office.ask("preferences"))["text"]


async def test_a_yes_long_afterwards_deletes_nothing(office, monkeypatch):
    monkeypatch.setattr(forget, "_PATIENCE", -1)
    await office.open()
    await office.ask("remember that I work in Oslo")
    await office.ask("forget me")
    assert "nothing was deleted" in (await office.ask("yes"))["text"]
    assert "Oslo" in (await office.ask("preferences"))["text"]
