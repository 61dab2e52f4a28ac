import asyncio
import json
import sqlite3
from contextlib import closing
from textwrap import dedent

import pytest

from askdesk.errors import ConfigError
from askdesk.evaluation.cases import Case, read_suite
from askdesk.evaluation.export import add_cases
from askdesk.evaluation.report import Verdict
from askdesk.evaluation.rows import same_rows
from askdesk.evaluation.runner import Runner
from askdesk.events import Table
from askdesk.settings import Settings
from askdesk.state.feedback import Remark
from tests.fakes.model import Fail, Say, call
from tests.office import CLERK, NOTES
from tests.programs.writing import CLARIFYING, CLARIFYING_STEPS, FLOW, fixed, write_line


async def run(desk, cases, **options):
    (path := desk.folder / "cases.toml").write_text(dedent(cases), encoding="utf-8")
    suite = read_suite(path, desk.brain.settings)
    return await Runner(desk.brain, stand_ins=suite.stand_ins, **options).run(suite.case)


async def faults_of(desk, ask, checks):
    """What is wrong, for each of the checks."""
    cases = "".join(f"[[case]]\nname = '{at}'\nask = {json.dumps(ask)}\n{each}\n" for at, each in enumerate(checks))
    return {check: "; ".join(report.faults) for check, report in zip(checks, await run(desk, cases), strict=True)}


async def test_each_check_passes_a_right_answer_and_says_what_is_wrong_with_another(desk, model):
    await desk.open(NOTES)
    model.always = "You get **127.5**  days\\_off, worth -€1,200 in 10-15 weeks [1], or kr 13 500. VPN接続を"
    expected = {
        'holds = ["127.5 DAYS_off", "worth"]': "",
        'holds = "27"': 'holds: "27" is not in the answer',
        'holds = "ou get"': 'holds: "ou get" is not in the answer',
        'holds = ["week", "VPN", "接続"]': "",
        'lacks = "ou get"': 'lacks: "ou get" is in the answer',
        'lacks = ["127", "hotel"]': "",
        'lacks = "days"': 'lacks: "days" is in the answer',
        "number = [127.5, -1200, 15, 13500]": "",
        "number = 127\ntolerance = 0.5": "",
        "number = 1": "number: 1 is not among [127.5, -1200, 10, 15, 13, 500, 13500]",
        'experts = "notes"': "",
        "experts = []": "experts: it used notes",
        'source = "leave.md"': "",
        'source = "ave.md"': "source: it cited leave.md",
        'source = "leave.md"\npage = 2': "source: it cited leave.md",
        "declined = false": "",
        "declined = true": "declined: it did not decline",
        "asks = true": "asks: it asked no question",
        "most_model_calls = 1": "",
        "most_model_calls = 0": "most_model_calls: it made 1",
        'rows = "SELECT 1"': "rows: the answer has no table",
    }
    assert await faults_of(desk, "How much leave?", expected) == expected


async def test_a_source_is_checked_with_its_page(desk):
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    (desk.folder / "docs/hr").mkdir(parents=True)
    with rc_context({"pdf.fonttype": 42}), PdfPages(desk.folder / "docs/hr/book.pdf") as pdf:
        for words in ("The canteen opens at noon.", "Everyone gets 27 vacation days a year."):
            (page := Figure()).text(0.1, 0.5, words)
            pdf.savefig(page)
    await desk.open('[experts.docs]\nkind = "documents"\npath = "docs"\nembeddings = "none"', None)
    expected = {'source = "book.pdf"\npage = 2': "", "page = 1": "source: it cited hr/book.pdf, page 2"}
    assert await faults_of(desk, "How many vacation days?", expected) == expected


async def test_rows_are_those_of_the_owners_query_also_past_the_rows_shown(desk):
    with closing(sqlite3.connect(desk.folder / "shop.db")) as database, database:
        database.execute("CREATE TABLE t (id INTEGER, name TEXT)")
        database.executemany("INSERT INTO t VALUES (?, ?)", [(at, f"n{at}") for at in range(9)])
    await desk.open('[experts.shop]\nkind = "sql"\nurl = "sqlite:///shop.db"\nmax_rows = 4', None)
    right = {
        'rows = "SELECT name, CAST(id AS TEXT) FROM t"': True,
        'rows = "SELECT * FROM (SELECT * FROM t ORDER BY id)"': True,
        'rows = "SELECT * FROM t ORDER BY id"': False,
        'rows = "SELECT * FROM t WHERE id > 0"': False,
        'rows = "SELECT 8 - id, name FROM t"': False,
        'rows = "SELECT name FROM t"': False,
        'rows = "SELECT name FROM t"\nextra_columns = true': True,
    }
    faults = await faults_of(desk, "shop, SELECT id, name FROM t ORDER BY id DESC", [*right, 'rows = "DELETE FROM t"'])
    assert "gave no table" in faults.pop('rows = "DELETE FROM t"')
    assert {check: not fault for check, fault in faults.items()} == right


@pytest.mark.parametrize(
    ("wanted", "found", "tolerance", "same"),
    [
        ([(0.00001,)], [(0.00004,)], 0, False),
        ([(0.1 + 0.2, 2.5), (0.3, 1.5)], [(0.3, 2.5), (0.1 + 0.2, 1.5)], 0, True),
        ([(1 / 3,), (None,), ("a",)], [("a",), (0.3333,), (None,)], 0, True),
        ([(10**15,)], [(10**15 + 1,)], 0, False),
        ([(1 / 3,)], [(0.33,)], 0, False),
        ([(0.331, 2024), (0.332, 2023)], [(2023, 0.33), (2024, 0.33)], 0.01, True),
        ([(0.331, 2024), (0.5, 2023)], [(2023, 0.33), (2024, 0.5)], 0.01, False),
    ],
)
def test_numbers_in_rows_agree_within_the_tolerance(wanted, found, tolerance, same):
    tables = [Table(expert="shop", query="", columns=("c",) * len(it[0]), rows=tuple(it)) for it in (wanted, found)]
    assert same_rows(*tables, tolerance=tolerance) == same


async def test_an_answer_that_only_reports_a_fault_does_not_pass_for_what_it_lacks(desk, model):
    await desk.open(f'{CLARIFYING}{CLERK}[experts.shelf]\nkind = "notes"\nbroken = true')
    model.always = lambda it: "Sorry." if "Error: " in it.last or not it.tools else call("clerk", do="crash")
    for ask, fault in {
        "guide, hm": "guide stopped before its end",
        "Pay?": "shelf failed",
        "clerk, go": "clerk failed",
    }.items():
        assert await faults_of(desk, ask, ["lacks = '90000'"]) == {"lacks = '90000'": f"fault: {fault}"}
    assert await faults_of(desk, "guide, hm", ["holds = 'had to stop'"]) == {"holds = 'had to stop'": ""}


async def test_a_script_is_checked_turn_by_turn_and_by_its_steps(desk):
    write_line(desk.folder, fixed("AskUser", "Who?", var_out="who"), fixed("Speak", "Hi {{ who }}", "who"))
    await desk.open(FLOW, None)
    script = (
        '[[case]]\nholds = "Who?"\n[[case.turn]]\nask = "flow"\nasks = true\n[[case.turn]]\nask = "Bo"\nholds = "Who?"'
    )
    (report,) = await run(desk, script)
    assert report.faults == ['turn 2, holds: "Who?" is not in the answer']
    took = "steps: it took call main, AskUser, Speak, end main"
    expected = {
        'steps = ["call main", "s0", "Speak", "end main"]': "",
        'steps = ["...", "Speak", "..."]': "",
        'steps = ["call main", "AskUser", "Speak"]': took,
        'steps = ["...", "Speak", "...", "AskUser", "..."]': took,
    }
    assert await faults_of(desk, ["flow", "Bo"], expected) == expected


async def test_a_simulated_user_answers_from_the_profile_and_is_counted_apart(desk, model):
    await desk.open(CLARIFYING)
    model.will("CLARIFY", "Where to?", "Svalbard", "Packing for Svalbard", "A down jacket.")
    case = f"[[case]]\nask = 'guide, what to pack?'\nprofile = 'Goes north'\nsteps = {CLARIFYING_STEPS}"
    (report,) = await run(desk, case)
    assert report.passed and report.simulated and (report.model_calls, report.examiner_calls) == (4, 1)
    assert "Goes north" in model.requests[2].text and "Assistant: Where to?" in model.requests[2].last
    assert not any("Goes north" in each.text for each in model.requests[3:])


async def test_a_simulated_user_pursues_a_goal_and_a_rubric_is_labelled(desk, model):
    await desk.open(NOTES)
    model.will("How much leave?", "27 days [1].", "And the hotel?", "180 [1].", "<<done>>", "It was curt.\nFAIL")
    (report,) = await run(desk, "[[case]]\ngoal = 'Plan a trip'\nnumber = [27, 180]\nrubric = 'It is warm'")
    assert report.faults == ["rubric (model-judged): It was curt."]
    assert [each.message for each in report.turns] == ["How much leave?", "And the hotel?"]


async def test_a_bot_that_never_stops_asking_is_an_error(desk, model):
    write_line(desk.folder, *[fixed("AskUser", "More?")] * 5)
    await desk.open(FLOW)
    model.always = "Yes"
    (report,) = await run(desk, "[[case]]\nask = 'flow'\nmost_turns = 2\nholds = 'More'", simulate=True)
    assert "still asking after 2" in report.error


@pytest.mark.parametrize("needs", ["rubric = 'Kind'", "goal = 'Learn'\nholds = '27'"])
async def test_what_needs_a_model_fails_without_one(desk, needs):
    await desk.open(NOTES, None)
    (report,) = await run(desk, f"[[case]]\nask = 'How much leave?'\n{needs}")
    assert not report.passed and "needs a language model" in report.error


async def test_an_answer_that_was_quoted_because_the_model_failed_does_not_pass(desk, model):
    await desk.open(NOTES)
    model.always = Fail(401)
    for _ in range(5):  # Soon the provider is no longer even called.
        (report,) = await run(desk, "[[case]]\nask = 'How much leave?'\nnumber = 27")
        assert "27" in report.turns[0].answer and report.error.startswith("The language model ")


async def test_a_confirmed_action_is_not_carried_out_at_any_depth(desk, model):
    write_line(desk.folder, fixed("helper", "Order tea", var_out="it"), fixed("Speak", "{{ it }}", "it"))
    await desk.open(f'{FLOW}{CLERK}[experts.helper]\nkind = "agent"\nexperts = ["clerk"]')
    model.always = lambda it: "Ordered." if it.last == "Done." else call("clerk", do="send", what="tea")
    for start, reply in [("clerk, tea", "yes"), ("flow", "Confirm")]:
        (report,) = await run(desk, f"[[case]]\nask = ['{start}', '{reply}']\nholds = ['Please confirm', 'Ordered']")
        assert report.passed and "tea" in report.turns[1].not_carried_out[0]
    assert not (desk.folder / "sent.txt").exists()


async def test_an_expert_with_a_stand_in_is_never_called(desk):
    write_line(desk.folder, fixed("clerk", '{"do": "crash"}', var_out="it"), fixed("Speak", "No. {{ it }}", "it"))
    await desk.open(FLOW + CLERK, None)
    (report,) = await run(desk, "stand_ins = { clerk = '{\"ticket\": 42}' }\n[[case]]\nask = 'flow'\nholds = 'No. 42'")
    assert report.passed


async def test_a_scorer_adds_checks_and_its_fault_costs_only_its_case(desk):
    await desk.open(NOTES, None)

    def scorer(case, transcript):
        yield Verdict(check="cited", passed=transcript[-1].done.citations[0].number == 1)

    cases = [Case(ask="Parking?"), Case(ask="Leave?")]
    broken, sound = await Runner(desk.brain, scorer=scorer).run(cases)
    assert "IndexError" in broken.error and sound.verdicts == [Verdict(check="cited", passed=True)]


async def test_cases_run_side_by_side_each_as_its_own_asker(desk, model):
    await desk.open(f'{NOTES}groups = ["hr"]\n{CLERK}')
    both = asyncio.Event()

    def once_both_have_asked(request):
        if len(model.requests) == 2:
            both.set()
        return Say([both, "27" if "27 days" in request.text else "Unknown"])

    model.always = once_both_have_asked
    cases = "[[case]]\nask = 'My leave?'\ngroups = 'HR'\nholds = '27'\n[[case]]\nask = 'Your leave?'\nlacks = '27'"
    assert [each.passed for each in await run(desk, cases)] == [True, True]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "holds no case"),
        ("[case]\nask = 'a'", "holds no case"),
        ("[[case]\n", "is not valid TOML"),
        ("[[cases]]\nask = 'a'", r'cases: unknown key \(did you mean "case"'),
        ("version = 2", "version: should be 1"),
        ("[[case]]\nask = 'a'\nhold = 'b'", r'case 1: hold: unknown key \(did you mean "holds"'),
        ("[[case]]\nask = 'a'\ntolerance = 1", "case 1: checks nothing"),
        ("[[case]]\nask = 'a'\nholds = ''", "case 1: holds.0: should not be empty"),
        ("[[case]]\nholds = 'a'", "case 1: give it a question"),
        ("[[case]]\nask = 'a'\nexperts = 'nots'", r'case 1: no expert "nots" \(did you mean "notes"'),
        ("[[case]]\nask = 'a'\nnumber = 1\n" * 2, 'case 1: another is called "a" too'),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, fault):
    (path := tmp_path / "cases.toml").write_text(text)
    with pytest.raises(ConfigError, match=f"^cases.toml: {fault}"):
        read_suite(path, Settings(experts={"notes": {}}))


@pytest.mark.parametrize("asks", ["ask = ['Leave?', 'Yes']", "[[case.turn]]\nask = 'Leave?'"])
def test_a_thumbs_down_never_gives_two_cases_one_name(tmp_path, asks):
    (path := tmp_path / "cases.toml").write_text(f"[[case]]\nholds = '27'\n{asks}")
    remark = Remark(question="Leave?", answer="None.", verdict="dislike")
    add_cases(path, [remark], judged=False)
    assert [each.title for each in read_suite(path, Settings()).case] == ["Leave?"]
