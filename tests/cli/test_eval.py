import json
import tomllib
from xml.etree import ElementTree

from askdesk.evaluation.export import add_cases
from askdesk.sample import write_sample
from askdesk.state.feedback import Remark
from tests.cli.test_feedback import rate
from tests.manual import example
from tests.office import NOTES

CASES = """
[[case]]
name = "Leave <&> \\u001b[2J"
ask = "How much leave?"
number = 27
[[case]]
ask = "And the hotel?"
number = 200
"""


async def test_the_sample_companys_cases_and_the_manuals_pass_with_no_model(desk):
    write_sample(desk.folder)
    with (desk.folder / "cases.toml").open("a", encoding="utf-8") as file:
        file.write(example("eval.md", "Checking answers"))
    status, out, error = await desk.run("eval", "cases.toml")
    assert status == 0 and "Accuracy:    100.0%" in out, out + error


async def test_it_writes_json_and_junit_and_compares_with_an_earlier_run(desk):
    desk.write(NOTES, None)
    (desk.folder / "cases.toml").write_text(CASES)
    status, out, _ = await desk.run("eval", "cases.toml", "--json", "out/run.json", "--junit", "out/run.xml")
    assert status == 1 and "50.0%, 1 of 2" in out and "number: 200 is not among [180]" in out and "\x1b" not in out
    written = json.loads((desk.folder / "out/run.json").read_text())
    assert (written["version"], written["totals"]["accuracy"]) == (1, 0.5)
    assert [case["passed"] for case in written["cases"]] == [True, False]
    suite = ElementTree.parse(desk.folder / "out/run.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("2", "1", "0")
    assert [(it.get("name"), it.find("failure") is None) for it in suite] == [
        ("Leave <&> [2J", True),
        ("And the hotel?", False),
    ]
    desk.write(NOTES.replace("27", "25").replace("180", "200"), None)
    status, out, _ = await desk.run("eval", "cases.toml", "--compare", "out/run.json", "--json", "out/run.json")
    assert status == 1 and "Failing now:\n  Leave" in out and "Passing now:\n  And the hotel?" in out
    status, _, error = await desk.run("eval", "cases.toml", "--json", "cases.toml")
    assert status == 2 and "holds the cases" in error and (desk.folder / "cases.toml").read_text() == CASES


async def test_the_cases_can_name_their_own_judge(desk, model):
    desk.write(NOTES, None)
    judge = f'[model]\nname = "openai:judge"\nbase_url = "{model.url}/v1"\n'
    (desk.folder / "cases.toml").write_text(f'{judge}{CASES}rubric = "It is short"'.replace("200", "180"))
    model.will("It is.\nPASS")
    status, out, error = await desk.run("eval", "cases.toml", "--only", "hotel")
    assert status == 0 and "pass (model-judged)" in out and "1 of 1" in out, out + error


async def test_a_thumbs_down_becomes_a_case_that_fails_until_the_answer_changes(office):
    await office.open(model=None)
    await rate(office, (await office.ask("How much leave?"))["id"], "dislike", "It is 30 now")
    assert "Added 1 case" in (await office.desk.run("feedback", "--cases", "cases.toml"))[2]
    assert (await office.desk.run("eval", "cases.toml"))[0] == 1
    office.desk.write(NOTES.replace("27", "30"), None)
    assert (await office.desk.run("eval", "cases.toml"))[0] == 0


def test_an_exported_case_keeps_a_users_words_as_text_and_is_added_once(tmp_path):
    words = 'Say "hi"\n[[case]]\\ \x7f\x1b 😀'
    remarks = [Remark(key="a", verdict="dislike", question=words, answer="No.", comment=words, sources=[words])]
    remarks.append(Remark(key="b", verdict="like", question="Fine?", answer="Yes."))
    (path := tmp_path / "cases.toml").write_text('[[case]]\nask = "Mine"\nholds = "x"')
    assert [add_cases(path, remarks, judged=True) for _ in range(2)] == [1, 0]
    mine, added = tomllib.loads(path.read_text(encoding="utf-8"))["case"]
    assert (mine["ask"], added["ask"], added["lacks"]) == ("Mine", words, "no.") and words in added["rubric"]
