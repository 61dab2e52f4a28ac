"""With a model: one conversation with every expert, and some single questions beside it.

python -m benchmarks.experts.conversation --model openai:NAME --base-url URL --answers answers.json

The cases are in conversation.toml, and run on askdesk eval's runner. Its report is kept in that file, and only the
cases that have not come to their end are run. So a run can go through a relay that answers in rounds. The status is 1
while any is missing. The wiki is a real MediaWiki; the web and the APIs are the tests' fakes.
"""

import argparse
import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from shutil import copy

import pytest

from askdesk.evaluation.cases import Case
from askdesk.evaluation.report import Report, Verdict
from askdesk.evaluation.runner import Runner
from askdesk.settings import read_tables
from benchmarks.datasets import data
from cli.scoreboard import show_report
from tests.desk import Desk
from tests.experts.company import write_company
from tests.fakes.api import FakeApi
from tests.fakes.web import FakeSearch, FakeSite, SiteResolver, pretend_public
from tests.mediawiki import mediawiki

SPECS = {"discord": "discord-3.1.json", "kraken": "kraken.json", "museum": "museum-3.1.yaml"}
PATIENCE = "[limits]\nbriefing_seconds = 120\ntool_seconds = 6000\nturn_seconds = 6000"


def contoso(home):
    copy(data("chinook/chinook.sqlite"), home)
    return f"""
[experts.docsearch]
kind = "documents"
path = '{data("contoso/documents")}'
description = "Benefits, the handbook and job roles"
[experts.sqlsearch]
kind = "sql"
url = "sqlite:///chinook.sqlite"
description = "The music store's catalogue and sales"
"""


async def open_sources(stack, folder):
    """For each bot, what writes its sources into a folder and gives its config; and the resolver of the made-up web."""
    fakes = (FakeSearch, FakeSite, FakeApi, FakeApi)
    search, site, rates, empty = [await stack.enter_async_context(each()) for each in fakes]
    rates.answer, empty.answer = {"base": "EUR", "rates": {"NOK": 11.62, "CHF": 0.94, "USD": 1.08}}, []
    pretend_public(stack.enter_context(pytest.MonkeyPatch.context()))
    wiki = stack.enter_context(mediawiki(folder))

    def company(home):
        return write_company(home, search=search.url, wiki=wiki, rates=rates.url)

    def direct(home):
        return company(home).replace("[bot]", '[bot]\nmode = "direct"')

    def apis(home):
        table = "[experts.{}]\nkind = 'openapi'\nspec = '{}'\nbase_url = '{}'\n"
        return "".join(table.format(name, data(f"openapi/{it}"), empty.url) for name, it in SPECS.items())

    bots = {"composing": company, "direct": direct, "texting": company, "apis": apis, "contoso": contoso}
    return bots, SiteResolver(site)


def first_meaning(case, transcript):
    """Which meaning comes first is the model's choice, so a fixed check cannot say what should follow."""
    for turn, each in enumerate(transcript):
        if each.message.endswith("the first meaning"):
            cited = ([it.passage.source for it in said.done.citations] for said in (transcript[turn - 1], each))
            before, now = cited
            passed = bool(now) and set(now) == set(before[:1])
            yield Verdict(check="source", passed=passed, detail=f"it cited {now} after {before}", turn=turn + 1)


async def ask_all(folder, waiting, options):
    model = f'{PATIENCE}\n[model]\nname = "{options.model}"\nbase_url = "{options.base_url}"\ntimeout = 3000\n'
    async with AsyncExitStack() as stack:
        bots, resolver = await open_sources(stack, folder)
        runs = []
        for name, cases in waiting.items():
            (folder / name).mkdir()
            desk = Desk(folder / name, None)
            await stack.enter_async_context(desk.stack)
            await desk.open(bots[name](desk.folder) + model + ('tools = "text"' if name == "texting" else ""), None)
            if "bing" in desk.refreshed:
                desk.expert("bing").resolver = resolver
            runs.append((Runner(desk.brain, jobs=len(cases), scorer=first_meaning), cases))
        return [each for run in await asyncio.gather(*(it.run(cases) for it, cases in runs)) for each in run]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", required=True)
    parser.add_argument("--answers", type=Path, required=True)
    options = parser.parse_args()
    file = options.answers
    report = Report.load(file) if file.exists() else Report(name="experts", model=options.model, cases=[])
    report.cases = [each for each in report.cases if not each.error]
    ended, waiting = {each.name for each in report.cases}, {}
    for bot, listed in read_tables(Path(__file__).with_suffix(".toml")).items():
        if cases := [case for case in map(Case.model_validate, listed) if case.title not in ended]:
            waiting[bot] = cases
    if waiting:
        with tempfile.TemporaryDirectory() as scratch:
            report.cases += asyncio.run(ask_all(Path(scratch), waiting, options))
        file.write_text(report.model_dump_json(indent=1), encoding="utf-8")
    show_report(report)
    sys.exit(any(each.error for each in report.cases))


if __name__ == "__main__":
    main()
