import asyncio
import json
from itertools import pairwise

import httpx2
from hypothesis import given
from hypothesis import strategies as st

from askdesk.models import merging


def chat(delta, finish=None):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def arguments(index, text, **more):
    return chat({"tool_calls": [{"index": index, "function": {"arguments": text}, **more}]})


TEXTS = st.sampled_from(["a", " é", "🙂", "\n\n", '"', "data: "])
EVENTS = st.one_of(
    TEXTS.map(lambda text: chat({"content": text})),
    st.builds(arguments, st.integers(0, 1), TEXTS),
    st.builds(lambda item, text: {"type": "response.output_text.delta", "item_id": item, "delta": text}, TEXTS, TEXTS),
    st.sampled_from(
        [chat({"content": "end"}, "stop"), chat({"content": "x", "refusal": "no"}), arguments(0, "{", id="1")]
    ),
    st.sampled_from(
        [{"choices": []}, {"choices": [{"finish_reason": "content_filter"}]}, {"error": {}}, {"choices": 1}]
    ),
)


class Arriving(httpx2.AsyncByteStream):
    def __init__(self, pieces):
        self.pieces = pieces

    async def __aiter__(self):
        for piece in self.pieces:
            yield piece


class Unpaused(merging.Merger):
    pause = 0


def streamed(pieces):
    return httpx2.Response(200, headers={"Content-Type": "text/event-stream"}, stream=Arriving(pieces))


async def passed_on(pieces):
    response = streamed(pieces)
    await Unpaused().hook(response)
    return [json.loads(line[5:]) for line in (await response.aread()).splitlines() if line.startswith(b"data:")]


def by_character(events):
    """What the events say, however their text is cut."""
    for event in events:
        match event:
            case {"item_id": item, "delta": text} | {
                "choices": [{"delta": {"tool_calls": [{"index": item, "function": {"arguments": text}}]}}]
            }:
                yield from ((item, character) for character in text)
                yield from ["an id"] * ('"id"' in json.dumps(event))
            case {"choices": [{"delta": {"content": text, **others}, "finish_reason": None}]} if not others:
                yield from text
            case _:
                yield event


@given(st.lists(EVENTS, max_size=12), st.sampled_from(["\n", "\r\n"]), st.sets(st.integers(0, 1200), max_size=5))
def test_the_stream_says_the_same_wherever_the_network_cuts_it(events, newline, cuts):
    wire = "".join(f"event: e{newline}data: {json.dumps(each, ensure_ascii=False)}{newline * 2}" for each in events)
    pieces = [wire.encode()[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert list(by_character(asyncio.run(passed_on(pieces)))) == list(by_character(events))


async def test_deltas_that_arrive_together_become_one():
    wire = "".join(f"data: {json.dumps(chat({'content': text}))}\n\n" for text in "abc")
    assert await passed_on([wire.encode()]) == [chat({"content": "abc"})]


async def test_the_opening_event_with_no_text_joins_the_first_words():
    events = [chat({"role": "assistant", "content": ""}), chat({"content": "Hi"})]
    wire = "".join(f"data: {json.dumps(each)}\n\n" for each in events)
    assert await passed_on([wire.encode()]) == [chat({"role": "assistant", "content": "Hi"})]


async def test_tokens_gather_for_longer_only_while_many_answers_are_streaming():
    merger, responses = merging.Merger(), [streamed([]) for _ in range(1000)]
    alone = merger.pause
    for response in responses:
        await merger.hook(response)
    assert alone < merger.pause <= 0.5
    for response in responses:
        await response.aread()
    assert merger.pause == alone
