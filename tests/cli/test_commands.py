import json
import re
import signal
import subprocess
import sys

import pytest

from tests.fakes.model import call
from tests.needs import ROOT

CONFIG = """
[experts.docs]
kind = "notes"
pages = { hotel = "Hôtels cost 180 €.\\u001b[2J" }

[experts.secrets]
kind = "notes"
groups = ["board"]
pages = { chair = "The chair earns 900." }

[experts.calculator]
kind = "calculator"

[experts.clerk]
kind = "clerk"
"""


async def test_ask_prints_the_answer_and_its_sources_and_no_control_character(desk):
    desk.write(CONFIG, None)
    status, out, _ = await desk.run("ask", "What", "about a hotel?")
    assert status == 0
    assert "Hôtels cost 180 €." in out
    assert "[1] hotel (hotel.md)" in out
    assert "\x1b" not in out


async def test_ask_reads_a_question_a_line_and_prints_an_object_for_each(desk):
    desk.write(CONFIG, None)
    lines = f"\ufeffWhat is 10% of 400?\r\n\n{'x' * 30_000}\nthe chair?\n"
    status, out, _ = await desk.run("ask", "--json", "--group", "Board", "-", stdin=lines)
    total, refused, chair = map(json.loads, out.splitlines())
    assert ("40" in total["text"], total["experts"], total["model_calls"]) == (True, ["calculator"], 0)
    assert {"text", "experts", "model_calls", "elapsed_ms", "citations", "tables"} <= set(chair)
    assert chair["citations"][0].items() >= {"number": 1, "source": "chair.md", "page": None}.items()
    assert (status, "limit is 20,000" in refused["error"]) == (2, True)


async def test_verbose_shows_each_step_with_its_time_and_tokens(desk, model):
    desk.write(CONFIG)
    model.will(call("docs", query="hotel"), "180 [1].")
    _, out, error = await desk.run("ask", "--verbose", "What may a room cost?")
    assert out.startswith("180 [1].")
    assert len(re.findall(r"\d+ ms  model model call, 100 tokens in, 10 out", error)) == 2
    assert re.search(r'\d+ ms  docs call: \{"query": "hotel"\}', error)
    assert "200 tokens in, 20 out: model calls: 2" in error


async def test_chat_keeps_a_history_goes_on_after_a_pause_and_starts_afresh(desk, model):
    desk.write(CONFIG)
    model.will(call("clerk", do="ask", what="pizza"), "A large one it is.", "Pizza.", "Hello.")
    status, out, _ = await desk.run("chat", stdin="help\nOrder lunch\nLarge\nWhat did I order?\nnew\nHi\nexit\n")
    assert status == 0
    assert re.search(r"(?s)Takes orders.*Which size of pizza\?\nSmall / Large\nA large one it is.*afresh", out)
    assert "secrets" not in out
    assert "Noted: Large pizza" in model.requests[2].text
    assert "pizza" not in model.requests[3].text


async def test_a_mistake_in_the_config_is_one_line_and_status_2(desk):
    desk.write("[bot]\nnmae = 'x'", None)
    assert await desk.run("ask", "Hi") == (2, "", 'askdesk.toml: bot.nmae: unknown key (did you mean "name"?)\n')


async def test_index_reports_what_it_read(desk):
    (desk.folder / "docs").mkdir()
    (desk.folder / "docs" / "a.md").write_text("# Hotels\n\nThey cost 180 euros.")
    (desk.folder / "docs" / "broken.pdf").write_text("not a PDF")
    desk.write('[experts.docs]\nkind = "documents"\npath = "docs"\nembeddings = "none"', None)
    _, out, error = await desk.run("index")
    assert out.startswith("docs: 1 file")
    assert "broken.pdf" in error


async def test_init_writes_a_sample_and_never_overwrites(desk):
    (desk.folder / "docs").mkdir()
    (desk.folder / "docs" / "mine.md").write_text("Mine")
    status, out, _ = await desk.run("init")
    assert (status, "Left as they were" in out) == (0, True)
    assert [each.name for each in (desk.folder / "docs").iterdir()] == ["mine.md"]
    assert (desk.folder / "sales.db").exists()
    (desk.folder / "askdesk.toml").write_text("# Mine")
    status, _, error = await desk.run("init")
    assert (status, "exists already" in error) == (2, True)
    assert (desk.folder / "askdesk.toml").read_text() == "# Mine"


async def test_with_no_model_langchain_is_never_imported(desk):
    config = desk.write('[experts.calculator]\nkind = "calculator"', None)
    command = [sys.executable, "-X", "importtime", "-m", "cli", "ask", "--config", str(config), "Who knows?"]
    run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "Not found" in run.stdout
    assert not re.findall(r"\| +(langchain\w*|openai|numpy|sqlalchemy)$", run.stderr, re.MULTILINE)


async def test_a_question_may_start_with_a_minus_but_a_mistyped_option_is_no_question(desk):
    desk.write(CONFIG, None)
    assert "-2" in (await desk.run("ask", "-5+3"))[1]
    assert await desk.run("ask", "--jsno", "Hi") == (2, "", "No such option: --jsno\n")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a Unix signal")
async def test_ctrl_c_ends_ask_while_it_waits_for_a_line(desk):
    config = desk.write('[experts.calculator]\nkind = "calculator"', None)
    start = "import signal, cli; signal.signal(signal.SIGINT, signal.default_int_handler); cli.main()"
    command = [sys.executable, "-c", start, "ask", "--config", str(config), "-"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b"1+1\n")
        assert b"2" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


async def test_chat_remembers_a_preference_past_new_until_it_is_dropped(desk, model):
    desk.write(CONFIG)
    model.will("In kroner.", "Still kroner.", "In euros.")
    lines = "Remember that I work in Oslo. Which currency?\nnew\nWhich?\npreferences\nforget preference 1\nAnd now?\n"
    _, out, _ = await desk.run("chat", stdin=lines + "forget me\n")
    assert re.search(r"(?s)I will remember.*In kroner.*1\. I work in Oslo.*I have forgotten.*Nothing is stored", out)
    assert ["remember: I work in Oslo" in each.text for each in model.requests] == [True, True, False]


async def test_in_chat_a_choice_that_is_spelt_like_a_command_is_the_reply(desk):
    (desk.folder / "bike.cypher").write_text("""CREATE
        (ask:Action {id: "ask", purpose: "Ask", tool: "AskUser", prompt: "Which?", choices: ["New", "Used"],
            disable_inference: true}),
        (say:Action {id: "say", purpose: "Say", tool: "Speak", prompt: "Ordered.", disable_inference: true}),
        (start)-[:NEXT]->(ask), (ask)-[:NEXT]->(say), (say)-[:NEXT]->(end)""")
    desk.write('[experts.bike]\nkind = "program"\npath = "bike.cypher"', None)
    _, out, _ = await desk.run("chat", stdin="bike\nnew\nbike\n/new\n")
    assert re.findall("Ordered|afresh", out) == ["Ordered", "afresh"]


async def test_init_from_a_folder_writes_a_config_for_its_files_and_no_sample(desk):
    files = desk.folder / "Büro ${X} & Co's (2026)"
    files.mkdir()
    (files / "kitchen.md").write_text("# Kitchen\n\nThe dishwasher is emptied on Fridays.")
    (files / "costs.csv").write_text("item,amount\nTent,1200\n")
    assert (await desk.run("init", "bot", "--from", files.name))[0] == 0
    assert {each.name for each in (desk.folder / "bot").iterdir()} == {"askdesk.toml", ".gitignore"}
    assert ".env" in (desk.folder / "bot/.gitignore").read_text().split()
    questions = "When is the dishwasher emptied?\nSELECT amount FROM costs\n"
    _, out, _ = await desk.run("ask", "--config", "bot", "-", stdin=questions)
    assert re.search("(?s)Fridays.*1,200", out)


async def test_init_from_a_folder_never_passes_over_its_config(desk):
    desk.write(CONFIG, None)
    status, _, error = await desk.run("init", "bot", "--from", ".")
    assert (status, "of its own" in error, (desk.folder / "bot").exists()) == (2, True, False)


async def test_many_unreadable_files_do_not_bury_an_answer_and_no_name_drives_the_terminal(desk):
    (desk.folder / "docs").mkdir()
    for name in ["a", "b", "c", "d", "e" if sys.platform == "win32" else "e\x1b[2J"]:
        (desk.folder / "docs" / f"{name}.doc").write_text("Old")
    desk.write('[experts.docs]\nkind = "documents"\npath = "docs"\nembeddings = "none"', None)
    assert "and 2 more, which askdesk index lists" in (await desk.run("ask", "Hi"))[2]
    _, _, listed = await desk.run("index")
    assert (listed.count(".doc:"), "\x1b" in listed) == (5, False)


async def test_the_version_is_shown(desk):
    assert re.fullmatch(r"askdesk \d+\.\d+\S*\n", (await desk.run("--version"))[1])
