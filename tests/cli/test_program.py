import re
import runpy
from contextlib import chdir

from askdesk.sample import write_sample
from tests.fakes.model import call
from tests.manual import example, section
from tests.office import CLERK
from tests.programs.writing import SAMPLES, fixed, write_line


async def test_check_passes_the_samples_and_names_each_fault(desk):
    write_sample(desk.folder)
    write_line(desk.folder, fixed("Speek", "Hello"), name="broken")
    shipped = ["purchase", "programs/clarifying", "programs/price_lookup"]
    status, out, _ = await desk.run("program", "check", "broken.cypher", *shipped)
    assert status == 1 and out.splitlines() == [
        'broken.cypher, line 6: step "s0" uses the unknown tool "Speek" (did you mean "Speak"?)',
        "purchase: sound, 8 steps, needs no model",
        "programs/clarifying: sound, 5 steps, needs a model",
        "programs/price_lookup: sound, 3 steps, needs a model",
    ]
    status, out, _ = await desk.run("program", "draw", "purchase")
    assert status == 0 and out.startswith("flowchart TD") and '-->|"UNCLEAR"|' in out


async def test_run_prints_numbered_steps_and_reads_replies(desk):
    desk.write("", None)
    write_line(desk.folder, fixed("AskUser", "Who?", var_out="who"), fixed("Speak", "Hi {{ who }}", "who"))
    status, out, error = await desk.run("program", "run", "main.cypher", "greet", "me", stdin="Bo\n")
    assert status == 0 and "End: finished. Model calls: 0." in error
    assert out.startswith("--- Step 0 ---\nCall Program: main\nProgram Purpose: greet me\n\nWho?\n--- Step 1 ---\n")
    assert out.endswith("--- Step 3 ---\nEnd Program: main\n\nHi Bo\n")
    status, _, error = await desk.run("program", "run", "main.cypher")
    assert status == 1 and "left at a question" in error


async def test_a_simulated_run_is_unattended(desk, model):
    desk.write("")
    model.will("CLARIFY", "Where to?", "Svalbard", "Packing for Svalbard", "A down jacket.")
    options = ["--simulate", "--profile", "Goes north"]
    status, out, error = await desk.run("program", "run", str(SAMPLES / "clarifying"), "What to pack?", *options)
    assert status == 0 and "Model calls: 4, and 1 for the simulated user" in error
    assert re.findall(r"--- Step (\d) ---", out) == list("01234567") and "Simulated user: Svalbard" in out
    assert "Decision Question: Does a useful" in out and "Decision: CLARIFY" in out


async def test_a_simulated_user_cannot_change_the_world(desk, model):
    desk.write(CLERK)
    write_line(desk.folder, fixed("clerk", '{"do": "send", "what": "tea"}'))
    model.will("yes")
    status, out, _ = await desk.run("program", "run", "main.cypher", "--simulate")
    assert status == 0 and "Not carried out" in out and not (desk.folder / "sent.txt").exists()


async def test_the_shipped_price_lookup_reads_the_samples_prices(desk, model):
    write_sample(desk.folder)
    function = 'kind = "function"\ntarget = "programs/price_lookup/prices.py:get_price"'
    await desk.open(f'[bot]\nprogram = "programs/price_lookup"\n[experts.get_price]\n{function}')
    model.will("FETCH_PRICES", call("get_price", product="tents"), "From 320 euros.")
    await desk.ask("What do tents cost?")
    assert '{"Varde 2 Tent": 320.0, "Varde 4 Tent": 440.0}' in model.requests[-1].last


async def test_the_manuals_program_runs_and_is_the_one_that_its_python_builds(desk):
    await desk.open(example("programs.md", "Programs", desk.folder), None)
    *_, done = [await desk.ask(each) for each in ("visitor", "Kim", "Zurich")]
    assert done.text == "Meet Kim at the front desk in Zurich."
    code = re.search(r"(?s)```python\n(.*?)```", section("programs.md", "In Python"))[1]
    (desk.folder / "build.py").write_text(code, encoding="utf-8")
    edition = desk.expert("visitor").library.edition
    (desk.folder / "visitor.cypher").unlink()
    with chdir(desk.folder):
        runpy.run_path("build.py")
    await desk.restart()
    assert desk.expert("visitor").library.edition == edition
