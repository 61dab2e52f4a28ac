"""The expert on files that were dropped in a chat."""

import pytest

from askdesk.expert import Turn
from askdesk.search.sentences import tokens_in
from askdesk.settings import Settings
from experts.kinds import create_experts
from tests.experts.documents.desk import MEMBER

MINUTES = "The board met on Monday. It approved the budget."
BOOK = "\n\n".join(f"Paragraph {n} goes on about boxes and shelves at some length." for n in range(5000))


@pytest.fixture
async def expert(desk, provider):
    desk.write({"minutes.txt": MINUTES, "book.txt": f"{BOOK}\n\nThe alarm code is kept by reception."})
    settings = Settings(experts={"files": {"kind": "documents", "path": str(desk.folder), **provider.keys()}})
    [expert] = create_experts(settings.model_copy(update={"data": desk.home / "data"}), attached=True)
    await expert.refresh(lambda *_: None)
    yield expert
    await expert.close()


async def test_long_files_are_not_embedded_while_the_asker_waits(desk, provider, expert):
    assert provider.embedded == []
    (desk.folder / "book.txt").unlink()
    await expert.refresh(lambda *_: None)
    assert provider.embedded == [f"minutes\n{MINUTES}"]


async def test_a_vague_question_gets_short_files_whole_and_the_start_of_long_ones(expert):
    turn = Turn("Sum this up", MEMBER)
    briefing = await expert.brief(turn)
    minutes, book = briefing.passages
    assert minutes.text == MINUTES and book.text.startswith("Paragraph 0 ") and 8000 < tokens_in(book.text) < 12_000
    assert (await expert.quote(turn, briefing)).text == f"> {MINUTES} [1]"


async def test_a_fact_at_the_end_of_a_long_file_comes_first_and_nothing_else_is_guessed(expert):
    assert "reception" in (await expert.brief(Turn("Who keeps the alarm code?", MEMBER))).passages[0].text
    turn = Turn("What is the weather in Dallas?", MEMBER)
    assert await expert.quote(turn, await expert.brief(turn)) is None
