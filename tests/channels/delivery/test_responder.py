"""Whatever Teams refuses, the answer arrives."""

import pytest

from askdesk.channels import line
from tests.fakes.model import call
from tests.fakes.teams import Refusal, buttons, cards, citations
from tests.office import GROUP

SALES = '[experts.sales]\nkind = "table"\npath = "sales.csv"\n'


@pytest.mark.parametrize("status", [412, 429, 500, 502, 503, 504])
async def test_a_passing_failure_is_tried_again_and_the_answer_comes_once(office, status):
    await office.open(model=None)
    office.teams.refuse_first(3, Refusal(status))
    await office.ask("How much leave?")
    assert len(office.teams.messages) == 1 and "27 days" in office.teams.texts[0]


async def test_an_answer_waits_out_a_long_outage(office, monkeypatch):
    monkeypatch.setattr(line, "FIRST_WAIT", 0.0001)
    await office.open(model=None)
    office.teams.refuse_first(40, Refusal(503))
    assert citations(await office.ask("How much leave?"))


async def test_a_blocked_bot_does_not_try_again_and_the_next_turn_works(office, caplog):
    await office.open(model=None)
    office.teams.refuse_first(1, Refusal(403, "ConversationBlockedByUser"))
    await office.send("How much leave?")
    await office.idle()
    assert not office.teams.messages and "403 ConversationBlockedByUser" in caplog.text
    assert "180 euros" in (await office.ask("Hotel?"))["text"]


async def test_when_the_citations_are_refused_the_sources_are_listed_in_the_text(office):
    await office.open()
    office.teams.refuse = lambda activity: citations(activity) and Refusal(400, "BadArgument")
    office.model.will("You get 27 days [1]. <<next: And hotels?>>")
    text = (await office.ask("How much leave?", chat=GROUP))["text"]
    assert text.startswith("You get 27 days [1].") and "leave: “Everyone gets 27 days.”" in text
    assert text.endswith("- And hotels?")


async def test_after_413_it_goes_in_smaller_messages_each_with_its_own_citations(office):
    await office.open()
    paragraphs = [f"Part {number}. {'word ' * 60}end." for number in range(20)]
    paragraphs[-1] += " [1]"
    office.teams.refuse = lambda activity: len(activity.get("text", "")) > 2000 and Refusal(413, "MessageSizeTooBig")
    office.model.will("\n\n".join(paragraphs))
    await office.ask("How much leave?", chat=GROUP)
    assert "\n\n".join(office.teams.texts) == "\n\n".join(paragraphs)
    assert [len(citations(each)) for each in office.teams.messages][-2:] == [0, 1]


async def test_a_long_answer_is_split_at_a_paragraph_and_not_in_its_code(office):
    await office.open()
    code = "```python\n" + "\n\n".join(f"line_{number} = {number}" for number in range(500)) + "\n```"
    whole = "\n\n".join(["Before. " * 2200 + "End.", code, "After. " * 3000 + "End."])
    office.model.will(whole)
    await office.ask("Write a lot", chat=GROUP)
    assert len(office.teams.texts) > 2 and any(code in text for text in office.teams.texts)
    assert " ".join(office.teams.texts).split() == whole.split()


async def test_a_refused_card_comes_as_text(office):
    (office.folder / "sales.csv").write_text("region,amount\nNorth,1200\nSouth,800\n")
    await office.open(SALES)
    office.teams.refuse = lambda activity: cards(activity) and Refusal(400, "BadArgument")
    office.model.will(call("sales", sql="SELECT * FROM sales", say="By region:"))
    await office.ask("Sales?", chat=GROUP)
    assert office.teams.texts[0] == "By region:"
    assert "region: North** · amount: 1,200" in office.teams.texts[1] and not buttons(office.teams.messages[1])
