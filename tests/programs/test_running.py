import asyncio
import json
import shutil
import time
from pathlib import Path

import pytest

from askdesk.asker import Asker
from askdesk.errors import ConfigError
from askdesk.events import MODEL_CALL
from askdesk.programs import Action, Decision, GraphProgram, Program
from askdesk.state.conversation import Conversation, Waiting
from tests.desk import ADA, BEN, VISITOR
from tests.fakes.model import Fail, Say, call
from tests.programs.writing import (
    CLARIFYING,
    CLARIFYING_STEPS,
    FLOW,
    PRICE_STEPS,
    SAMPLES,
    fixed,
    inferred,
    taken,
    write_line,
    write_price_lookup,
)

NAME = [fixed("AskUser", "Your name?", var_out="name"), fixed("Speak", "Hello {{ name }}.", "name")]


async def test_the_price_lookup(desk, model):
    await desk.open(write_price_lookup(desk.folder))
    model.will("It names a coin.\nFETCH_PRICES", call("GetCryptoPrice", coin="bitcoin"), "It costs $61,234.")
    done = await desk.ask("flow, what does a bitcoin cost?")
    assert taken(desk) == PRICE_STEPS
    assert (done.text, done.model_calls, done.input_tokens) == ("It costs $61,234.", 3, 300)
    assert done.experts == ("flow", "GetCryptoPrice")
    assert [each.all_tools for each in model.requests] == [[], ["GetCryptoPrice"], []]
    assert "61234" in model.requests[2].last and "FETCH_PRICES" not in model.requests[2].last


async def test_the_clarifying_program_pauses_and_goes_on_after_a_restart(desk, model):
    await desk.open(CLARIFYING)
    model.will("CLARIFY", "Where are you going?")
    asked, before = await desk.ask("guide, what should I pack?"), taken(desk)
    assert asked.question.text == asked.text == "Where are you going?"
    await desk.restart()
    model.will("What to pack for Svalbard", "A down jacket.")
    done = await desk.ask("Svalbard")
    assert before + taken(desk) == CLARIFYING_STEPS
    assert (done.text, asked.model_calls + done.model_calls) == ("A down jacket.", 4)
    assert "Objective: What to pack for Svalbard" in model.requests[-1].last
    model.will("You are welcome.")
    await desk.ask("Thanks for that")
    assert "Reply: Svalbard" in model.requests[-1].text


async def test_the_model_can_start_a_program_and_what_it_said_before_asking_is_shown(desk, model):
    notes = '[experts.notes]\nkind = "notes"\npages = { leave = "27 days.", hotel = "See https://example.com/h" }\n'
    write_line(desk.folder, fixed("notes", "hotel", var_out="it"), fixed("Speak", "{{ it }}", "it"), *NAME)
    await desk.open(FLOW + notes)
    model.will(call("flow", objective="Book a room"))
    asked = await desk.ask("Book a room for my leave")
    assert asked.text == "See https://example.com/h [1]\n\nYour name?"
    assert [each.passage.source for each in asked.citations] == ["hotel.md"]
    await desk.restart()
    done = await desk.ask("Ada")
    assert (done.text, done.model_calls) == ("Hello Ada.", 0)


@pytest.mark.parametrize("start", ["flow", "@Flow", "flow, now please", "greet me!"])
async def test_a_name_or_an_example_starts_it_with_no_model(desk, start):
    write_line(desk.folder, *NAME)
    await desk.open(f'{FLOW}examples = ["Greet me"]', None)
    assert (await desk.ask(start)).question.text == "Your name?"
    assert (await desk.ask("*Ada* {{ 1 }}")).text == r"Hello \*Ada\* {{ 1 }}."
    assert not (await desk.conversation()).waiting


@pytest.mark.parametrize("config", [f'[bot]\nprogram = "flow"\n{FLOW}', '[bot]\nprogram = "main.cypher"\n'])
async def test_the_bots_program_runs_on_every_turn(desk, config):
    write_line(desk.folder, fixed("Speak", "You said {{ objective }}"))
    await desk.open(f'{config}[experts.calculator]\nkind = "calculator"', None)
    assert (await desk.ask("1 + 1")).text == "You said 1 + 1"
    assert (await desk.ask("calculator, 2 + 2")).text == "You said calculator, 2 + 2"
    assert "nothing that is open to you" in (await desk.ask("1 + 1", VISITOR)).text


async def test_a_mistake_in_the_config_stops_the_start(desk):
    write_line(desk.folder, fixed("nots", ""))
    with pytest.raises(ConfigError, match=r'bot.program: no program "flo" \(did you mean "flow"'):
        await desk.open(f'[bot]\nprogram = "flo"\n{FLOW}', None)
    with pytest.raises(ConfigError, match='step "s0" uses the unknown tool "nots"'):
        await desk.open(FLOW, None)


async def test_only_a_choice_is_taken_and_the_asker_can_cancel(desk):
    ask = fixed("AskUser", "Sure?", choices=["Yes", "Not now"], var_out="sure")
    write_line(desk.folder, ask, fixed("Speak", "{{ sure.question }} {{ sure }}", "sure"))
    await desk.open(FLOW, None)
    assert (await desk.ask("flow")).question.choices == ("Yes", "Not now")
    for _ in range(2):
        again = (await desk.ask("hm")).question
        assert again.text == "Please choose one of Yes, Not now, or say **cancel**.\n\nSure?"
    assert (await desk.ask("ok")).text == "Sure? Yes"
    await desk.ask("flow")
    assert (await desk.ask("Cancel")).text == "Cancelled. I went no further."
    assert not (await desk.conversation()).waiting


async def test_a_pause_expires(desk):
    write_line(desk.folder, *NAME)
    await desk.open(FLOW, None)
    await desk.ask("flow")
    await desk.records.update(Conversation, "test", lambda it: setattr(it.waiting["ada"], "expires", 0))
    text = (await desk.ask("Ada")).text
    assert "has expired" in text and "Hello Ada" not in text


async def test_an_edit_ends_a_paused_run_but_a_comment_or_a_broken_file_does_not(desk):
    shutil.copyfile(SAMPLES / "purchase.cypher", path := desk.folder / "main.cypher")
    text = path.read_text(encoding="utf-8").replace('"docsearch"', '"Predict"')

    async def edit(new):
        path.write_text(new, encoding="utf-8")
        return await desk.brain.panel.refresh(desk.expert("flow"), lambda *_: None)

    path.write_text(text, encoding="utf-8")
    await desk.open(FLOW, None)
    await desk.ask("flow")
    await edit(f"// A comment\n{text}")
    assert "line 1" in (await edit("CREAT")).problems[0]
    assert "What does it cost" in (await desk.ask("a saw")).text
    await edit(text.replace("5000", "6000"))
    assert "has been changed since I asked" in (await desk.ask("5500")).text
    await desk.ask("flow")
    await desk.open("", None)
    assert "has been removed" in (await desk.ask("a saw")).text


async def test_many_askers_run_one_program_at_once(desk):
    write_line(desk.folder, fixed("Speak", "Before: {{ name }}.", "name"), *NAME)
    await desk.open(FLOW, None)

    async def run(name):
        asker = Asker(name, member=True, shared=True)
        return [(await desk.ask(each, asker)).text for each in ("flow", name)]

    names = [f"user{number}" for number in range(12)]
    assert await asyncio.gather(*map(run, names)) == [["Before: .\n\nYour name?", f"Hello {it}."] for it in names]


async def test_the_step_limit_ends_a_loop_and_a_recursion(desk):
    program = GraphProgram("main")
    program.add(Decision(id="more", purpose="", question="{{ objective }}", disable_inference=True))
    program.add(Program(id="self", purpose="", program="main"))
    program.connect("start", "more")
    for label, target in {"loop": "more", "recurse": "self", "stop": "end"}.items():
        program.connect("more", target, label)
    program.connect("self", "end")
    program.save(desk.folder)
    await desk.open(f"{FLOW}max_steps = 7", None)
    for way in ("loop", "recurse"):
        done = await desk.ask(f"flow, {way}")
        assert done.text == "I stopped before the end: this procedure reached its limit of 7 steps."
        assert len(taken(desk)) == 8
    assert "“sideways” is none of LOOP, RECURSE, STOP" in (await desk.ask("flow, sideways")).text
    assert (await desk.ask("flow, stop")).text == "That was the last step."


@pytest.mark.parametrize(
    ("reply", "why"),
    [("Perhaps", "the language model chose none of FETCH_PRICES, ANSWER"), (Fail(400), "The language model ")],
)
async def test_a_decision_with_no_label_stops_the_run_after_one_call(desk, model, reply, why):
    await desk.open(write_price_lookup(desk.folder))
    model.will(reply)
    done = await desk.ask("flow, hello")
    assert done.text.startswith(f"I had to stop at the step “See whether a price is wanted”: {why}")
    assert done.model_calls == 1


async def test_model_steps_tell_telemetry_their_model_first_text_and_error(desk, model):
    await desk.open(CLARIFYING)
    model.will("ANSWER", Fail(401, message="the provider's own words"))
    await desk.ask("guide, what is an inch?")
    decision, failed = (each for each in desk.steps if each.action == MODEL_CALL)
    assert decision.model == failed.model == "openai:scripted" and decision.first_text_ms is not None
    assert (decision.failed, failed.failed, failed.error) == (False, True, "refused this bot's credentials")


async def test_a_message_that_is_only_the_mark_says_not_found(desk, model):
    await desk.open(CLARIFYING)
    model.will("ANSWER", "<<unanswered>>")
    assert (await desk.ask("guide, who owns the parrot?")).text.startswith("Not found")


async def test_a_step_that_needs_a_model_says_so(desk):
    await desk.open(CLARIFYING, None)
    assert "it needs a language model, and I have none" in (await desk.ask("guide")).text


async def test_a_message_that_the_filter_stops_is_taken_back(desk, model):
    write_line(desk.folder, fixed("Speak", "Welcome."), inferred("Speak", "Go on"))
    await desk.open(FLOW)
    model.will(Say("Something rude and more", finish="content_filter"))
    text = (await desk.ask("flow")).text
    assert text.startswith("Welcome.\n\nI had to stop") and "rude" not in text


async def test_thoughts_are_kept_in_variables_and_reach_a_decision(desk, model):
    program = GraphProgram("main")
    program.add(Action(id="a", **inferred("Predict", "Name a city", var_out="city")))
    program.add(Action(id="b", **inferred("ChainOfThought", "Country of {{ city }}?", "city", var_out="country")))
    program.add(Decision(id="c", purpose="", question="Is {{ country }} cold?", var_in=["country"]))
    program.add(Action(id="d", **fixed("Speak", "{{ city }} is in {{ country }}", "city", "country")))
    for edge in [("start", "a"), ("a", "b"), ("b", "c"), ("c", "d", "yes"), ("c", "end", "no"), ("d", "end")]:
        program.connect(*edge)
    program.save(desk.folder)
    await desk.open(f"{FLOW}history = 1")
    model.will("Oslo https://made.up/x", "It lies by a fjord.\nAnswer: Norway", "Yes")
    assert (await desk.ask("flow")).text == "Oslo (link removed) is in Norway"
    assert "Question: Is Norway cold?" in model.requests[2].last and "Oslo" not in model.requests[2].last


async def test_a_pause_is_plain_json_with_a_version(desk):
    write_line(desk.folder, *NAME)
    await desk.open(FLOW, None)
    await desk.ask("flow", BEN)
    stored = json.loads((await desk.conversation()).model_dump_json())["waiting"]
    assert list(stored) == [BEN.id] != [ADA.id]
    state = stored[BEN.id]["notes"]["rounds"][0]["calls"][0]["asked"]["state"]
    assert (state["version"], state["stack"]) == (1, [{"program": "main", "step": "s0"}])


async def test_a_run_that_version_1_paused_goes_on(desk):
    """If this fails, an upgrade would end every paused run. The sample is never written anew."""
    write_line(
        desk.folder,
        fixed("AskUser", "Your town?", var_out="town"),
        NAME[0],
        fixed("Speak", "{{ name }} of {{ town }}", "name", "town"),
    )
    await desk.open(FLOW, None)
    notes = json.loads(Path(__file__).with_name("paused-1.json").read_text(encoding="utf-8"))
    waiting = {ADA.id: Waiting(expires=time.time() + 3600, notes=notes)}
    await desk.records.update(Conversation, "test", lambda it: it.waiting.update(waiting))
    assert (await desk.ask("Ada")).text == "Ada of Oslo"
