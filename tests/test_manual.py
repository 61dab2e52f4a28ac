"""The README and docs/, as a reader uses them. Examples that need a service run with that service's tests."""

import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from textwrap import dedent

import pytest
import typer

from askdesk.asker import Asker
from askdesk.evaluation.cases import read_suite
from askdesk.sample import write_sample
from askdesk.settings import load_settings
from cli.commands import commands
from experts.kinds import create_experts
from tests.desk import ADA
from tests.manual import example, section
from tests.needs import ROOT

PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
}
COMMANDS = typer.main.get_command(commands)
CONTINUES = {
    "tables = ": '[experts.sales]\nkind = "sql"\nurl = "sqlite:///sales.db"\n',
    "[[experts.sales.queries]]": '[experts.sales]\nkind = "sql"\nurl = "sqlite:///sales.db"\n',
    "[experts.helpdesk.oauth]": '[experts.helpdesk]\nkind = "openapi"\nspec = "helpdesk.yaml"\nbase_url = "https://example.com"\n',
    "[model.fallback]": '[model]\nname = "openai:first"\n',
}
"""What stands above a block that starts in the middle of a config."""
OWN_KIND = "docs/adding-an-expert.md"


def blocks(page, language):
    return [dedent(found) for found in re.findall(rf"(?ms)^ *```(?:{language})\n(.*?)^ *```", PAGES[page])]


def anchors(page):
    prose, found = re.sub(r"(?ms)^ *```.*?^ *```", "", PAGES[page]), []
    for heading in re.findall(r"(?m)^#+ (.*)", prose):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.append(f"{anchor}-1" if anchor in found else anchor)
    return found


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", PAGES[page]):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path.resolve().relative_to(ROOT).as_posix()), f"{target}#{anchor}"


def test_every_page_and_command_is_listed():
    assert [page for page in PAGES if f"]({page})" not in PAGES["README.md"]] == ["README.md"]
    assert [name for name in COMMANDS.commands if f"| `askdesk {name}" not in PAGES["docs/cli.md"]] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_option_that_is_named_exists(page):
    typed = re.findall(r"(?m)^(?:\$ )?askdesk ([^#\n]+)", "".join(blocks(page, "sh|console")))
    for line in [*typed, *re.findall(r"`askdesk ([a-z][^`]*)`", PAGES[page])]:
        command, words = COMMANDS, line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {name for each in command.params for name in each.opts}
        assert {word for word in words if word.startswith("--")} <= options, line


@pytest.mark.parametrize(
    ("page", "block"),
    [
        pytest.param(page, block, id=f"{page}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, "toml"), 1)
        if page not in (OWN_KIND, "docs/eval.md")
    ],
)
def test_every_config_is_valid(tmp_path, page, block):
    for folder in ("docs", "faq"):
        (tmp_path / folder).mkdir()
    for name in ("sales.db", "budget.xlsx", *re.findall(r"In `([\w.]+)`", PAGES[page])):
        (tmp_path / name).touch()
    values = {name: "sqlite:///sales.db" if "URL" in name else "x" * 32 for name in re.findall(r"\$\{(\w+)", block)}
    values["AZURE_SEARCH_ENDPOINT"] = "https://search.example.com"
    (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in values.items()))
    above = next((text for start, text in CONTINUES.items() if block.startswith(start)), "")
    (tmp_path / "askdesk.toml").write_text(above + block, encoding="utf-8")
    settings = load_settings(tmp_path / "askdesk.toml")
    assert [each.name for each in create_experts(settings)] == list(settings.experts)


def test_every_case_is_valid(tmp_path):
    write_sample(tmp_path)
    with (tmp_path / "askdesk.toml").open("a") as config:
        config.write('[experts.tickets]\nkind = "calculator"\n[model]\nname = "openai:any"')
    (tmp_path / "cases.toml").write_text("\n".join(blocks("docs/eval.md", "toml")), encoding="utf-8")
    suite = read_suite(tmp_path / "cases.toml", load_settings(tmp_path / "askdesk.toml"))
    assert suite.stand_ins and any(each.goal for each in suite.case)


@pytest.mark.parametrize(
    ("page", "shown"),
    [
        ("README.md", "leave.md"),
        ("docs/your-files.md", "Nothing failed.*leave.md.*quoting.*leave.md"),
        ("docs/cli.md", 'leave.md.*2025-12.*"experts": \\["calculator"\\]'),
        ("docs/documents.md", "8 files.*travel.md.*240"),
        ("docs/chatting.md", "No feedback yet"),
    ],
)
async def test_the_commands_run_as_they_are_written(desk, page, shown):
    """But for serve, which does not end. The reader's own folder is the sample's documents."""
    home, printed = desk.folder, ""
    shutil.copytree(ROOT / "askdesk/sample/docs", home / "handbook")
    for line in "".join(blocks(page, "sh|console")).splitlines():
        line, _, piped = line.partition(" < ")
        match [word.replace("~", str(home)) for word in shlex.split(line, comments=True)]:
            case ["cd", folder]:
                desk.folder = Path(folder)
            case ["askdesk", command, *rest] if command != "serve":
                status, out, error = await desk.run(command, *rest, stdin="1+1\n" if piped else "")
                assert status == 0, error
                printed += out
    assert re.search(shown, printed, re.DOTALL)


async def test_the_first_example_of_the_settings_answers(desk):
    await desk.open(example("settings.md", "Settings"), None)
    assert "40" in (await desk.ask("What is 10% of 400?")).text


async def test_the_calculator_gives_the_answers_of_its_table(desk):
    await desk.open(example("calculator.md", "Calculator"), None)
    sums = re.findall(r"(?m)^\| `(.+)` \| (?:≈ )?([\d.,]*\d)", section("calculator.md", "Calculator"))
    assert len(sums) >= 5
    for message, answer in sums:
        assert f"**{answer}**" in (await desk.ask(message)).text


async def test_the_saved_query_answers(desk):
    with closing(sqlite3.connect(desk.folder / "sales.db")) as database:
        database.executescript("""
            CREATE TABLE regions (name TEXT); INSERT INTO regions VALUES ('Alps');
            CREATE TABLE sales (region TEXT, year INTEGER, total INTEGER);
            INSERT INTO sales VALUES ('Alps', 2025, 700), ('Alps', 2025, 500), ('Alps', 2024, 1);""")
    await desk.open(CONTINUES["[[experts.sales.queries]]"] + example("databases.md", "Saved queries"), None)
    assert "Alps sold for €1,200 in 2025." in (await desk.ask("How much did alps sell in 2025?")).text


async def test_the_rules_by_folder_admit_whom_they_name(desk):
    (desk.folder / "docs/hr").mkdir(parents=True)
    (desk.folder / "docs/hr/pay.md").write_text("# Salary bands\n\nThe top salary band is 90,000 euros.")
    await desk.open(example("documents.md", "Access by folder") + 'embeddings = "none"', None)
    [group] = desk.expert("docsearch").settings.groups_named()
    within = Asker("cy", member=True, groups=frozenset([group]))
    assert "90,000" not in (await desk.ask("What is the top salary band?", ADA)).text
    assert "90,000" in (await desk.ask("What is the top salary band?", within)).text


async def test_the_fields_of_an_answer_in_json_are_those_listed(desk):
    desk.write('[experts.calculator]\nkind = "calculator"', None)
    firsts = re.findall(r"(?m)^\| (`.+?) \|", section("cli.md", "JSON"))
    assert set(re.findall(r"\w+", " ".join(firsts))) == json.loads((await desk.run("ask", "--json", "1+1"))[1]).keys()
