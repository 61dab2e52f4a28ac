import asyncio

import pytest
from aiohttp import web

from askdesk.errors import ConfigError
from tests.fakes.model import call
from tests.manual import example


def config(url):
    swap = {"https://wiki.example.com": url, "${WIKI_TOKEN}": "wiki-token"}
    return example("web.md", "A company's own wiki", swap=swap)


async def test_a_real_mediawiki(desk, model, wiki):
    """One test, as each process that runs one has to set a wiki up."""
    for url in (wiki, f"{wiki}/bare"):
        await desk.open(config(url))
        model.will(call("wiki", query="Nobel Prize Physics 2023", also=["Madame Curie"]), "See [1-9].")
        done = await desk.ask("Who won?")
        assert done.text.startswith("Searching the wiki for `Nobel Prize Physics 2023`, `Madame Curie`")
        found = {each.passage.text: each.passage for each in done.citations}
        laureates = next(passage for text, passage in found.items() if "Ferenc Krausz" in text)
        assert laureates.heading == "Laureates"
        assert laureates.url == "https://wiki.example/index.php/Nobel_Prize_in_Physics"
        (curie,) = (text for text, passage in found.items() if passage.title == "Marie Curie")
        assert "Chemistry in 1911" in curie and "footnote" not in curie and "[1]" not in curie
        assert "Dial 4444" in await desk.use("wiki", {"query": "Helpdesk"})
        for query in ("zeppelin", "dirigible", "Airship"):  # The last two match a redirect to a page that is gone.
            assert await desk.use("wiki", {"query": query}) == "Nothing found."

    await desk.open(config(wiki), None)
    done = await desk.ask("@wiki What is Tromsø known for?")
    assert "a city in northern Norway" in done.text
    assert done.citations[0].passage.url == "https://wiki.example/index.php/Troms%C3%B8"
    assert (await desk.ask("What is Tromsø known for?")).unanswered

    await desk.open(config(f"{wiki}/private"), None)
    assert "readapidenied" in (await desk.ask("@wiki Tromsø")).text


async def test_wikipedia_is_told_who_asks_and_its_rules_on_load_are_kept(desk, api):
    await desk.open(example("web.md", "Wikipedia", swap={'"en"': '"nb"'}))
    assert desk.expert("wikipedia").url == "https://nb.wikipedia.org/w/api.php"
    desk.expert("wikipedia").url = api.url
    running, most = set(), []

    async def nothing(request):
        running.add(request.raw_path)
        most.append(len(running))
        await asyncio.sleep(0.02)
        running.remove(request.raw_path)
        return web.json_response({"batchcomplete": True})

    api.answer = nothing
    await desk.use("wikipedia", {"query": "aa", "also": ["bb", "cc", "dd", "ee"]})
    assert (len(most), max(most) <= 3) == (5, True)
    assert api.received[0].headers["User-Agent"].endswith(" (it@example.com)")
    api.answer = lambda _: asyncio.sleep(0, web.Response(status=429, headers={"Retry-After": "600"}))
    assert "rate limit" in await desk.use("wikipedia", {"query": "ff"})
    assert "asked this bot to wait" in await desk.use("wikipedia", {"query": "gg"})
    assert len(api.received) == 6


async def test_a_wiki_gets_its_credentials(desk, api):
    await desk.open(config(api.url), None)
    await desk.ask("@wiki tents")
    assert api.received[0].headers["Authorization"] == "Bearer wiki-token"


async def test_the_address_of_a_page_is_not_taken_for_the_apis(desk):
    with pytest.raises(ConfigError, match="Special:Version"):
        await desk.open('[experts.wiki]\nkind = "wikipedia"\nurl = "https://wiki.example/wiki/Main_Page"')
