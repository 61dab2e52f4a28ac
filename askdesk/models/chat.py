"""One streamed call to any LangChain chat model, which either ends whole or raises `ModelFailure`."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks

from askdesk.errors import ModelFailure
from askdesk.events import since
from askdesk.models.backoff import Backoff
from askdesk.models.failures import Filtered, NotCalled, Outage, Resting, explain
from askdesk.models.meter import Meter
from askdesk.settings import ModelSettings


@dataclass(frozen=True)
class Completion:
    message: AIMessage
    cut: bool
    """It ran into the limit on its length."""
    model: str = ""
    """The name of the one that answered, which may be the fallback."""
    outage: str = ""
    lost_ms: int = 0
    """If the fallback answered after a call to the first model had failed: how it failed, and after how long."""


class ChatModel:
    def __init__(self, model: BaseChatModel, settings: ModelSettings, *, log_detail: bool = False) -> None:
        self.settings = settings
        self.meter = Meter()
        self.fallback: ChatModel | None = None
        self._model = model
        self._log_detail = log_detail
        self._backoff = Backoff()

    async def stream(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]] = (), *, may_call: bool = True
    ) -> AsyncGenerator[str | Completion]:
        """Text as it comes, then the whole."""
        if self.meter.resting:
            raise Resting(self.meter.resting)
        begun, started = False, time.monotonic()
        try:
            async with aclosing(self._attempt(messages, tools, may_call)) as pieces:
                async for piece in pieces:
                    begun = True
                    yield piece
        except Outage as failure:
            if begun or not self.fallback:
                raise
            outage = "" if isinstance(failure, NotCalled) else str(failure)
            lost_ms = since(started)
            plain = [_portable(each) if isinstance(each, AIMessage) else each for each in messages]
            async with aclosing(self.fallback.stream(plain, tools, may_call=may_call)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        piece = replace(piece, message=_portable(piece.message), outage=outage, lost_ms=lost_ms)
                    yield piece

    async def _attempt(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]], may_call: bool
    ) -> AsyncGenerator[str | Completion]:
        self._backoff.check()
        try:
            async with aclosing(self._call(messages, tools, may_call=may_call)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        self._backoff.succeeded()
                        usage = piece.message.usage_metadata
                        self.meter.tokens += usage["input_tokens"] + usage["output_tokens"] if usage else 0
                    yield piece if isinstance(piece, str) else replace(piece, model=self.settings.name)
        except Outage as failure:
            self._backoff.failed(failure)
            raise

    async def _call(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]] = (), *, may_call: bool = True
    ) -> AsyncGenerator[str | Completion]:
        model = self._model.bind_tools(tools, tool_choice=None if may_call else "none") if tools else self._model
        chunks: list[AIMessageChunk] = []
        finish, spoken = None, _PastThinking()
        try:
            async with aclosing(cast(AsyncGenerator[AIMessageChunk], model.astream(messages))) as stream:
                while chunk := await self._next(stream):
                    chunks.append(chunk)
                    finish = chunk.response_metadata.get("normalized_finish_reason") or finish
                    if finish == "content_filter":
                        raise Filtered
                    if text := spoken.feed(chunk.text):
                        yield _encodable(text)
        except ModelFailure:
            raise
        except Exception as error:
            raise explain(error, log_detail=self._log_detail) from error
        if finish == "refusal":
            raise ModelFailure("declined to answer")
        whole = cast(AIMessage, message_chunk_to_message(add_ai_message_chunks(*chunks)))
        for part in ("content", "tool_calls", "invalid_tool_calls"):
            setattr(whole, part, _encodable(getattr(whole, part)))
        yield Completion(whole, cut=finish == "length")

    async def _next(self, stream: AsyncGenerator[AIMessageChunk]) -> AIMessageChunk | None:
        # This also bounds the SDK's retries, which would wait out a Retry-After of two minutes.
        async with asyncio.timeout(self.settings.timeout):
            return await anext(stream, None)


class _PastThinking:
    """Some local models start with their reasoning, between <think> tags."""

    def __init__(self) -> None:
        self._held: str | None = ""

    def feed(self, text: str) -> str:
        if self._held is None:
            return text
        text = self._held = (self._held + text).lstrip()
        if "<think>".startswith(text) or (text.startswith("<think>") and "</think>" not in text):
            return ""
        self._held = None
        return text.partition("</think>")[2] if text.startswith("<think>") else text


def _portable(message: AIMessage) -> AIMessage:
    """Without the reasoning and the ids that only the provider that wrote it would take back."""
    parts = {"tool_calls", "invalid_tool_calls", "usage_metadata"}
    return AIMessage(str(message.text), **{part: getattr(message, part) for part in parts})


def _encodable(value: Any) -> Any:
    """JSON can carry half of a surrogate pair, which then cannot be stored or sent."""
    if isinstance(value, dict):
        return {_encodable(key): _encodable(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_encodable, value))
    return re.sub(r"[\ud800-\udfff]", "\ufffd", value) if isinstance(value, str) else value
