"""Building the chat model that the settings name."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

import openai
from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGenerationChunk
from langchain_openai import ChatOpenAI

from askdesk.errors import ConfigError
from askdesk.models.chat import ChatModel
from askdesk.models.endpoints import PROVIDERS, Endpoint, open_endpoint
from askdesk.models.merging import Merger
from askdesk.models.meter import Meter
from askdesk.models.text_tools import TextToolsModel
from askdesk.settings import ModelSettings, Settings, did_you_mean

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

_LONGEST_RETRY_WAIT = 10
"""Seconds. Past it, a quoted answer now serves the asker better than the model's later."""


class _OpenAIChat(ChatOpenAI):
    def _get_request_payload(self, *args: Any, **options: Any) -> dict[str, Any]:
        # The SDK would walk through every message and schema beside its types, to change nothing in plain JSON.
        payload = super()._get_request_payload(*args, **options)
        bulk = {key: payload[key] for key in ("messages", "input", "tools") if key in payload}
        return payload | {key: [] for key in bulk} | {"extra_body": payload.get("extra_body", {}) | bulk}

    def _convert_chunk_to_generation_chunk(
        self, chunk: dict[str, Any], default_chunk_class: type, base_generation_info: dict[str, Any] | None
    ) -> ChatGenerationChunk | None:
        # Azure's asynchronous filter blocks an answer with a chunk that has no delta, and LangChain drops those.
        for choice in chunk.get("choices") or ():
            if choice.get("delta") is None and choice.get("finish_reason"):
                choice["delta"] = {}
        return super()._convert_chunk_to_generation_chunk(chunk, default_chunk_class, base_generation_info)


async def _give_up_on_a_long_wait(response: Any) -> None:
    """The SDK would wait up to two minutes for a retry. It obeys this header, which servers use to forbid one."""
    milliseconds, seconds = response.headers.get("retry-after-ms", ""), response.headers.get("retry-after", "")
    with suppress(ValueError):
        if (float(milliseconds) / 1000 if milliseconds else float(seconds)) > _LONGEST_RETRY_WAIT:
            response.headers["x-should-retry"] = "false"


@asynccontextmanager
async def open_chat_model(
    model: ModelSettings,
    settings: Settings,
    *,
    table: str = "model",
    credential: "AsyncTokenCredential | None" = None,
    meter: Meter | None = None,
) -> AsyncIterator[ChatModel]:
    async with AsyncExitStack() as stack:
        chat = await stack.enter_async_context(_open(model, settings, table, credential))
        chat.meter = meter or chat.meter
        if model.fallback:
            chat.fallback = await stack.enter_async_context(
                open_chat_model(model.fallback, settings, table=f"{table}.fallback", credential=credential, meter=meter)
            )
        yield chat


@asynccontextmanager
async def _open(
    model: ModelSettings, settings: Settings, table: str, credential: "AsyncTokenCredential | None"
) -> AsyncIterator[ChatModel]:
    provider, _, name = model.name.partition(":")
    where = f"{settings.origin}: {table}.name"
    key = model.api_key.get_secret_value() if model.api_key else None
    log_detail = settings.server.log_messages
    kind = TextToolsModel if model.tools == "text" else ChatModel
    if provider not in PROVIDERS:
        key = key or settings.environment.get(f"{provider.upper()}_API_KEY")  # LangChain does not read .env.
        yield kind(await asyncio.to_thread(_other_provider, model, key, where), model, log_detail=log_detail)
        return
    async with (
        open_endpoint(
            provider, settings.environment, where=where, base_url=model.base_url, api_key=key, credential=credential
        ) as endpoint,
        openai.DefaultAioHttpClient(event_hooks={"response": [_give_up_on_a_long_wait, Merger().hook]}) as http,
    ):
        yield kind(await asyncio.to_thread(_openai, name, model, endpoint, http), model, log_detail=log_detail)


def _options(model: ModelSettings) -> dict[str, Any]:
    """Only what the owner set: reasoning models refuse a request that has a temperature at all."""
    return model.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)


def _openai(name: str, model: ModelSettings, endpoint: Endpoint, http: Any) -> BaseChatModel:
    # LangChain would choose by the model's name, which a deployment's name hides.
    responses = (model.api or ("responses" if endpoint.official else "chat")) == "responses"
    options = _options(model)
    if responses and endpoint.official:
        options["include"] = ["reasoning.encrypted_content"]  # With store off, reasoning can only come back this way.
    if not responses and not endpoint.official and "max_tokens" in options:
        # LangChain renames it to max_completion_tokens, which Ollama ignores.
        options["extra_body"] = {"max_tokens": options.pop("max_tokens")}
    chat = _OpenAIChat(
        model=name,
        base_url=endpoint.base_url,
        api_key=endpoint.api_key,
        http_async_client=http,
        use_responses_api=responses,
        store=False,
        stream_usage=True,
        require_finish_signal=True,  # Or a stream that is cut short passes for a whole answer.
        # ChatModel limits the wait for each piece. Either of these would set a timer for each token as well.
        stream_chunk_timeout=None,
        timeout=None,
        **options,
    )
    if responses:
        _ = chat.root_async_client.responses  # The SDK imports it on first use, which would stall the first turn.
    return chat


def _other_provider(model: ModelSettings, key: str | None, where: str) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    provider, _, name = model.name.partition(":")
    given = {option: value for option, value in {"base_url": model.base_url, "api_key": key}.items() if value}
    options: dict[str, Any] = _options(model) | given
    try:
        chat: BaseChatModel = init_chat_model(name, model_provider=provider, **options)
    except ImportError as error:
        raise ConfigError(f"{where}: {' '.join(str(error).split())}") from None
    except ValueError as error:
        if "Unsupported" not in str(error):  # A validation error prints the key that it was given.
            raise ConfigError(f"{where}: {provider} refused its settings: check that its key is set") from None
        fix = did_you_mean(provider, PROVIDERS) or ": use azure, openai, ollama or one of LangChain's"
        raise ConfigError(f'{where}: no provider "{provider}"{fix}') from None
    return chat
