import json
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from askdesk.errors import ConfigError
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
        "one": "the server refused or could not be reached",
        "two": "the server did not start, or speaks no MCP",
    }


@pytest.mark.parametrize(("keys", "fix"), [("", "needs either command"), ('command = "npx a"', "write it as a list")])
async def test_a_mistake_names_its_fix(desk, keys, fix):
    with pytest.raises(ConfigError, match=fix):
        await desk.open(f'[experts.stock]\nkind = "mcp"\n{keys}')
