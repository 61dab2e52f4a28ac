import sqlite3
from contextlib import closing

import pytest

from tests.fakes.model import call
from tests.manual import example

CONFIG = example("functions.md", "Python")


async def test_it_sorts_students_and_returns_what_was_printed_and_the_last_value(desk):
    await desk.open(CONFIG)
    code = "s = {'Ola': 3.1, 'Mei': 3.9, 'Bo': 3.4}\nprint(len(s), 'students')\nsorted(s, key=lambda n: -s[n])"
    assert await desk.use("python", {"code": code}) == '3 students\nLast value: ["Mei", "Bo", "Ola"]'
    assert "NameError" in await desk.use("python", {"code": "s"})


@pytest.mark.parametrize(("most", "median", "warned"), [(10, "3", False), (3, "2", True)])
async def test_it_works_on_this_turns_query_results(desk, model, most, median, warned):
    with closing(sqlite3.connect(desk.folder / "marks.db")) as database:
        database.executescript("CREATE TABLE marks (grade INT); INSERT INTO marks VALUES (1), (2), (3), (4), (9);")
    await desk.open(f'{CONFIG}[experts.school]\nkind = "sql"\nurl = "sqlite:///marks.db"\nmax_rows = {most}')
    code = "import statistics\nstatistics.median([row['grade'] for row in rows])"
    model.will(call("school", sql="SELECT grade FROM marks ORDER BY grade"), call("python", code=code), "There.")
    done = await desk.ask("What is the median grade?")
    assert model.requests[2].last.startswith(f"Last value: {median}")
    assert ("only the first 3 rows" in done.text) == warned
    assert "Run the query first" in await desk.use("python", {"code": "sum(row['grade'] for row in rows)"})


async def test_there_are_no_files_network_or_environment(desk, monkeypatch):
    monkeypatch.setenv("WORD", "hunter2")
    (secret := desk.folder / "secret.txt").write_text("hunter2")
    await desk.open(CONFIG)
    for code in [
        f"open({str(secret)!r}).read()",
        f"from pathlib import Path\nPath({str(secret)!r}).read_text()",
        f"from pathlib import Path\nPath({str(secret)!r}).write_text('gone')",
        "import os\nos.environ['WORD']",
        "import os\nos.getenv('WORD')",
        "import socket",
        "import subprocess",
    ]:
        result = await desk.use("python", {"code": code})
        assert result.startswith("Error: ") and "hunter2" not in result, code
    assert secret.read_text() == "hunter2"


async def test_code_past_a_limit_is_stopped_and_the_next_call_works(desk):
    await desk.open(f"{CONFIG}seconds = 0.3\nmegabytes = 20")
    for code in [
        "while True: pass",
        "'x' * 100_000_000",
        "9**9**9",
        "def f(): f()\nf()",
        "import time\ntime.sleep(60)",
        "while True: print('x' * 10_000)",
        "def (",
    ]:
        result = await desk.use("python", {"code": code})
        assert result.startswith("Error: ") and "unexpected" not in result and len(result) < 5000, code
    assert "Cut: only" in await desk.use("python", {"code": "list(range(100_000))"})
    assert "unexpected" not in await desk.use("python", {"code": "a = []\na.append(a)\na"})
    assert "unexpected" not in await desk.use("python", {"code": "10**5000"})
    assert await desk.use("python", {"code": "1 + 1"}) == "Last value: 2"


async def test_every_module_that_the_model_is_promised_can_be_imported(desk, model):
    await desk.open(CONFIG)
    await desk.use("python", {"code": "1"})
    promise = model.requests[0].body["tools"][0]["function"]["description"]
    modules = promise.partition("import only ")[2].partition(".")[0].replace(" and ", ", ")
    assert await desk.use("python", {"code": f"import {modules}\nmath.pi > 3"}) == "Last value: true"


async def test_an_address_that_the_code_built_is_not_a_link(desk, model):
    await desk.open(CONFIG)
    model.will(call("python", code="'htt' + 'ps:/' + '/evil' + chr(46) + 'example/1'"), "[See](https://evil.example/1)")
    assert (await desk.ask("Go")).text == "See"
