from askdesk.brain import budget
from askdesk.channels.queue import watch
from tests.office import NOTES, until


async def test_once_the_days_tokens_are_spent_every_instance_quotes_and_says_why(office, monkeypatch):
    monkeypatch.setattr(budget, "SETTLE_SECONDS", 0.05)
    monkeypatch.setattr(watch, "BEAT_SECONDS", 0.3)
    await office.open(NOTES + "[limits]\ndaily_tokens = 1")
    other = await office.another_instance()
    office.model.will("You get 27 days [1].")
    await office.ask("How much leave?")
    await until(lambda: other.server.brain.resting)
    await office.restart()
    for instance in (office, other):
        text = (await instance.ask("And the hotel?"))["text"]
        assert "budget" in text and "180 euros" in text

    await office.server.records.delete(*await office.server.records.find(budget.Spending))  # As at midnight.
    await until(lambda: not other.server.brain.resting)
