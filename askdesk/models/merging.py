"""Joining the deltas of a model's stream before the SDK reads them.

The SDK and LangChain spend a fifth of a millisecond on each event, whatever its length, and a provider sends one a
token. Without this, that is most of a turn's CPU.
"""

import asyncio
import re
from collections.abc import AsyncIterator
from typing import Any
from weakref import WeakSet

import httpx2
from pydantic_core import from_json, to_json

PAUSE_SECONDS = 0.06
"""No channel shows tokens more often."""
_LONGEST_PAUSE = 0.5
_EVENTS_A_SECOND = 200
"""Of all streams together. It leaves a busy bot the time to begin new answers promptly."""
_UNPAUSED = 5
"""The first words are what the asker waits for, and a word is shown only once the next has begun."""
_EVENT = re.compile(rb"(?:event:[^\r\n]*\r?\n)?data: ?(\{[^\r\n]*)\r?\n\r?\n")
_END_OF_EVENT = re.compile(rb"(\n\r?\n)")
_RESPONSES_DELTAS = ("response.output_text.delta", "response.function_call_arguments.delta")

Delta = tuple[object, dict[str, Any], str]
"""What it continues, and the object and the key that hold its text."""


class Merger:
    def __init__(self) -> None:
        self.streams: WeakSet[_Merged] = WeakSet()

    @property
    def pause(self) -> float:
        """After text has been passed on, tokens gather for this long. The more streams, the longer."""
        return min(max(PAUSE_SECONDS, len(self.streams) / _EVENTS_A_SECOND), _LONGEST_PAUSE)

    async def hook(self, response: httpx2.Response) -> None:
        headers = response.headers
        if headers.get("content-type", "").startswith("text/event-stream") and "content-encoding" not in headers:
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _Merged(response.stream, self)


class _Merged(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, merger: Merger) -> None:
        self._stream, self._merger = stream, merger
        merger.streams.add(self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        rest, texts = b"", 0
        async for received in self._stream:
            *parts, rest = _END_OF_EVENT.split(rest + received)
            merged, ends_in_text = merge([event + end for event, end in zip(parts[::2], parts[1::2], strict=True)])
            yield merged
            texts += ends_in_text
            if ends_in_text and texts > _UNPAUSED and not rest:  # With a rest, more is there already.
                await asyncio.sleep(self._merger.pause)
        yield rest

    async def aclose(self) -> None:
        self._merger.streams.discard(self)
        await self._stream.aclose()


def merge(events: list[bytes]) -> tuple[bytes, bool]:
    """Each run of deltas as one event, and all else as it came. Also, whether the last was text for the asker."""
    out: list[bytes | tuple[bytes, Any]] = []
    last: Delta | None = None
    for event in events:
        found = _EVENT.fullmatch(event)
        try:
            delta = _delta(data := from_json(found[1])) if found else None
        except (ValueError, LookupError, TypeError, AttributeError):  # It is the SDK's to judge.
            delta = None
        if delta and last and delta[0] == last[0]:
            last[1][last[2]] += delta[1][delta[2]]
        else:
            out.append((event[: found.start(1)], data) if found and delta else event)
            last = delta
    written = (each if isinstance(each, bytes) else each[0] + to_json(each[1]) + b"\n\n" for each in out)
    return b"".join(written), bool(last and "arguments" not in str(last[0]))


def _delta(data: Any) -> Delta | None:
    """Only for an event that says nothing but a piece of text, or of one call's arguments."""
    if data.get("type") in _RESPONSES_DELTAS:
        return _text((data["type"], data.get("item_id"), data.get("content_index")), data, "delta")
    (choice,) = data["choices"]
    said = [key for key, value in choice["delta"].items() if value and key != "role"]
    if choice.get("finish_reason") or data.get("usage") or data.get("error"):
        return None
    if said == ["content"] or (not said and "content" in choice["delta"]):
        return _text("content", choice["delta"], "content")
    (call,) = choice["delta"]["tool_calls"]
    if said == ["tool_calls"] and not call.get("id") and not call["function"].get("name"):
        return _text(("arguments", call["index"]), call["function"], "arguments")
    return None


def _text(what: object, holder: dict[str, Any], key: str) -> Delta | None:
    return (what, holder, key) if isinstance(holder[key], str) else None
