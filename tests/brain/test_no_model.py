import pytest

CONFIG = """
[limits]
briefing_seconds = 0.2

[experts.docs]
kind = "notes"
description = "Travel rules"
examples = ["What may a hotel cost?"]
pages = { hotel = "Hotels cost at most 180 euros." }

[experts.books]
kind = "notes"
pages = { hotel = "A hotel has beds." }
"""


async def test_the_best_passage_is_quoted_and_it_says_so(desk):
    await desk.open(CONFIG, None)
    done = await desk.ask("What may a hotel cost?")
    assert done.text == "I am quoting the best match:\n\nHotels cost at most 180 euros. [1]"
    assert (done.model_calls, done.citations[0].passage.source) == (0, "hotel.md")


async def test_each_expert_that_is_named_answers_under_its_name(desk):
    await desk.open(CONFIG, None)
    done = await desk.ask("docs,books, hotel?")
    assert "**docs**\n\nHotels cost at most 180 euros. [1]\n\n**books**\n\nA hotel has beds. [2]" in done.text


async def test_it_never_guesses_and_offers_what_it_can_answer(desk):
    await desk.open(CONFIG, None)
    done = await desk.ask("What is the weather in Dallas?")
    assert done.text.startswith("Not found")
    assert "Travel rules" in done.text
    assert (done.citations, done.unanswered, done.suggestions) == ((), True, ("What may a hotel cost?",))


@pytest.mark.parametrize(("said", "answer"), [("Hi Jarvis!", "Hello, I am Jarvis."), ("thanks", "You are welcome.")])
async def test_small_talk_is_not_a_failed_search(desk, said, answer):
    await desk.open(CONFIG, None)
    done = await desk.ask(said)
    assert done.text.startswith(answer)
    assert not done.unanswered


@pytest.mark.parametrize(("fault", "why"), [("broken", "the shelf fell down"), ("stuck", "did not answer in time")])
async def test_an_expert_that_fails_is_named_and_the_others_still_answer(desk, fault, why):
    await desk.open(f"{CONFIG}{fault} = true", None)
    assert "180 euros" in (await desk.ask("hotel?")).text
    done = await desk.ask("tent?")
    assert why in done.text
    assert not done.unanswered


@pytest.mark.parametrize(
    ("said", "answer"),
    [("Hi Jarvis, what is 10% of 400?", "40"), ("What can you do?", "I can help"), ("Thanks, that helps", "welcome")],
)
async def test_everyday_wordings_are_understood(desk, said, answer):
    await desk.open('[experts.calculator]\nkind = "calculator"', None)
    done = await desk.ask(said)
    assert answer in done.text and not done.unanswered
