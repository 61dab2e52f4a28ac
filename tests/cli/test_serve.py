"""The bot as its own process, started as an owner starts it."""

import asyncio
import signal
import sys

import pytest

from tests.fakes.model import Say
from tests.fakes.teams import FakeTeams
from tests.needs import ROOT
from tests.office import until
from tests.process import ask, post, serving

ASKDESK = [sys.executable, "-m", "cli"]


async def test_with_no_config_python_app_py_serves_the_sample_and_says_so(tmp_path):
    async with serving(sys.executable, ROOT / "app.py", folder=tmp_path) as (_, line):
        assert line.startswith("Jarvis is serving the sample company, with no model")
        assert "/leave.md" in await ask(line, "How many vacation days do I get?")
        assert "Nordics region sold" in await ask(line, "What did the Nordics sell in 2025?")


async def test_a_folders_documents_and_tables_are_the_experts_and_the_folder_is_left_alone(tmp_path):
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/kitchen.md").write_text("# Kitchen\n\nThe dishwasher is emptied on Fridays.")
    (tmp_path / "shared/costs.csv").write_text("item,amount\nTent,1200\n")
    async with serving(*ASKDESK, "serve", "shared", folder=tmp_path) as (_, line):
        assert "Fridays" in await ask(line, "When is the dishwasher emptied?")
        assert "costs" in await ask(line, "What data do you have?")
    assert {path.name for path in (tmp_path / "shared").iterdir()} == {"kitchen.md", "costs.csv"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals")
@pytest.mark.parametrize("how", ["SIGTERM", "SIGINT", "SIGKILL"])
async def test_a_question_in_hand_is_answered_once_however_the_bot_is_stopped(desk, how):
    desk.write("")
    go_on = asyncio.Event()
    desk.model.always = Say([go_on, "The answer."])
    async with FakeTeams() as teams:
        async with serving(*ASKDESK, "serve", folder=desk.folder) as (process, line):
            await post(line, "A question", serviceUrl=teams.service_url)
            await until(lambda: desk.model.requests)
            process.send_signal(getattr(signal, how))
            await asyncio.sleep(0.2)
            go_on.set()
            assert await process.wait() == (-signal.SIGKILL if how == "SIGKILL" else 0)
        if how == "SIGKILL":
            async with serving(*ASKDESK, "serve", folder=desk.folder):
                await until(lambda: teams.messages)
        assert teams.texts == ["The answer."]


async def test_a_port_in_use_and_an_open_host_each_give_one_line(desk):
    desk.write('[experts.sums]\nkind = "calculator"', model=None)
    for options, named in [
        (["--port", str(desk.model.port)], "cannot listen"),
        (["--host", "0.0.0.0"], "MicrosoftAppId"),
    ]:
        status, _, error = await desk.run("serve", *options)
        assert (status, len(error.splitlines())) == (2, 1) and named in error
