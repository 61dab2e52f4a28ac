import asyncio
import os
from unittest.mock import patch

import pytest
from aiohttp import web

from askdesk.sample import write_sample
from askdesk.settings import load_settings
from cli.checks import examine
from cli.checks.finding import Examiner
from tests.fakes.api import FakeApi
from tests.fakes.embeddings import FakeEmbeddings
from tests.fakes.entra import APP_ID, DIRECT_LINE_SECRET, PASSWORD, TENANT, FakeEntra
from tests.fakes.model import Fail, call
from tests.fakes.monitors import OtlpReceiver
from tests.fakes.web import KEY, FakeSearch
from tests.needs import free_port

COUNT = call("count_boxes", shelf="B7")
GROUP = "44444444-4444-4444-8444-444444444444"
SPEC = """
openapi: 3.0.3
info: {title: Stock, version: "1"}
paths:
  /reset: {post: {}}
  /items/{id}: {get: {parameters: [{name: id, in: path, required: true, schema: {type: string}}]}}
  /items: {get: {}}
"""


async def findings(desk, config="", model=None, **environment):
    (desk.folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in environment.items()))
    with patch.dict(os.environ):
        return {each.part: each async for each in examine(load_settings(desk.write(config, model)))}


async def test_the_sample_company_is_sound(desk):
    write_sample(desk.folder)
    status, out, _ = await desk.run("doctor")
    assert (status, out.splitlines()[-1]) == (0, "Nothing failed.")
    assert "off   model: none is set" in out
    assert "ok    experts.sqlsearch: 6 tables; a query ran" in out


async def test_every_fault_is_shown_in_one_run_with_its_fix_and_no_secret(desk):
    desk.write(
        f"""
        [experts.docs]
        kind = "documents"
        path = "nowhere"
        [experts.lead]
        kind = "agent"
        experts = ["docs"]
        [experts.sales]
        kind = "sql"
        url = "postgresql://reader:hunter2@127.0.0.1:{free_port()}/sales"
        [experts.sums]
        kind = "calculator"
        """,
        'api_key = "hunter2"',
    )
    desk.model.will(Fail(401, message="hunter2 is no key"))
    status, out, error = await desk.run("doctor")
    assert (status, out.splitlines()[-1]) == (1, "3 parts failed.")
    assert "FAIL  model: openai:scripted refused this bot's credentials" in out
    assert "Fix: check its key" in out
    assert 'FAIL  experts.docs: askdesk.toml: experts.docs.path: no folder "nowhere"' in out
    assert "Fix: mend experts.docs first" in out
    assert "FAIL  experts.sales" in out
    assert "ok    experts.sums" in out
    assert "hunter2" not in out + error


@pytest.mark.parametrize("keys", ['api = "chat"', 'api = "responses"'])
async def test_a_model_must_answer_call_a_tool_and_take_its_result(desk, keys):
    desk.model.will("OK", COUNT, "42 boxes")
    assert (await findings(desk, model=keys))["model"].state == "ok"
    assert desk.model.requests[-1].messages[-1] == ("tool", "42")


async def test_a_model_that_calls_tools_in_text_passes_too(desk):
    desk.model.will("OK", 'Action: count_boxes\nAction Input: {"shelf": "B7"}', "Final Answer: 42")
    assert (await findings(desk, model='tools = "text"'))["model"].state == "ok"


@pytest.mark.parametrize(
    ("script", "text", "fix"),
    [
        ([Fail(404, "DeploymentNotFound")], "was not found", "model.name: on Azure it is the deployment's name"),
        ([Fail(400, "unsupported_value")], "refused the request", "remove model.temperature"),
        ([Fail(429, headers={"retry-after": "60"})], "rate limit", "raise the quota"),
        (["OK", "There are many."], "did not call the tool", 'set tools = "text" under [model]'),
        (["OK", Fail(400)], "when it was offered a tool", 'set api = "responses"'),
    ],
)
async def test_each_failure_of_a_model_has_its_own_fix(desk, script, text, fix):
    desk.model.will(*script)
    found = (await findings(desk, model=""))["model"]
    assert found.state == "fail" and text in found.text and fix in found.fix
    assert not isinstance(script[-1], Fail) or f"status {script[-1].status}" in found.notes[0]


async def test_a_fallback_does_not_hide_that_the_first_model_fails(desk):
    desk.model.always = lambda request: Fail(401) if request.body["model"] == "scripted" else COUNT
    found = await findings(desk, model=f'fallback = {{ name = "openai:spare", base_url = "{desk.model.url}/v1" }}')
    assert (found["model"].state, found["model.fallback"].state) == ("fail", "ok")


async def test_an_agents_own_model_is_tried_too(desk):
    def reply(request):
        return Fail(404) if request.body["model"] == "other" else COUNT if "shelf" in request.last else "OK"

    desk.model.always = reply
    found = await findings(desk, '[experts.poet]\nkind = "agent"\nmodel = "openai:other"', model="")
    assert (found["model"].state, found["experts.poet.model"].state) == ("ok", "fail")
    assert "experts.poet.model.name" in found["experts.poet.model"].fix


@pytest.fixture
async def entra(certificates, monkeypatch):
    monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", certificates[0])
    async with FakeEntra(certificates[1]) as entra:
        yield entra


async def registered(desk, entra, password=PASSWORD, secret=DIRECT_LINE_SECRET):
    config = f"""
        [cloud]
        authority = "{entra.url}"
        graph = "{entra.url}"
        openid_metadata = "{entra.url}/metadata"
        [webchat]
        direct_line_secret = "{secret}"
        direct_line_url = "{entra.url}/v3/directline"
        [experts.sums]
        kind = "calculator"
        groups = ["{GROUP}"]
        """
    return await findings(
        desk, config, MicrosoftAppId=APP_ID, MicrosoftAppTenantId=TENANT, MicrosoftAppPassword=password
    )


async def test_the_bots_credentials_graph_and_direct_line_are_tried(desk, entra):
    parts = ["credentials", "groups", "direct line"]
    found = await registered(desk, entra)
    assert [found[part].state for part in parts] == ["ok"] * 3

    found = await registered(desk, entra, password="expired", secret="wrong")
    assert [found[part].state for part in parts] == ["fail"] * 3
    assert "the secret's value, not its id" in found["credentials"].text
    assert "Direct Line channel" in found["direct line"].fix

    entra.faults["graph"] = [503] * 20
    assert "try again" in (await registered(desk, entra))["groups"].fix

    entra.faults["graph"], entra.down = [], {"graph", "keys"}
    found = await registered(desk, entra)
    assert "GroupMember.Read.All" in found["groups"].fix
    assert f"reach {entra.url}/metadata" in found["credentials"].fix


async def test_a_registration_that_is_half_there_is_named(desk):
    found = await findings(desk, MicrosoftAppId=APP_ID, MicrosoftAppTenantId=TENANT)
    assert found["credentials"].text.startswith("MicrosoftAppPassword: is not set")


async def test_a_public_address_that_does_not_answer_is_only_a_warning(desk):
    found = await findings(desk, f'[server]\npublic_url = "http://127.0.0.1:{free_port()}"')
    assert found["public address"].state == "warn"


async def test_cosmos_and_blob_storage_are_written_to_and_left_as_they_were(desk, cosmos, azurite):
    found = await findings(desk, **cosmos.environment, **azurite)
    assert [found["store"].text[:9], found["files"].text[:12]] == ["Cosmos DB", "Blob Storage"]
    assert (found["store"].state, found["files"].state) == ("ok", "ok")
    assert cosmos.requests[-1] == ("DELETE", "doctor")

    cosmos.fault = lambda method, kind: 403 if kind == "doctor" else None
    found = await findings(desk, **cosmos.environment)
    assert found["store"].state == "fail" and "Data Contributor" in found["store"].text
    assert (found["files"].state, found["files"].fix) == ("warn", "set AZURE_STORAGE_ACCOUNT_URL")


async def test_a_data_folder_that_cannot_be_written_is_named(desk):
    (desk.folder / ".askdesk").write_text("in the way")
    found = await findings(desk)
    assert all(found[part].state == "fail" and ".askdesk a folder" in found[part].fix for part in ("store", "files"))


async def test_a_receiver_of_telemetry_must_take_a_span(desk):
    async with OtlpReceiver() as receiver:
        assert (await findings(desk, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url))["telemetry"].state == "ok"
        receiver.key = "sesame"
        found = (await findings(desk, OTEL_EXPORTER_OTLP_ENDPOINT=receiver.url))["telemetry"]
    assert found.state == "fail" and "OTEL_EXPORTER_OTLP_HEADERS" in found.fix
    assert [span.name for span in receiver.spans] == ["askdesk doctor"]


async def test_a_search_service_is_really_asked(desk):
    async with FakeSearch() as search:
        table = '[experts.{}]\nkind = "web"\nprovider = "brave"\nbase_url = "{}"\napi_key = "{}"\n'
        found = await findings(desk, table.format("good", search.url, KEY) + table.format("bad", search.url, "old"))
    assert (found["experts.good"].state, found["experts.bad"].state) == ("ok", "fail")
    assert found["experts.bad"].fix == "check the key, or the headers, under [experts.bad]"


async def test_of_an_api_only_a_get_with_no_arguments_is_called_and_a_function_never(desk):
    async def not_found(_):
        return web.Response(status=404, text="private words")

    (desk.folder / "api.yaml").write_text(SPEC)
    (desk.folder / "tools.py").write_text('def wipe() -> str:\n    """Wipes all."""\n    raise SystemExit')
    async with FakeApi() as api:
        config = f'[experts.stock]\nkind = "openapi"\nspec = "api.yaml"\nbase_url = "{api.url}"\n'
        config += '[bot]\nembeddings = "none"\n[experts.wipe]\nkind = "function"\ntarget = "tools.py:wipe"\n'
        found = await findings(desk, config + '[experts.code]\nkind = "python"')
        assert [found[f"experts.{name}"].state for name in ("stock", "wipe", "code")] == ["ok", "ok", "warn"]
        assert [(each.method, each.target) for each in api.received] == [("GET", "/items")]
        api.answer = not_found
        assert (await findings(desk, config))["experts.stock"].text == "GET /items gave HTTP 404"


async def test_an_unreadable_file_and_an_embedding_model_that_fails_are_warnings(desk):
    (desk.folder / "docs").mkdir()
    (desk.folder / "docs/leave.md").write_text("Everyone gets 27 days of leave.")
    async with FakeEmbeddings() as embeddings:
        keys = "".join(f'{key} = "{value}"\n' for key, value in embeddings.keys().items())
        config = f'[experts.docs]\nkind = "documents"\npath = "docs"\n{keys}'
        assert (await findings(desk, config))["experts.docs"].state == "ok"
        (desk.folder / "docs/old.doc").write_text("old")
        embeddings.status = 401
        found = (await findings(desk, config))["experts.docs"]
    assert found.state == "warn"
    assert "save it as .docx" in found.notes[0] and "HTTP 401" in found.notes[1]


async def test_a_check_that_hangs_or_crashes_is_a_finding():
    async def crash(words):
        raise RuntimeError(words)

    examiner = Examiner()
    with examiner.listening():
        hung, crashed = await examiner.run("a", asyncio.Event().wait(), 0), await examiner.run("b", crash("hunter2"))
    assert (hung.state, crashed.state) == ("fail", "fail")
    assert "RuntimeError" in crashed.notes[0] and "hunter2" not in str(crashed)
