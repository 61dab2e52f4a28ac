"""A confirmed action runs once, whatever befalls the turn that carries it out."""

import asyncio

import pytest

from askdesk.state.store import Unavailable
from tests.fakes.model import Say, call
from tests.fakes.teams import buttons
from tests.office import CLERK, object_id, until

CONFIG = f'{CLERK}[bot]\nembeddings = "none"\n[teams]\nstreaming = "off"\n'


async def propose(office):
    await office.open(CONFIG)
    office.model.will(call("clerk", do="send", what="flowers"))
    return buttons(await office.ask("Send flowers"))[0]


def sent(office):
    path = office.folder / "sent.txt"
    return path.read_text().split() if path.exists() else []


@pytest.mark.parametrize("typed", ["", "yes"])
async def test_a_turn_that_is_taken_again_after_the_action_does_not_repeat_it(office, typed):
    button = await propose(office)
    office.model.will(Say([asyncio.Event()]))
    await office.send(typed or button)
    await until(lambda: len(office.model.requests) == 2)
    await office.restart()
    await office.idle()
    assert sent(office) == ["flowers"] and office.teams.texts[-1].startswith("You had confirmed this")


async def test_it_runs_though_the_store_lost_its_reply_to_the_write_that_struck_the_confirmation(office, monkeypatch):
    button, store, lost = await propose(office), office.server.records.store, []
    put = store.put

    async def forgetful(record):
        etag = await put(record)
        if "You had confirmed" in record.body and not lost:
            lost.append(record)
            raise Unavailable("no reply")
        return etag

    monkeypatch.setattr(store, "put", forgetful)
    office.model.always = "Sent."
    assert (await office.ask(button))["text"] == "Sent."
    assert lost and sent(office) == ["flowers"]


async def test_a_second_yes_does_not_confirm_what_is_asked_only_afterwards(office):
    await propose(office)
    go_on = asyncio.Event()
    office.model.will(Say([go_on], calls=[("clerk", {"do": "send", "what": "roses"})]))
    office.model.always = "Sent."
    await office.send("yes")
    await office.send("yes")
    go_on.set()
    await office.idle()
    assert sent(office) == ["flowers"] and "confirms nothing" in office.teams.texts[-1]
    await office.ask("yes")
    assert sent(office) == ["flowers", "roses"]


async def test_the_audit_log_names_who_confirmed_what(office, caplog):
    caplog.set_level("INFO", "askdesk.audit")
    await office.register()
    button = await propose(office)
    office.model.will("Sent.")
    await office.ask(button)
    (line,) = [each for each in caplog.records if hasattr(each, "confirmed")]
    assert (line.name, line.user, line.confirmed) == ("askdesk.audit", object_id("ada"), "clerk")
    assert line.message == "'ada-object-id' confirmed clerk: 'send an order'"
