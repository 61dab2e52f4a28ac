"""One conversation with every expert, and some single questions beside it, put to a model and printed for reading.

python -m benchmarks.experts.conversation BASE_URL [MODEL]

The model is on any OpenAI-compatible server. The wiki is a real MediaWiki; the web and the API are the tests' fakes.
"""

import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from shutil import copy

import pytest

from askdesk.state.conversation import Conversation
from tests.desk import Desk
from tests.experts.company import CONVERSATION, write_company
from tests.fakes.api import FakeApi
from tests.fakes.web import FakeSearch, FakeSite, SiteResolver, pretend_public
from tests.mediawiki import mediawiki
from tests.needs import shared_data

CHAINS = [
    "What were our total sales in 2025 in Norwegian kroner, at today's rate?",
    "Sort these students by grade, best first: Ola 3.1, Mei 3.9, Tariq 2.7, Ines 3.9, Bo 3.4",
    "What is the median of our monthly sales in 2024?",
]
DIRECT = ["docsearch,bing, what is CLP?", "How many vacation days do I get, and how many repairs came in during 2024?"]
APIS = [
    "Post 'the build is green' in Discord channel 1187, with a poll on whether to deploy today",
    "Who has been banned from Discord server 42?",
    "Get me Kraken's hourly candles for ETH/EUR",
    "Is the museum open on 1 February 2027?",
]
AS_TEXT = [
    "What were our total sales in 2025 in Swiss francs, at today's rate?",
    "Use Python to count the r's in strawberry",
]
SPINE = [
    "What does PerksPlus cover, and up to what amount?",
    "Does Northwind Standard cover emergency services?",
    "How often are performance reviews held?",
    "Was macht ein Product Manager?",
    "What is the company's policy on bringing dogs to the office?",
    "Which three artists have the most tracks?",
    "What was the total of all invoices to Brazil?",
    "Which sales support agent brought in the most revenue?",
    "How long is the average jazz track, in minutes?",
    "Chart the revenue by year.",
]


async def talk(desk, key, questions):
    for question in questions:
        done = await desk.ask(question, conversation=await desk.records.load(Conversation, key))
        steps = [f"  {it.expert} {it.detail}" for it in desk.steps if it.action == "call"]
        sources = [f"  [{it.number}] {it.passage.source} {it.passage.page or ''}" for it in done.citations]
        tables = [f"  {it.columns} {it.rows[:6]}" for it in done.tables]
        head = f"\n=== {key}: {question} (model calls: {done.model_calls})"
        print(head, *steps, done.text, *sources, *tables, sep="\n", flush=True)


async def main(folder, url, name="relay"):
    model = f"""
[limits]
tool_seconds = 6000
briefing_seconds = 120
[model]
name = "openai:{name}"
base_url = "{url}"
timeout = 3000
"""
    async with AsyncExitStack() as stack:
        fakes = (FakeSearch, FakeSite, FakeApi, FakeApi)
        search, site, api, empty = [await stack.enter_async_context(each()) for each in fakes]
        empty.answer = []
        api.answer = {"base": "EUR", "rates": {"NOK": 11.62, "CHF": 0.94, "USD": 1.08}}
        pretend_public(stack.enter_context(pytest.MonkeyPatch.context()))
        wiki = stack.enter_context(mediawiki(folder))

        async def open_desk(part, write, model_keys=""):
            (folder / part).mkdir()
            desk = Desk(folder / part, None)
            await stack.enter_async_context(desk.stack)
            await desk.open(write(desk.folder) + model + model_keys, None)
            return desk

        def company(home):
            return write_company(home, search=search.url, wiki=wiki, rates=api.url)

        def contoso(home):
            copy(shared_data("chinook/chinook.sqlite"), home)
            return f"""
[experts.docsearch]
kind = "documents"
path = '{shared_data("contoso/documents")}'
description = "Benefits, the handbook and job roles"
[experts.sqlsearch]
kind = "sql"
url = "sqlite:///chinook.sqlite"
description = "The music store's catalogue and sales"
"""

        def apis(home):
            specs = {"discord": "discord-3.1.json", "kraken": "kraken.json", "museum": "museum-3.1.yaml"}
            table = "[experts.{}]\nkind = 'openapi'\nspec = '{}'\nbase_url = '{}'\n"
            return "".join(table.format(name, shared_data(f"openapi/{it}"), empty.url) for name, it in specs.items())

        composing, spine = await open_desk("compose", company), await open_desk("spine", contoso)
        direct = await open_desk("direct", lambda home: company(home).replace("[bot]", '[bot]\nmode = "direct"'))
        texting, calling = await open_desk("text", company, 'tools = "text"'), await open_desk("apis", apis)
        for desk in (composing, direct, texting):
            desk.expert("bing").resolver = SiteResolver(site)
        parts = {composing: CHAINS, direct: DIRECT, spine: SPINE, texting: AS_TEXT, calling: APIS}
        singles = [(desk, question) for desk, questions in parts.items() for question in questions]
        await asyncio.gather(
            talk(composing, "conversation", CONVERSATION),
            *(talk(desk, f"single {number}", [question]) for number, (desk, question) in enumerate(singles, 1)),
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), *sys.argv[1:]))
