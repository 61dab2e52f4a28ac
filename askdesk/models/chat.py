"""One streamed call to any LangChain chat model, which either ends whole or raises `ModelFailure`."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, message_chunk_to_message
from langchain_core.messages.ai import add_ai_message_chunks

from askdesk.errors import ModelFailure
from askdesk.models.failures import Filtered, explain
from askdesk.settings import ModelSettings


@dataclass(frozen=True)
class Completion:
    message: AIMessage
    cut: bool
    """It ran into the limit on its length."""


class ChatModel:
    def __init__(self, model: BaseChatModel, settings: ModelSettings, *, log_detail: bool = False) -> None:
        self.settings = settings
        self._model = model
        self._log_detail = log_detail

    async def stream(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]] = (), *, may_call: bool = True
    ) -> AsyncGenerator[str | Completion]:
        """Text as it comes, then the whole."""
        model = self._model.bind_tools(tools, tool_choice=None if may_call else "none") if tools else self._model
        chunks: list[AIMessageChunk] = []
        finish = None
        try:
            async with aclosing(cast(AsyncGenerator[AIMessageChunk], model.astream(messages))) as stream:
                while chunk := await self._next(stream):
                    chunks.append(chunk)
                    finish = chunk.response_metadata.get("normalized_finish_reason") or finish
                    if finish == "content_filter":
                        raise Filtered
                    if text := chunk.text:
                        yield text
        except ModelFailure:
            raise
        except Exception as error:
            raise explain(error, log_detail=self._log_detail) from error
        if finish == "refusal":
            raise ModelFailure("declined to answer")
        whole = cast(AIMessage, message_chunk_to_message(add_ai_message_chunks(*chunks)))
        yield Completion(whole, cut=finish == "length")

    async def _next(self, stream: AsyncGenerator[AIMessageChunk]) -> AIMessageChunk | None:
        # This also bounds the SDK's retries, which would wait out a Retry-After of two minutes.
        async with asyncio.timeout(self.settings.timeout):
            return await anext(stream, None)
