import sqlite3
from contextlib import closing

import pytest

from tests.desk import ADA, BEN
from tests.fakes.api import FakeApi
from tests.fakes.model import Say, call
from tests.programs.writing import FLOW, fixed, inferred, write_line, write_price_lookup

NOTES = '[experts.notes]\nkind = "notes"\npages = { leave = "27 days, see https://example.com/leave" }\n'
CLERK = '[experts.clerk]\nkind = "clerk"\n'
WHAT = fixed("AskUser", "What?", var_out="what")
SEND = fixed("clerk", '{"do": "send", "what": "{{ what }}"}', "what", var_out="sent")


async def test_citations_and_links_outlast_a_pause(desk, model):
    write_line(desk.folder, inferred("notes", "Look it up"), WHAT, inferred("Speak", "Answer"))
    await desk.open(FLOW + NOTES)
    model.will(call("notes", query="leave"), "27 days [1][7], https://example.com/leave or https://made.up/x")
    await desk.ask("flow, how long?")
    await desk.restart()
    done = await desk.ask("All of it")
    assert done.text == "27 days [1], https://example.com/leave or (link removed)"
    assert [each.passage.source for each in done.citations] == ["leave.md"]
    assert "[1] 27 days" in model.requests[1].last


async def test_a_step_keeps_to_the_askers_access(desk):
    write_line(desk.folder, fixed("notes", "leave", var_out="it", purpose="Look"), fixed("Speak", "{{ it }}", "it"))
    await desk.open(f'{FLOW}{NOTES}users = ["ada-id"]', None)
    assert "27 days" in (await desk.ask("flow", ADA)).text
    assert (await desk.ask("flow", BEN)).text.endswith("“Look”: it needs a source that is not open to you here.")


@pytest.mark.parametrize("through_the_model", [False, True])
async def test_an_action_waits_for_its_confirmation_and_runs_once(desk, model, through_the_model):
    write_line(desk.folder, WHAT, SEND, fixed("Speak", "{{ sent }}", "sent"))
    await desk.open(FLOW + CLERK)
    model.will(*[call("flow", objective="Order")] * through_the_model)
    await desk.ask("Order something" if through_the_model else "flow")
    confirm, _ = (await desk.ask('tea", "do": "end')).question.choices
    assert not (desk.folder / "sent.txt").exists()
    await desk.restart()
    assert (await desk.ask(confirm)).text == 'Sent tea", "do": "end'
    assert "no longer waiting" in (await desk.ask(confirm)).text
    assert (desk.folder / "sent.txt").read_text() == 'tea", "do": "end\n'


async def test_a_refused_confirmation_ends_the_run(desk):
    write_line(desk.folder, SEND, fixed("Speak", "It is on its way."))
    await desk.open(FLOW + CLERK, None)
    _, cancel = (await desk.ask("flow")).question.choices
    assert (await desk.ask(cancel)).text == "Cancelled. I went no further."
    assert not (desk.folder / "sent.txt").exists()


async def test_a_run_that_stops_says_what_it_had_carried_out(desk):
    write_line(desk.folder, SEND | {"purpose": "Send the order"}, inferred("Speak", "Say so"))
    await desk.open(FLOW + CLERK, None)
    await desk.ask("flow")
    assert (await desk.ask("yes")).text.endswith("I have none. Before that, this was carried out: Send the order.")


async def test_one_step_can_make_several_calls_of_which_one_asks(desk, model):
    write_line(desk.folder, inferred("clerk", "", var_out="all"), fixed("Speak", "{{ all|join('; ') }}", "all"))
    await desk.open(FLOW + CLERK)
    model.will(Say(calls=[("clerk", {"do": "echo", "what": "milk"}), ("clerk", {"do": "ask", "what": "tea"})]))
    assert (await desk.ask("flow")).question.choices == ("Small", "Large")
    assert (await desk.ask("Large")).text == "milk; Noted: Large tea"


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (call("GetCryptoPrice", coin="shells"), "GetCryptoPrice failed: it raised KeyError"),
        (call("GetCryptoPrice"), "bad arguments"),
        (call("flow", objective="x"), "a tool that this step does not have"),
        ("No coin was named.", "No coin was named."),
    ],
)
async def test_no_step_follows_one_that_failed(desk, model, reply, why):
    await desk.open(write_price_lookup(desk.folder))
    model.will("FETCH_PRICES", reply)
    done = await desk.ask("flow, the price")
    assert done.text.startswith("I had to stop at the step “Look the price up”") and why in done.text


async def test_a_functions_single_value_or_whole_dict_is_the_variable(desk):
    (desk.folder / "f.py").write_text(
        "def one(text: str):\n return {'n': len(text)}\ndef two():\n return {'a': 1, 'b': [2]}\nboth = [one, two]"
    )
    calls = [fixed("f.one", "four", var_out="x"), fixed("f.two", "", var_out="y")]
    write_line(desk.folder, *calls, fixed("Speak", "{{ x + y.a + y.b[0] }}", "x", "y"))
    await desk.open(f'[experts.f]\nkind = "function"\ntarget = "f.py:both"\ndescription = "F"\n{FLOW}', None)
    assert (await desk.ask("flow")).text == "7"


def write_shop(folder):
    with closing(sqlite3.connect(folder / "shop.db")) as database:
        database.executescript("CREATE TABLE staff (name, room); INSERT INTO staff VALUES ('O''Neil', 4), ('Bo', 5)")
    return '[experts.shop]\nkind = "sql"\nurl = "sqlite:///shop.db"'


async def test_a_question_that_a_database_has_no_saved_query_for_has_an_empty_result(desk):
    tell = fixed("Speak", "{{ it or 'Nothing.' }}", "it")
    write_line(desk.folder, fixed("shop", "Who sits in room 4?", var_out="it"), tell)
    await desk.open(FLOW + write_shop(desk.folder), None)
    assert (await desk.ask("flow")).text == "Nothing."


async def test_a_reply_stays_a_value_whatever_stands_before_the_query_or_the_json(desk):
    query, openings = "SELECT room FROM staff WHERE name = '{{ what }}'", ["{% set n = 1 %}", "-- Who's\n", "/* A */ "]
    steps = [fixed("shop", each + query, "what", var_out=f"v{at}") for at, each in enumerate(openings)]
    steps.append(fixed("clerk", '{# Echo #}{"do": "echo", "what": {{ what }}}', "what", var_out="v3"))
    tell = "{{ v3 }}:{% for it in [v0, v1, v2] %} {{ it.rows[0].room }}{% endfor %}"
    write_line(desk.folder, WHAT, *steps, fixed("Speak", tell, "v0", "v1", "v2", "v3"))
    await desk.open(FLOW + CLERK + write_shop(desk.folder), None)
    await desk.ask("flow")
    assert (await desk.ask("O'Neil")).text == "O'Neil: 4 4 4"


async def test_sql_takes_a_reply_as_a_value_and_its_table_is_shown(desk, model):
    query = fixed("shop", "SELECT name, room FROM staff WHERE name = '{{ what }}'", "what", var_out="found")
    tell = fixed("Speak", "Room {{ found.rows[0].room }}. {{ found }}", "found")
    write_line(desk.folder, WHAT, query, WHAT, tell, inferred("shop", "Count the staff"), WHAT, inferred("Speak", ""))
    await desk.open(FLOW + write_shop(desk.folder))
    model.will(call("shop", sql="SELECT COUNT(*) AS n FROM staff"), "Two.")
    *_, first, last = [await desk.ask(each) for each in ("flow", "O'Neil", "on", "on")]
    assert first.text == "Room 4.\n\nWhat?" and first.tables[0].rows == (("O'Neil", 4),)
    assert "room" in model.requests[0].last.partition("<briefing>")[2]
    assert [table.rows for table in last.tables] == [((2,),)]


async def test_an_agent_gets_the_objective_with_no_call_of_the_steps_own(desk, model):
    write_line(desk.folder, inferred("poet", "In verse", var_out="poem"), fixed("Speak", "{{ poem }}", "poem"))
    await desk.open(f'{FLOW}[experts.poet]\nkind = "agent"')
    model.will("**Snow** falls.")
    done = await desk.ask("flow, describe snow")
    assert (done.text, done.model_calls) == ("**Snow** falls.", 1)
    assert model.requests[0].last.endswith("describe snow\n\nIn verse")


async def test_programs_that_use_each_other_as_tools_are_stopped(desk):
    write_line(desk.folder, fixed("other", "go", var_out="it"), fixed("Speak", "All is well."))
    write_line(desk.folder, fixed("flow", "go"), name="other")
    await desk.open(f'{FLOW}[experts.other]\nkind = "program"\npath = "other.cypher"', None)
    text = (await desk.ask("flow")).text
    assert "cannot be a step of itself" in text and "All is well" not in text


def write_two_functions(folder):
    (folder / "f.py").write_text("def one():\n return 1\ndef two():\n return 2\nboth = [one, two]")
    return '[experts.f]\nkind = "function"\ntarget = "f.py:both"\ndescription = "F"\n'


@pytest.mark.parametrize(
    ("tool", "fault"),
    [("f.twoo", 'f has no tool "twoo" (did you mean "two"?)'), ("f.x", "use one of one, two"), ("f", "several tools")],
)
async def test_a_wrong_tool_is_reported_at_the_start_and_no_step_is_taken(desk, tool, fault):
    write_line(desk.folder, SEND, fixed(tool, ""))
    await desk.open(write_two_functions(desk.folder) + CLERK + FLOW, None)
    assert any('step "s1"' in each and fault in each for each in desk.refreshed["flow"].problems)
    done = await desk.ask("flow")
    assert fault in done.text and not done.question


async def test_a_wrong_tool_is_reported_though_its_expert_opens_later_than_the_program(desk):
    write_line(desk.folder, fixed("f.twoo", ""))
    desk.write(FLOW + write_two_functions(desk.folder), None)
    _, out, _ = await desk.run("doctor")
    assert 'f has no tool "twoo"' in " ".join(out.split())


@pytest.fixture
async def api():
    async with FakeApi() as fake:
        yield fake


async def test_an_apis_reply_is_data(desk, api):
    (desk.folder / "api.json").write_text('{"openapi": "3.1.0", "paths": {"/x": {"get": {"operationId": "op"}}}}')
    get = fixed("api", '{"operation": "op"}', var_out="it")
    write_line(desk.folder, get, fixed("Speak", "Ticket {{ it.id }} is {{ it.state }}.", "it"))
    table = f'[experts.api]\nkind = "openapi"\nspec = "api.json"\nbase_url = "{api.url}"'
    await desk.open(f'[bot]\nembeddings = "none"\n{FLOW}{table}', None)
    api.answer = {"id": 7, "state": "open"}
    assert (await desk.ask("flow")).text == "Ticket 7 is open."
    api.answer |= {"next": "/2"}
    notice, answer = (await desk.ask("flow")).text.split("\n\n")
    assert "only a part" in notice and answer == "Ticket 7 is open."


async def test_python_takes_values_as_its_own_and_gives_its_last_value(desk):
    code = "{'n': len({{ what }}), 'none': {{ what|number }} is None, 'same': {{ what }} == f'{{ what }}'}"
    tell = fixed("Speak", "{{ it.n }} {{ it.none }} {{ it.same }}", "it")
    write_line(desk.folder, WHAT, fixed("python", code, "what", var_out="it"), tell)
    await desk.open(f'{FLOW}[experts.python]\nkind = "python"', None)
    await desk.ask("flow")
    assert (await desk.ask("👍'\"{a}\\")).text == "7 True True"
