"""Turning text into vectors, on this machine or at a provider."""

import asyncio
import logging
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from cachetools import LRUCache
from numpy.typing import ArrayLike, NDArray

from askdesk.errors import ConfigError, ExpertError
from askdesk.models.endpoints import PROVIDERS, open_endpoint

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential
    from fastembed import TextEmbedding
    from openai import AsyncOpenAI

log = logging.getLogger(__name__)

Vectors = NDArray[np.float32]
"""Of unit length, so that a dot product is a cosine."""

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_WAY_OUT = 'or set embeddings = "none" to search by keywords only'
_QUESTION_SECONDS = 5
_loading = threading.Lock()


@dataclass(frozen=True)
class EmbeddingChoice:
    name: str
    """"local", "local:MODEL" or "PROVIDER:MODEL"."""
    folder: Path | None = None
    """Holds a local model's files, in place of the download cache."""
    base_url: str | None = None
    environment: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)
    credential: "AsyncTokenCredential | None" = None


class Embedder(ABC):
    name: str
    """Vectors can be compared only with others of the same name."""
    local = False
    english_only = False
    floor = 0.0
    """The cosine that this model gives unrelated texts."""

    def __init__(self) -> None:
        self._questions: LRUCache[str, asyncio.Task[Vectors]] = LRUCache(256)

    async def question(self, text: str) -> Vectors:
        """Experts that are briefed side by side share the one call."""
        if (task := self._questions.get(text)) is None:
            task = self._questions[text] = asyncio.create_task(self._question(text))
        try:
            return await asyncio.shield(task)
        except ExpertError:
            self._questions.pop(text, None)
            raise

    @abstractmethod
    async def passages(self, texts: Sequence[str]) -> Vectors:
        """One row for each text. Raises `ExpertError` when the model fails."""

    @abstractmethod
    async def _question(self, text: str) -> Vectors: ...

    @abstractmethod
    async def close(self) -> None: ...


async def question_or_none(embedder: Embedder, text: str) -> Vectors | None:
    """Keywords still find most things while the model is out."""
    try:
        return await embedder.question(text)
    except ExpertError as error:
        log.warning("Searching by keywords only, as %s", error)
        return None


class LocalEmbedder(Embedder):
    local = True

    def __init__(self, choice: EmbeddingChoice) -> None:
        super().__init__()
        self._model, self._folder = choice.name.partition(":")[2] or DEFAULT_MODEL, choice.folder
        self.name = f"local:{self._model} {self._folder or ''}".strip()
        self.english_only = "all-minilm" in self._model.lower() or "-en" in self._model.lower()
        self.floor = _floor(self._model)
        # Threads of their own, so that a question never waits behind indexing.
        self._threads = ThreadPoolExecutor(os.cpu_count(), "embedding")

    async def passages(self, texts: Sequence[str]) -> Vectors:
        # One text a run. A quantised model scales each batch as a whole, so a text's vector would depend on its
        # company; and on a CPU, a run for each core is faster than a padded batch.
        loop = asyncio.get_running_loop()
        await asyncio.to_thread(self._loaded)
        return _unit(await asyncio.gather(*(loop.run_in_executor(self._threads, self._one, text) for text in texts)))

    async def _question(self, text: str) -> Vectors:
        return await asyncio.to_thread(self._one, text, True)

    def _one(self, text: str, asked: bool = False) -> Vectors:
        model = self._loaded()
        return _unit(next(iter(model.query_embed(text) if asked else model.passage_embed([text]))))

    def _loaded(self) -> "TextEmbedding":
        with _loading:
            return _load(self._model, self._folder)

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


@cache
def _load(model: str, folder: Path | None) -> "TextEmbedding":
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub.constants import HF_HUB_CACHE

    known = {each["model"].lower() for each in TextEmbedding.list_supported_models()}
    if model == DEFAULT_MODEL and model.lower() not in known:
        TextEmbedding.add_custom_model(
            model, PoolingType.MEAN, True, ModelSource(hf=model), dim=384, model_file="onnx/model_quantized.onnx"
        )
    elif model.lower() not in known:
        raise ExpertError(f'fastembed has no embedding model "{model}": name one of its models, {_WAY_OUT}')
    try:
        # fastembed's own default is the temporary folder, which does not outlive a restart.
        downloads = os.environ.get("FASTEMBED_CACHE_PATH", HF_HUB_CACHE)
        return TextEmbedding(model, downloads, threads=1, specific_model_path=str(folder) if folder else None)
    except Exception as error:  # The hub, the tokenizer and onnxruntime share no base class.
        fix = f"check the files in {folder}" if folder else "allow its download from Hugging Face"
        raise ExpertError(
            f"the embedding model {model} cannot be loaded ({type(error).__name__}): {fix}, {_WAY_OUT}"
        ) from error


class ProviderEmbedder(Embedder):
    def __init__(self, choice: EmbeddingChoice) -> None:
        super().__init__()
        self._choice = choice
        self._provider, _, self._model = choice.name.partition(":")
        self.name = f"{choice.name} {choice.base_url or ''}".strip()
        self.floor = _floor(self._model)
        self._stack = AsyncExitStack()
        self._client: AsyncOpenAI | None = None
        self._opening = asyncio.Lock()

    async def passages(self, texts: Sequence[str]) -> Vectors:
        # Indexing can wait out a rate limit. The SDK waits as long as the server says.
        return await self._embed(texts, retries=8, seconds=60)

    async def _question(self, text: str) -> Vectors:
        return _unit((await self._embed([text], retries=0, seconds=_QUESTION_SECONDS))[0])

    async def _embed(self, texts: Sequence[str], *, retries: int, seconds: float) -> Vectors:
        client = (await self._opened()).with_options(max_retries=retries, timeout=seconds)
        from azure.core.exceptions import AzureError
        from openai import OpenAIError

        try:
            reply = await client.embeddings.create(model=self._model, input=list(texts))
        except (OpenAIError, AzureError, ValueError) as error:
            # The provider's own words may repeat the key.
            cause = f"HTTP {status}" if (status := getattr(error, "status_code", None)) else type(error).__name__
            raise ExpertError(f"the embedding model {self._choice.name} failed ({cause})") from None
        if len(reply.data) != len(texts):
            raise ExpertError(f"the embedding model {self._choice.name} left some texts out of its reply")
        return _unit([each.embedding for each in sorted(reply.data, key=lambda each: each.index)])

    async def _opened(self) -> "AsyncOpenAI":
        async with self._opening:
            if self._client is None:
                await asyncio.to_thread(__import__, "openai.resources")
                from openai import AsyncOpenAI

                choice = self._choice
                opening = open_endpoint(
                    self._provider,
                    choice.environment,
                    where="embeddings",
                    base_url=choice.base_url,
                    credential=choice.credential,
                )
                endpoint = await self._stack.enter_async_context(opening)
                client = AsyncOpenAI(base_url=endpoint.base_url, api_key=endpoint.api_key)
                self._client = await self._stack.enter_async_context(client)
            return self._client

    async def close(self) -> None:
        await self._stack.aclose()


_shared: dict[tuple[asyncio.AbstractEventLoop, EmbeddingChoice], tuple[Embedder, list[object]]] = {}


@asynccontextmanager
async def open_embedder(choice: EmbeddingChoice) -> AsyncIterator[Embedder]:
    """Everyone who makes the same choice gets the same embedder. The model itself is loaded when first used."""
    key = (asyncio.get_running_loop(), choice)
    if key not in _shared:
        kind = choice.name.partition(":")[0]
        if kind not in ("local", *PROVIDERS):
            raise ConfigError(f'embeddings: no provider "{kind}"')
        _shared[key] = (LocalEmbedder(choice) if kind == "local" else ProviderEmbedder(choice), [])
    embedder, users = _shared[key]
    users.append(choice)
    try:
        yield embedder
    finally:
        users.pop()
        if not users:
            del _shared[key]
            await embedder.close()


def _floor(model: str) -> float:
    """Some families crowd all their cosines near 1. These figures are rough, from their makers' descriptions."""
    floors = {"ada-002": 0.68, "e5-": 0.7, "gte-": 0.68, "bge-": 0.35, "nomic": 0.35, "mxbai": 0.3, "arctic": 0.3}
    return next((floor for family, floor in floors.items() if family in model.lower()), 0.0)


def _unit(vectors: ArrayLike) -> Vectors:
    array = np.asarray(vectors, dtype=np.float32)
    unit: Vectors = array / np.maximum(np.linalg.norm(array, axis=-1, keepdims=True), np.float32(1e-12))
    return unit
