"""Streaming in Teams, against a connector that enforces sequence, pace, append-only text and sizes."""

import asyncio

import pytest

from tests.fakes.model import Say, call
from tests.fakes.teams import NOT_ALLOWED, TIMED_OUT, Refusal, citations, entity, stream_refusal, stream_type
from tests.fakes.web import FakeSearch
from tests.office import GROUP, NOTES, until

SLOW_TOOL = """
[experts.notes]
kind = "notes"
stuck = true
[limits]
briefing_seconds = {seconds}
"""
ANSWER = "You get 27 days [1], and more from the age of 60."


def paused(office, rest="and more from the age of 60."):
    go_on = asyncio.Event()
    office.model.will(Say(["You get ", "27 days [1], ", go_on, rest]))
    return go_on


async def finish(office, go_on):
    await office.send("How much leave?")
    await until(lambda: any(map(stream_type, office.teams.requests)))
    go_on.set()
    await office.idle()


async def test_first_words_go_out_while_the_model_writes_and_the_end_carries_the_labels(office):
    await office.open()
    await finish(office, paused(office))
    assert office.teams.chunks[0][0] == "streaming" and office.teams.chunks[0][1].startswith("You get")
    (answer,) = office.teams.messages
    assert (stream_type(answer), answer["text"]) == ("final", ANSWER)
    assert entity(answer, "/Message")["additionalType"] == ["AIGeneratedContent"]
    assert answer["channelData"]["feedbackLoop"] == {"type": "default"}
    assert [each["position"] for each in citations(answer)] == [1]


async def test_an_underlined_heading_is_bold_unless_the_stream_has_shown_it(office):
    await office.open()
    go_on = asyncio.Event()
    office.model.will(Say(["Your leave ", go_on, "days\n===\n27.\n\nHotels\n===\n180."]))
    await finish(office, go_on)
    (answer,) = office.teams.messages
    assert (stream_type(answer), answer["text"]) == ("final", "Your leave days\n\n27.\n\n**Hotels**\n\n180.")


async def test_text_that_the_content_filter_then_blocks_is_replaced(office):
    await office.open()
    go_on = asyncio.Event()
    office.model.will(Say(["Something ", "blocked ", go_on], finish="content_filter"))
    await finish(office, go_on)
    (answer,) = office.teams.texts
    assert "Something" not in answer and "content filter" in answer


async def test_a_steady_model_is_streamed_at_the_allowed_pace_and_a_second_answer_follows(office):
    await office.open()
    office.model.will(Say([piece for number in range(25) for piece in (f"word{number} ", 0.1)]), "Second.")
    await office.send("Tell me a story")
    await office.ask("And another")
    assert len(office.teams.chunks) >= 2
    assert office.teams.texts == [" ".join(f"word{number}" for number in range(25)), "Second."]


async def test_an_answer_that_is_whole_at_once_is_one_plain_message(office):
    await office.open(model=None)
    answer = await office.ask("How much leave?")
    assert "27 days" in answer["text"] and not any(map(stream_type, office.teams.requests))


async def test_a_long_wait_gets_a_status_and_the_text_waits_for_its_slot(office):
    await office.open(SLOW_TOOL.format(seconds=2.6))
    office.model.will("The handbook did not answer.")
    answer = await office.ask("How much leave?")
    assert office.teams.chunks == [("informative", "Searching notes…")]
    assert (stream_type(answer), answer["text"]) == ("final", "The handbook did not answer.")


async def test_a_short_wait_gets_no_status(office):
    await office.open(SLOW_TOOL.format(seconds=0.3))
    go_on = asyncio.Event()
    office.model.will(Say(["The handbook ", go_on, "did not answer."]))
    await finish(office, go_on)
    assert [kind for kind, _ in office.teams.chunks] == ["streaming"]


async def test_the_notice_of_a_web_search_goes_with_the_first_words_or_after_a_long_wait(office):
    async with FakeSearch() as search:
        await office.open(f'[experts.web]\nkind = "web"\nprovider = "searxng"\nbase_url = "{search.url}"')
        for before, first_chunk_ends in [(0.2, "Try"), (2.6, "`pizza`")]:
            office.teams.chunks.clear()
            go_on = asyncio.Event()
            office.model.will(call("web", query="pizza"), Say([before, "Try ", go_on, "these."]))
            await office.send("Where can I eat?")
            await until(lambda: office.teams.chunks)
            go_on.set()
            await office.idle()
            first = office.teams.chunks[0][1]
            assert first.startswith("Searching the web") and first.endswith(first_chunk_ends)


async def test_a_tool_that_outlasts_the_stream_still_gets_its_answer(office):
    await office.open(SLOW_TOOL.format(seconds=0.01) + "tool_seconds = 4\n[teams]\nstream_seconds = 0.5\n")
    office.model.will(call("notes", query="leave"), "It took a while.")
    await office.ask("How much leave?")
    assert "Still working…" in [each.get("text") for each in office.teams.requests]
    assert office.teams.texts == ["It took a while."]


async def test_the_stop_button_cancels_the_model_and_nothing_more_is_sent(office):
    await office.open()
    office.model.will(Say([piece for number in range(900) for piece in (f"word{number} ", 0.1)]))
    await office.send("Tell me a story")
    await until(lambda: office.teams.chunks)
    office.teams.press_stop()
    await office.idle()
    await until(office.model.hung_up.is_set)
    assert office.teams.messages == []
    assert [each.inbox + each.history for each in await office.conversations()] == [[]]


async def test_an_answer_that_is_stopped_is_audited_too(office, caplog):
    caplog.set_level("INFO", "askdesk.audit")
    await office.open()
    paused(office)
    await office.send("How much leave?")
    await until(lambda: office.teams.chunks)
    await office.ask("stop")
    (line,) = [each for each in caplog.records if each.name == "askdesk.audit"]
    assert line.message.startswith("Began to answer") and line.experts == ("notes",)


async def test_the_audit_names_an_expert_that_failed_and_one_that_briefed_but_was_not_cited(office, caplog):
    caplog.set_level("INFO", "askdesk.audit")
    await office.open(f'{NOTES}\n[experts.clerk]\nkind = "clerk"')
    office.model.will(call("clerk", do="break"), "It is 27 days.")
    await office.ask("How much leave?")
    (line,) = [each for each in caplog.records if each.name == "askdesk.audit"]
    assert (line.experts, line.briefed) == (("clerk",), ["notes"])


async def test_saying_stop_closes_the_stream_and_drops_what_waits(office):
    await office.open()
    paused(office)
    await office.send("How much leave?")
    await until(lambda: office.teams.chunks)
    await office.send("And the hotel limit?")
    await office.ask("Stop!")
    assert office.teams.texts[0].startswith("You get") and office.teams.texts[1:] == ["Stopped."]
    assert len(office.model.requests) == 1
    await until(office.model.hung_up.is_set)


@pytest.mark.parametrize("ours", [True, False], ids=["closed by us", "timed out by Teams"])
async def test_past_the_time_limit_the_answer_replaces_the_stream(office, ours):
    await office.open(NOTES + ("[teams]\nstream_seconds = 0.1" if ours else ""))
    office.teams.stream_seconds = 120 if ours else 0.1
    go_on = paused(office)
    await office.send("How much leave?")
    await until(lambda: office.teams.messages if ours else office.teams.chunks)
    go_on.set()
    await office.idle()
    (answer,) = office.teams.messages
    assert (answer["text"], answer["id"], len(citations(answer))) == (ANSWER, *office.teams.streams, 1)


@pytest.mark.parametrize(
    "refusal", [stream_refusal(NOT_ALLOWED), Refusal(405), Refusal(400), Refusal(502)], ids=lambda it: str(it.status)
)
async def test_where_streaming_is_refused_the_answer_is_a_plain_message(office, refusal):
    await office.open()
    office.teams.refuse = lambda activity: stream_type(activity) and refusal
    await finish(office, paused(office))
    assert office.teams.texts == [ANSWER]


async def test_if_a_stream_times_out_and_cannot_be_edited_the_answer_is_sent_anew(office):
    await office.open()
    office.teams.refuse = lambda activity: (
        stream_refusal(TIMED_OUT) if stream_type(activity) == "final" else "id" in activity and Refusal(404)
    )
    await finish(office, paused(office))
    assert office.teams.texts == [ANSWER]


@pytest.mark.parametrize("status", [429, 503])
async def test_after_a_refused_chunk_the_newest_text_is_sent(office, status):
    await office.open()
    office.teams.refuse_first(1, Refusal(status), lambda it: entity(it, "streaminfo").get("streamSequence") == 2)
    more, end = asyncio.Event(), asyncio.Event()
    office.model.will(Say(["One ", more, "two ", "three ", end, "four."]))
    await office.send("Count")
    await until(lambda: office.teams.chunks)
    more.set()
    await until(lambda: len(office.teams.chunks) == 2)
    end.set()
    await office.idle()
    assert [text for _, text in office.teams.chunks] == ["One", "One two three"]
    assert office.teams.texts == ["One two three four."]


@pytest.mark.parametrize("status", [429, 500, 502])
async def test_the_end_of_a_stream_is_tried_again(office, status):
    await office.open()
    office.teams.refuse_first(1, Refusal(status, headers={"Retry-After": "1"}))
    await finish(office, paused(office))
    assert [(stream_type(each), each["text"]) for each in office.teams.messages] == [("final", ANSWER)]


async def test_a_long_streamed_answer_goes_on_in_more_messages(office):
    await office.open()
    paragraphs = [f"Paragraph {number}. " + "word " * 150 + "end." for number in range(80)]
    await finish(office, paused(office, "so:\n\n" + "\n\n".join(paragraphs)))
    assert [stream_type(each) for each in office.teams.messages] == ["final", None, None, None]
    assert "\n\n".join(office.teams.texts).split("\n\n")[1:] == paragraphs
    assert [len(citations(each)) for each in office.teams.messages] == [1, 0, 0, 0]


async def test_a_streamed_answer_whose_citations_are_refused_still_ends_its_stream(office):
    await office.open()
    office.teams.refuse = lambda activity: citations(activity) and Refusal(400)
    await finish(office, paused(office))
    (answer,) = office.teams.messages
    assert stream_type(answer) == "final" and answer["text"].startswith(f"{ANSWER}\n\n**Sources**")


async def test_a_group_gets_typing_and_then_one_message(office):
    await office.open()
    go_on = paused(office)
    await office.send("How much leave?", chat=GROUP)
    await until(lambda: office.teams.typing and office.model.requests)
    await asyncio.sleep(0.2)
    go_on.set()
    await office.idle()
    assert office.teams.texts == [ANSWER] and not office.teams.streams


async def test_the_owner_can_turn_streaming_on_in_groups(office):
    await office.open(NOTES + '[teams]\nstreaming = "everywhere"')
    office.teams.streams_in_groups = True
    go_on = paused(office)
    await office.send("How much leave?", chat=GROUP)
    await until(lambda: office.teams.chunks)
    go_on.set()
    await office.idle()
    assert office.teams.texts == [ANSWER]


async def test_a_turn_past_its_time_limit_ends_its_stream_and_says_so(office):
    await office.open(NOTES + "[limits]\nturn_seconds = 3")
    paused(office)
    assert "limit of 3 seconds" in (await office.ask("How much leave?"))["text"]
    assert all(stream.ended for stream in office.teams.streams.values())
