import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import ClientAuthenticationError
from langchain_core.messages import HumanMessage

from askdesk.errors import ConfigError, ModelFailure
from askdesk.expert import Tool
from askdesk.models.endpoints import open_endpoint
from askdesk.models.providers import open_chat_model
from askdesk.settings import ModelSettings, Settings
from tests.fakes.model import Fail, Say, call
from tests.needs import free_port

LOOKUP = Tool("lookup", "", {"type": "object", "properties": {}}).schema


@asynccontextmanager
async def connected(environment=None, credential=None, **keys):
    settings = Settings().model_copy(update={"environment": environment or {}})
    async with open_chat_model(ModelSettings(**keys), settings, credential=credential) as chat:
        yield chat


async def complete(chat, tools=()):
    *pieces, completion = [each async for each in chat.stream([HumanMessage("Hi")], tools)]
    return pieces, completion


@pytest.fixture(params=["chat", "responses"])
async def chat(request, model):
    async with connected(name="azure:mydep", base_url=model.url, api=request.param, api_key="sk-SECRET") as chat:
        yield chat


async def test_text_is_streamed_and_tokens_are_counted(chat, model):
    model.will(Say(["Hel", "lo"]))
    pieces, completion = await complete(chat)
    assert "".join(pieces) == "Hello"
    assert completion.message.usage_metadata["input_tokens"] == 100
    assert not completion.cut


async def test_the_first_words_come_before_the_rest_is_written(chat, model):
    rest = asyncio.Event()
    model.will(Say(["First", rest, " second"]))
    stream = chat.stream([HumanMessage("Hi")])
    assert await anext(stream) == "First"
    await stream.aclose()
    await model.hung_up.wait()


async def test_tool_calls_arrive_whole(chat, model):
    model.will(Say(calls=[("lookup", {"query": "one"}), ("lookup", {"query": "two"})]))
    _, completion = await complete(chat, [LOOKUP])
    assert [each["args"] for each in completion.message.tool_calls] == [{"query": "one"}, {"query": "two"}]


async def test_nothing_is_stored_and_no_unset_option_is_sent(chat, model):
    model.will(call("lookup"))
    await complete(chat, [LOOKUP])
    body = model.requests[0].body
    assert body["store"] is False
    assert not {"temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens"} & set(body)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Fail(400, "content_filter"), "content filter"),
        (Say("Some words", finish="content_filter"), "content filter"),
        (Say("Some words", finish="async_filter"), "content filter"),
        (Say("Some words", finish=None), "broke off"),
        (Say(finish=None), "broke off"),
        (Fail(429, headers={"retry-after": "60"}), "rate limit"),
        (Fail(401, message="Incorrect key sk-SECRET"), "credentials"),
        (Fail(404, "DeploymentNotFound"), "not found"),
        (Fail(400, "context_length_exceeded"), "this long"),
        (Fail(400, "unsupported_parameter"), "refused the request"),
        (Fail(500, headers={"retry-after-ms": "1"}), "fault"),
    ],
)
async def test_a_failure_names_its_reason_and_no_secret(chat, model, reply, reason, caplog):
    model.always = reply
    with pytest.raises(ModelFailure, match=reason) as failure:
        await complete(chat)
    assert "SECRET" not in str(failure.value) + caplog.text


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_is_not(chat, model):
    model.will(Fail(429, headers={"retry-after-ms": "5"}), "Hello", Fail(429, headers={"retry-after": "60"}))
    assert (await complete(chat))[0] == ["Hello"]
    with pytest.raises(ModelFailure):
        await complete(chat)
    assert len(model.requests) == 3


async def test_an_answer_that_ran_out_of_tokens_is_marked(chat, model):
    model.will(Say("It was a dark", finish="length"))
    assert (await complete(chat))[1].cut


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("before", [[], ["Some"]])
async def test_a_model_that_falls_silent_times_out(model, api, before):
    model.will(Say([*before, asyncio.Event()]))
    async with connected(name="openai:m", base_url=model.url, api=api, timeout=0.3) as chat:
        with pytest.raises(ModelFailure, match="in time"):
            await complete(chat)


async def test_a_server_that_is_down_could_not_be_reached():
    async with connected(name="ollama:m", base_url=f"http://127.0.0.1:{free_port()}/v1") as chat:
        with pytest.raises(ModelFailure, match="could not be reached"):
            await complete(chat)


@pytest.mark.parametrize("path", ["", "/", "/openai/v1/", "/openai/deployments/old/chat/completions?api-version=1"])
async def test_azure_speaks_responses_at_its_v1_address(model, path):
    model.will("Hello")
    environment = {"AZURE_OPENAI_ENDPOINT": model.url + path, "AZURE_OPENAI_API_KEY": "key"}
    async with connected(environment, name="azure:mydep") as chat:
        await complete(chat)
    [request] = model.requests
    assert (request.path, request.body["model"]) == ("/openai/v1/responses", "mydep")
    assert request.headers["Authorization"] == "Bearer key"
    assert request.body["include"] == ["reasoning.encrypted_content"]


class Credential:
    def __init__(self, token):
        self.token, self.scopes = token, []

    async def get_token(self, *scopes, **_):
        self.scopes += scopes
        if not self.token:
            raise ClientAuthenticationError("no identity here")
        return AccessToken(self.token, int(time.time()) + 3600)


async def test_azure_with_no_key_signs_in_once_with_entra_id(model):
    model.always, credential = "Hello", Credential("entra-token")
    async with connected({"AZURE_OPENAI_ENDPOINT": model.url}, credential, name="azure:mydep") as chat:
        await complete(chat)
        await complete(chat)
    assert [each.headers["Authorization"] for each in model.requests] == ["Bearer entra-token"] * 2
    assert credential.scopes == ["https://ai.azure.com/.default"]


async def test_a_failed_sign_in_says_so(model):
    async with connected({"AZURE_OPENAI_ENDPOINT": model.url}, Credential(None), name="azure:mydep") as chat:
        with pytest.raises(ModelFailure, match="Entra ID"):
            await complete(chat)


@pytest.mark.parametrize("provider", ["ollama", "openai"])
async def test_a_compatible_server_gets_chat_completions_and_the_options_that_are_set(model, provider):
    model.will("Hello")
    async with connected(name=f"{provider}:qwen3:8b", base_url=f"{model.url}/v1", max_tokens=50, temperature=0) as chat:
        await complete(chat)
    [request] = model.requests
    assert request.path == "/v1/chat/completions"
    assert (request.body["model"], request.body["max_tokens"], request.body["temperature"]) == ("qwen3:8b", 50, 0)
    assert request.body["stream_options"] == {"include_usage": True}


async def test_openai_and_ollama_have_their_usual_addresses():
    async with open_endpoint("openai", {"OPENAI_API_KEY": "key"}, where="") as openai:
        assert (openai.base_url, openai.api_key, openai.official) == ("https://api.openai.com/v1", "key", True)
    async with open_endpoint("ollama", {"OPENAI_API_KEY": "key"}, where="") as ollama:
        assert ollama.base_url == "http://127.0.0.1:11434/v1"
        assert ollama.api_key != "key"


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("openai:gpt", "set OPENAI_API_KEY"),
        ("azure:mydep", "set AZURE_OPENAI_ENDPOINT"),
        ("azur:mydep", 'did you mean "azure"'),
        ("anthropic:claude", "langchain-anthropic"),
    ],
)
async def test_a_provider_that_cannot_be_opened_names_the_fix(name, fix):
    with pytest.raises(ConfigError, match=f"^askdesk.toml: model.name: .*{fix}"):
        async with connected(name=name):
            pass


async def test_the_proxy_settings_are_honoured(model, monkeypatch):
    for name in ("NO_PROXY", "no_proxy", "http_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTP_PROXY", model.url)
    model.will("Hello")
    async with connected(name="openai:m", base_url=f"http://127.0.0.1:{free_port()}/v1") as chat:
        assert (await complete(chat))[0] == ["Hello"]


@pytest.mark.parametrize(
    ("url", "sent"),
    [("http://gpu.example:8080/v1", False), ("http://localhost.example/v1", False), ("http://localhost:8080/v1", True)],
)
async def test_the_environments_key_never_crosses_a_network_in_the_clear(url, sent):
    async with open_endpoint("openai", {"OPENAI_API_KEY": "sk-mine"}, where="model", base_url=url) as endpoint:
        assert (endpoint.api_key == "sk-mine") == sent


async def test_an_azure_endpoint_needs_its_scheme():
    environment = {"AZURE_OPENAI_ENDPOINT": "mine.openai.azure.com", "AZURE_OPENAI_API_KEY": "key"}
    with pytest.raises(ConfigError, match="to https://NAME"):
        async with open_endpoint("azure", environment, where="model"):
            pass
