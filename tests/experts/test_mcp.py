import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from askdesk.errors import ConfigError
from tests.fakes.mcp import TOKEN, FakeMcp, text, tool
from tests.fakes.model import Say
from tests.manual import example
from tests.needs import free_port, wait_for

MORE_TOOLS = """
import asyncio, os
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response
from stock import ToolAnnotations, server

reading = server.tool(annotations=ToolAnnotations(read_only_hint=True))
@reading
def pid() -> int:
    return os.getpid()
@reading
def variable(name: str) -> str:
    return os.environ.get(name, "unset")
@reading
def header(ctx: Context) -> str:
    return "Got " + ctx.request_context.request.headers["authorization"]
@reading
def refuse() -> str:
    raise ToolError("no such shelf")
@reading
async def hang() -> str:
    await asyncio.Event().wait()
@server.tool()
def crash() -> str:
    with open("crashes", "a") as log:
        log.write("x")
    os._exit(1)
@server.custom_route("/up", ["GET"])
async def up(request):
    return Response()
"""


def write_server(desk, run):
    config = example("mcp.md", "A program", desk.folder, {'"python"': json.dumps(sys.executable)})
    (desk.folder / "more.py").write_text(MORE_TOOLS + run)
    return config


async def test_the_manuals_server_reads_at_once_and_changes_only_when_confirmed(desk, model):
    await desk.open(write_server(desk, ""))
    assert await desk.use("stock_count", {"item": "tent"}) == "12"
    assert model.requests[0].tools == ["stock_count", "stock_reserve"]
    assert "bad arguments" in await desk.use("stock_reserve", {"item": "tent", "quantity": "many"})
    await desk.ask((await desk.propose("stock_reserve", {"item": "tent", "quantity": 1})).choices[1])
    question = await desk.propose("stock_reserve", {"item": "tent", "quantity": 5})
    assert "- quantity: `5`" in question.text
    assert await desk.confirm(question) == "7 left"
    await desk.ask(question.choices[0])
    assert await desk.use("stock_count", {"item": "tent"}) == "7"


async def test_a_program_is_kept_from_secrets_started_again_and_ended_with_the_bot(desk, monkeypatch):
    monkeypatch.setenv("BOTS_SECRET", "hunter2")
    config = write_server(desk, "server.run()").replace("stock.py", "more.py")
    await desk.open(f'{config}env.OWN_KEY = "its-own"\nenv.REGION = "europe"')
    assert await desk.use("stock_variable", {"name": "BOTS_SECRET"}) == "unset"
    assert await desk.use("stock_variable", {"name": "OWN_KEY"}) == "(secret)"
    assert await desk.use("stock_variable", {"name": "REGION"}) == "europe"
    assert "no such shelf" in await desk.use("stock_refuse", {})
    first = int(await desk.use("stock_pid", {}))
    assert "not known whether this was carried out" in await desk.confirm(await desk.propose("stock_crash", {}))
    assert (desk.folder / "crashes").read_text() == "x"
    psutil.Process(second := int(await desk.use("stock_pid", {}))).kill()
    third = int(await desk.use("stock_pid", {}))
    assert len({first, second, third}) == 3
    await desk.stack.aclose()
    assert not psutil.pid_exists(third)


@contextmanager
def serving(desk, port):
    with subprocess.Popen([sys.executable, "more.py"], cwd=desk.folder, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(f"http://127.0.0.1:{port}/up", server)
            yield
        finally:
            server.kill()


async def test_a_server_over_http_is_found_again_after_it_restarts(desk, model, monkeypatch):
    port = free_port()
    write_server(desk, f'server.run("streamable-http", port={port}, streamable_http_path="/mcp/")')
    monkeypatch.setenv("STOCK_TOKEN", "stock-token")
    swap = {"https://stock.example.com/mcp": f"http://127.0.0.1:{port}/mcp/"}
    config = example("mcp.md", "A server over HTTP", swap=swap)
    with serving(desk, port):
        await desk.open(f'{config}tools = ["count", "reserve", "header", "hang", "cuont"]')
        assert desk.refreshed["stock"].problems == ['the server has no tool "cuont" (did you mean "count"?)']
        assert await desk.use("stock_header", {}) == "Got Bearer (secret)"
        assert "no tool" in await desk.use("stock_pid", {})
        connection = desk.expert("stock")._connection
        with monkeypatch.context() as patch:
            patch.setattr(connection, "_settings", connection._settings.model_copy(update={"timeout": 0.2}))
            assert "did not answer within 0.2 s" in await desk.use("stock_hang", {})
    assert "stock failed: the" in await desk.use("stock_count", {"item": "tent"})
    question = await desk.propose("stock_reserve", {"item": "tent", "quantity": 2})
    with serving(desk, port):
        assert await desk.confirm(question) == "10 left"


async def test_a_server_that_is_down_at_the_start_does_not_stop_the_bot(desk):
    config = '[experts.one]\nkind = "mcp"\nurl = "http://127.0.0.1:%d/mcp"\n[experts.two]\nkind = "mcp"\ncommand = %s'
    await desk.open(config % (free_port(), json.dumps([sys.executable, "-c", "pass"])))
    assert desk.brain.panel.faults == {
        "one": "the server could not be reached",
        "two": "the server did not start, or speaks no MCP",
    }


@pytest.mark.parametrize(("keys", "fix"), [("", "needs either command"), ('command = "npx a"', "write it as a list")])
async def test_a_mistake_names_its_fix(desk, keys, fix):
    with pytest.raises(ConfigError, match=fix):
        await desk.open(f'[experts.stock]\nkind = "mcp"\n{keys}')


@pytest.fixture
async def server():
    async with FakeMcp() as fake:
        yield fake


async def connect(desk, server, *tools, token=TOKEN):
    server.tools = list(tools)
    swap = {"https://stock.example.com": server.url, "${STOCK_TOKEN}": token}
    await desk.open('[bot]\nembeddings = "none"\n' + example("mcp.md", "A server over HTTP", swap=swap))


def says(reply):
    return lambda: asyncio.sleep(0, reply)


async def test_every_page_of_tools_is_read_and_a_later_list_replaces_it(desk, server):
    await connect(desk, server, *(tool(f"t{number}") for number in range(111)))
    assert desk.refreshed["stock"].summary == "111 tools"
    server.tools = [tool("new")]
    await desk.brain.panel.refresh(desk.expert("stock"), lambda *_: None)
    assert await desk.use("stock_new", {}) == "new"
    assert "no tool" in await desk.use("stock_t0", {})


async def test_tools_whose_names_differ_only_in_what_providers_forbid_are_all_offered(desk, model, server):
    names = ["items.list", "items_list", "x" * 70 + "get", "x" * 70 + "delete", "在庫", "予約"]
    await connect(desk, server, *map(tool, names))
    await desk.use("stock_items_list", {})
    assert [await desk.use(each, {}) for each in model.requests[0].tools] == names


async def test_no_schema_is_offered_for_which_a_provider_would_refuse_the_whole_request(desk, model, server):
    fields = {
        "tags": {"type": ["array", "null"]},
        "pair": {"type": "array", "items": [{"type": "number"}]},
        "name": {"type": "string", "pattern": r"^\p{L}+$"},
    }
    either = {"oneOf": [{"properties": {name: {"type": "string"}}, "required": [name]} for name in ("id", "url")]}
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    broken = tool("broken", {"properties": {"n": {"type": "int"}}})
    await connect(desk, server, tool("bare"), tool("odd", draft | {"properties": fields}), tool("one", either), broken)
    assert await desk.use("stock_odd", {"name": "Åse", "pair": [1]}) == "odd"
    assert [each["function"]["parameters"]["properties"] for each in model.requests[0].body["tools"][:3]] == [
        {},
        {
            "tags": {"type": ["array", "null"], "items": {}},
            "pair": {"type": "array", "items": {"anyOf": [{"type": "number"}]}},
            "name": {"type": "string"},
        },
        {"id": {"type": "string"}, "url": {"type": "string"}},
    ]
    assert "oneOf" not in str(model.requests[0].body["tools"]) and "stock_broken" not in model.requests[0].tools
    assert "bad arguments" in await desk.use("stock_one", {})
    (problem,) = desk.refreshed["stock"].problems
    assert problem.startswith('the tool "broken" is left out, as its schema is not valid at properties.n.type')


async def test_what_a_server_answers_is_passed_on_without_the_credentials(desk, server):
    await connect(desk, server, tool("it", outputSchema={"type": "object", "required": ["n"]}))
    for reply, told in [
        (text("not as the output schema has it"), "not as the output schema has it"),
        (text("x" * 2_000_000), "(Cut: only 12,000 of 2,000,000"),
        ({"result": {"content": [], "isError": True}}, "Error: It failed, and gave no reason."),
        ({"error": {"code": -32602, "message": f"no shelf for {TOKEN}"}}, "Error: no shelf for (secret)"),
        ({"error": {"code": -32603, "message": f"{TOKEN} is locked"}}, "reported an error: (secret) is locked"),
    ]:
        server.answers["it"] = says(reply)
        assert told in await desk.use("stock_it", {})


async def test_one_calls_error_does_not_cut_off_another(desk, model, server):
    await connect(desk, server, tool("slow"), tool("failing"))
    runs, tried_again = [], asyncio.Event()

    async def slow():
        runs.append("slow")
        await tried_again.wait()
        return text("all of it")

    async def failing():
        runs.append("failing")
        if runs.count("failing") == 2:
            tried_again.set()
        return {"error": {"code": -32603, "message": "no"}}

    server.answers = {"slow": slow, "failing": failing}
    model.will(Say(calls=[("stock_slow", {}), ("stock_failing", {})]), "Half.")
    await desk.ask("Go")
    assert (model.requests[1].messages[-2], runs.count("slow")) == (("tool", "all of it"), 1)
    await desk.stack.aclose()
    assert not server.sessions


async def test_a_session_that_the_server_has_forgotten_is_begun_again(desk, server):
    await connect(desk, server, tool("read"), tool("write", reads=False))
    server.sessions.clear()
    assert await desk.use("stock_read", {}) == "read"
    question = await desk.propose("stock_write", {})
    server.sessions.clear()
    assert await desk.confirm(question) == "write"


async def test_a_wrong_token_is_named(desk, server):
    await connect(desk, server, token="wrong")
    assert desk.brain.panel.faults == {"stock": "the server refused this bot's credentials (HTTP 401)"}
