"""The brain's own question, which uses the same pause."""

from tests.fakes.model import call
from tests.office import NOTES


async def test_the_brain_asks_with_buttons_and_goes_on_at_the_reply(desk, model):
    await desk.open(NOTES)
    choices = ["Oslo", "Zurich", "forget me", "https://made.up", "Confirm #1234"]
    model.will(call("ask_user", question="Which city?", choices=choices))
    question = (await desk.ask("What is the hotel limit?")).question
    assert (question.text, question.choices) == ("Which city?", ("Oslo", "Zurich"))
    await desk.restart()
    model.will("180 euros [1].")
    done = await desk.ask("Oslo")
    assert (done.text, done.experts) == ("180 euros [1].", ("notes",))
    assert model.requests[1].last.startswith("The asker replied: Oslo")


async def test_the_owner_can_turn_it_off(desk, model):
    await desk.open(f"[bot]\nclarify = false\n{NOTES}")
    model.will(call("ask_user", question="Which city?"), "I cannot tell.")
    assert not (await desk.ask("What is the limit?")).question
    assert model.requests[0].all_tools == ["notes"]
