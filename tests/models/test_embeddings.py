import asyncio

import numpy as np
import pytest

from askdesk.errors import ExpertError
from askdesk.models.embeddings import EmbeddingChoice, open_embedder
from tests.fakes.embeddings import FakeEmbeddings

TEXTS = ["Employees get 27 vacation days.", "The printer is on the second floor."]
KEY = "sk-very-secret"


@pytest.fixture
async def provider():
    async with FakeEmbeddings() as fake:
        yield fake


def at(provider):
    return EmbeddingChoice("openai:small", base_url=f"{provider.url}/v1", environment={"OPENAI_API_KEY": KEY})


async def test_the_local_model_knows_meaning_and_a_vector_does_not_depend_on_its_batch():
    async with open_embedder(EmbeddingChoice("local")) as embedder:
        vectors = await embedder.passages([*TEXTS, "long " * 5000])
        holiday, printer, _ = vectors @ await embedder.question("How much holiday do I have?")
        assert holiday > printer + 0.2 and np.allclose(np.linalg.norm(vectors, axis=1), 1)
        assert np.array_equal(vectors[:1], await embedder.passages(TEXTS[:1]))


@pytest.mark.parametrize(("name", "cause"), [("local", "check the files in"), ("local:nothing", "no embedding model")])
async def test_a_model_that_cannot_be_had_names_the_way_out(tmp_path, name, cause):
    async with open_embedder(EmbeddingChoice(name, tmp_path)) as embedder:
        with pytest.raises(ExpertError, match=f'{cause}.*embeddings = "none"'):
            await embedder.passages(TEXTS)


async def test_a_providers_vectors_come_in_the_order_of_the_texts(provider):
    async with open_embedder(at(provider)) as embedder:
        assert (await embedder.passages(TEXTS) @ await embedder.question(TEXTS[0])).round(3).tolist() == [1, 0]


async def test_azure_is_reached_through_its_own_settings(provider):
    environment = {"AZURE_OPENAI_ENDPOINT": provider.url, "AZURE_OPENAI_API_KEY": KEY}
    async with open_embedder(EmbeddingChoice("azure:mine", environment=environment)) as embedder:
        await embedder.passages(TEXTS)
    assert provider.embedded == TEXTS and KEY in provider.headers["Authorization"]


async def test_experts_that_ask_side_by_side_share_one_call(provider):
    async with open_embedder(at(provider)) as one, open_embedder(at(provider)) as other:
        await asyncio.gather(one.question("hotel"), other.question("hotel"))
    assert provider.embedded == ["hotel"]


async def test_a_failure_is_not_remembered_and_does_not_repeat_the_key(provider):
    provider.statuses = [401]
    async with open_embedder(at(provider)) as embedder:
        with pytest.raises(ExpertError, match="HTTP 401") as failure:
            await embedder.question("hotel")
        assert KEY not in str(failure.value) and (await embedder.question("hotel")).any()
