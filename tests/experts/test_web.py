import asyncio
from dataclasses import replace

import pytest
from aiohttp import web

from askdesk.brain.message import Image, Message
from askdesk.errors import ConfigError, Feedback
from experts.web import pages
from tests.desk import ADA
from tests.fakes.model import Say, call
from tests.fakes.web import KEY, SiteResolver, address
from tests.manual import example
from tests.needs import free_port

LINK = "http://guide.example/page"


def config(search, provider="brave", keys=""):
    table = example("web.md", "Web search", swap={'"brave"': f'"{provider}"', "${BRAVE_API_KEY}": KEY})
    return f'{table}base_url = "{search.url}"\n{keys}\n'


@pytest.fixture
async def reader(desk, search, site):
    await desk.open(config(search, keys='[experts.agent]\nkind = "agent"\nexperts = ["bing"]'))
    desk.expert("bing").resolver = SiteResolver(site)
    return desk


async def read(desk, url=LINK, question="What is on", **more):
    desk.model.will(call("bing_read", url=url, **more), "Read [1].")
    await desk.ask(f"{question} {url}?")
    return desk.model.requests[-1].last


def serve(site, path="/page", **response):
    async def handler():
        return web.Response(**response)

    site.routes[path] = handler


@pytest.mark.parametrize("provider", ["brave", "tavily", "searxng"])
async def test_queries_run_side_by_side_are_shown_and_give_citations(desk, model, search, provider):
    await desk.open(config(search, provider))
    search.together = 3
    model.will(call("bing", query="Italian Oslo", also=["Chinese Oslo", "Martian Oslo"]), "Try Jade Heron [3].")
    done = await desk.ask("Where shall we eat?")
    assert done.text == "Searching the web for `Italian Oslo`, `Chinese Oslo`, `Martian Oslo`\n\nTry Jade Heron [1]."
    assert sorted(search.queries) == ["Chinese Oslo", "Italian Oslo", "Martian Oslo"]
    passage = done.citations[0].passage
    assert (passage.title, passage.url, passage.text[:9]) == ("Jade Heron", address("Jade Heron"), "A Chinese")
    assert KEY not in str(model.requests[1].body)


async def test_the_model_providers_own_search(desk, model, search):
    model.web_search = search.responses
    await desk.open('[experts.bing]\nkind = "web"\nprovider = "model"', f'api_key = "{KEY}"')
    model.will(call("bing", query="Italian Oslo", also=["Chinese Oslo"]), "Pizza [2].")
    done = await desk.ask("@bing Where shall we eat?")
    assert "`Italian Oslo`" in done.text
    assert done.citations[0].passage.url == address("Forno Sette")
    assert done.citations[0].passage.text == "- An Italian restaurant in Oslo's Frogner that bakes Neapolitan pizza."
    assert done.model_calls == 4


async def test_duckduckgo_asks_no_other_engine_and_says_when_it_may_be_blocked(desk, monkeypatch):
    from ddgs.engines import ENGINES
    from ddgs.results import TextResult

    asked = []

    def search(engine, query, **_):
        asked.append(engine.name)
        return [TextResult(title="Peso", href="https://guide.example/peso", body="CLP is money.")] * (query == "CLP")

    for engine in ENGINES["text"].values():
        monkeypatch.setattr(engine, "search", search)
    await desk.open('[experts.bing]\nkind = "web"\nprovider = "duckduckgo"', None)
    assert (await desk.ask("@bing CLP")).citations[0].passage.url == "https://guide.example/peso"
    assert "found nothing, or has blocked this machine" in (await desk.ask("@bing other")).text
    monkeypatch.delitem(ENGINES["text"], "duckduckgo")
    assert "has no DuckDuckGo" in (await desk.ask("@bing CLP")).text
    assert set(asked) == {"duckduckgo"}


async def test_with_no_model_it_searches_only_when_named(desk, search):
    await desk.open(config(search, keys="top = 1"), None)
    assert (await desk.ask("Italian food?")).unanswered
    assert not search.queries
    done = await desk.ask("@Bing Italian food? " + "so hungry " * 500)
    assert f"`{search.queries[0]}`" in done.text
    assert [each.passage.title for each in done.citations] == ["Trattoria Lanterna"]


@pytest.mark.parametrize("query", ["a `b` [c](http://evil.example) | <img src=x>", "two\n\n# lines", "秘密 **x**"])
async def test_a_query_is_shown_whole_even_from_an_agent_and_when_the_search_fails(reader, model, search, query):
    search.instead = lambda: asyncio.sleep(0, web.Response(status=500))
    model.will(call("agent", question="Look it up"), call("bing", query=query), "It failed.", "Sorry.")
    done = await reader.ask("Go")
    assert search.queries[0] in done.text
    assert (await reader.conversation()).history[0].answer == "Sorry."


@pytest.mark.parametrize(
    ("provider", "response", "told"),
    [
        ("brave", {"status": 401}, "refused this bot's credentials"),
        ("tavily", {"status": 432}, "is over its rate limit or quota"),
        ("searxng", {"status": 403}, "add json to search.formats"),
        ("searxng", {"text": '{"results": [], "unresponsive_engines": [["x", "timeout"]]}'}, "did not answer"),
        ("brave", {"text": "<html>"}, "is not a JSON object"),
        ("brave", {"status": 302, "headers": {"Location": "/elsewhere"}}, "redirects elsewhere"),
        ("brave", None, "did not answer within 0.2 s"),
    ],
)
async def test_a_failing_service_is_not_taken_for_nothing_found(desk, search, provider, response, told):
    search.instead = lambda: asyncio.sleep(0, web.Response(**response)) if response else asyncio.Event().wait()
    await desk.open(config(search, provider, "" if response else "timeout = 0.2"), None)
    done = await desk.ask("@bing Italian")
    assert told in done.text
    assert not done.unanswered


@pytest.mark.parametrize("provider", ["brave", "tavily"])
async def test_a_wrong_key_is_named(desk, search, provider):
    await desk.open(config(search, provider).replace(KEY, "wrong"), None)
    assert "refused this bot's credentials" in (await desk.ask("@bing Italian")).text


async def test_braves_limit_for_a_second_is_waited_out_and_that_for_the_month_is_not(desk, search):
    await desk.open(config(search))
    search.limits = ["RATE_LIMITED"] * 3
    told = await desk.use("bing", {"query": "Italian", "also": ["Chinese"]})
    assert "Forno Sette" in told and "Jade Heron" in told
    for search.limits in (["QUOTA_LIMITED"], ["RATE_LIMITED"] * 99):
        assert "over its rate limit or quota" in await desk.use("bing", {"query": "Italian"})


@pytest.mark.parametrize(
    ("status", "reply", "told"),
    [
        (200, {"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "(content_filter)"),
        (200, {"status": "failed", "error": {"code": "server_error"}}, "did not finish (server_error)"),
        (200, {"status": "completed", "output": [{"type": "web_search_call", "status": "failed"}]}, "did not finish"),
        (404, {"error": {"code": "DeploymentNotFound", "message": KEY}}, "HTTP 404 (DeploymentNotFound)"),
    ],
)
async def test_a_providers_search_that_fails_is_not_taken_for_nothing_found(desk, model, search, status, reply, told):
    model.web_search = search.responses
    search.instead = lambda: asyncio.sleep(0, web.json_response({"output": []} | reply, status=status))
    await desk.open('[experts.bing]\nkind = "web"\nprovider = "model"', f'api_key = "{KEY}"')
    assert told in await desk.use("bing", {"query": "Italian"})


async def test_a_name_alone_sends_no_query(desk, search):
    await desk.open(config(search), None)
    assert (await desk.ask("@bing")).text and not search.queries


async def test_a_service_that_is_down(desk, search):
    await desk.open(config(search).replace(search.url, f"http://127.0.0.1:{free_port()}"), None)
    assert "could not be reached" in (await desk.ask("@bing Italian")).text


@pytest.mark.parametrize(
    ("provider", "fix"),
    [("bing", "is retired"), ("brave", "set BRAVE_API_KEY"), ("searxng", "base_url"), ("model", "needs an azure:")],
)
async def test_a_provider_that_lacks_something_names_it(desk, provider, fix):
    with pytest.raises(ConfigError, match=fix):
        await desk.open(f'[experts.bing]\nkind = "web"\nprovider = "{provider}"', None)


async def test_it_reads_a_results_page(reader, model):
    model.will(call("bing", query="Chinese"), call("bing_read", url=address("Jade Heron")), "It seats 60 [3].")
    passage = (await reader.ask("How big is that Chinese place?")).citations[0].passage
    assert (passage.title, passage.url) == ("Jade Heron", address("Jade Heron"))
    assert "seats 60" in passage.text and "track" not in passage.text


async def test_it_reads_the_fitting_parts_of_a_long_page_in_its_own_encoding(reader, site):
    sections = [f"<h2>Day {n}</h2><p>{'Nothing much happened. ' * 50}</p>" for n in range(300)]
    sections[250] = "<h2>Fees</h2><p>The café costs 5 €.</p>"
    serve(site, body=f'<meta charset="windows-1252">{"".join(sections)}'.encode("cp1252"), content_type="text/html")
    result = await read(reader, looking_for="fees")
    assert "The café costs 5 €." in result and "only some parts" in result
    assert len(result) < 15_000


@pytest.mark.parametrize("label", ["iso-8859-1", "us-ascii"])
async def test_a_page_labelled_latin_1_is_read_as_browsers_read_it(reader, site, label):
    serve(site, body="<p>The café costs 5 €.</p>".encode("cp1252"), content_type="text/html", charset=label)
    assert "The café costs 5 €." in await read(reader)


async def test_a_page_that_never_ends_is_cut(reader, site):
    async def endless():
        while True:
            yield b"word " * 20_000 + b"\n\n"

    serve(site, body=endless(), content_type="text/plain")
    assert "only some parts" in await read(reader)


@pytest.mark.parametrize(
    ("response", "told"),
    [
        ({"status": 404}, "answered HTTP 404"),
        ({"body": b"%PDF", "content_type": "application/pdf"}, "can attach the file instead"),
        ({"text": "<script>app()</script>", "content_type": "text/html"}, "no text"),
        ({"status": 302, "headers": {"Location": "/page"}}, "redirects too often"),
        ({"status": 302, "headers": {"Location": "http://inside.example/admin"}}, "not on the public web"),
        ({"status": 302, "headers": {"Location": "ftp://guide.example/admin"}}, "only plain http"),
        ({"status": 302, "headers": {"Location": "http://["}}, "is not valid"),
    ],
)
async def test_a_page_that_cannot_be_read_says_why(reader, site, response, told):
    serve(site, **response)
    assert told in await read(reader)
    assert {each.path for each in site.visits} == {"/page"}


async def test_a_redirect_is_checked_and_each_host_is_looked_up_once(reader, site):
    serve(site, status=301, headers={"Location": "/jade-heron"})
    assert "seats 60" in await read(reader)
    assert reader.expert("bing").resolver.asked == ["guide.example"] * 2


async def test_a_link_to_this_machine_is_refused_though_the_asker_gave_it(reader, site):
    assert "not on the public web" in await read(reader, "http://inside.example/jade-heron")
    reader.expert("bing").resolver = None
    for host in ("127.0.0.1", "localhost", "2130706433"):
        assert (await read(reader, f"http://{host}:{site.port}/jade-heron")).startswith("Error:")
    assert not site.visits


@pytest.mark.parametrize(
    "ip",
    [
        *("10.0.0.1", "172.16.0.1", "192.168.1.1", "127.8.8.8", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fe80::1%eth0", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
async def test_one_inside_address_among_a_hosts_is_enough_to_refuse_it(ip):
    class Resolver:
        def __init__(self, *ips):
            self.ips = ips

        async def resolve(self, *_):
            return [{"host": each} for each in self.ips]

    url, public = pages.URL(LINK), ("93.184.216.34", "2606:2800:220:1::1")  # Only compared: nothing connects here.
    assert await pages.public_addresses(url, Resolver(*public))
    with pytest.raises(Feedback, match="not on the public web"):
        await pages.public_addresses(url, Resolver(*public, ip))


async def test_pages_are_read_through_the_proxy(reader, site, api, monkeypatch):
    monkeypatch.setattr(pages, "getproxies", lambda: {"http": api.url})
    api.answer = {"via": "the proxy"}
    assert "the proxy" in await read(reader)
    assert (api.received[0].headers["Host"], site.visits) == ("guide.example", [])


async def test_no_address_of_the_models_making_is_read(reader, model, site):
    result = address("Jade Heron")
    tries = [("bing_read", {"url": url}) for url in (f"{result}?salary=9", f"{LINK}/9", "http://guide.example/")]
    model.will(call("bing", query="Chinese"), Say(calls=tries), "No.")
    await reader.ask(f"Compare with {LINK}")
    assert all("only a page from" in text for _, text in model.requests[-1].messages[-3:])
    for message in ("Go", Message("", images=[Image("image/png", b"png")])):
        model.will(call("agent", question=f"Read {result}"), call("bing_read", url=result), "No.", "No.")
        await reader.ask(message, replace(ADA, id="other"))
        assert "only a page from" in model.requests[-2].last
    assert not site.visits


async def test_a_link_typed_with_no_scheme_counts_as_given_and_a_files_name_does_not(reader, site):
    for word in ("wiki.example/page", "www.wiki.example"):
        assert "not on the public web" in await read(reader, word)
    assert "only a page from" in await read(reader, "budget.example")
    assert reader.expert("bing").resolver.asked == ["wiki.example", "www.wiki.example"] and not site.visits


async def test_reading_can_be_turned_off(desk, search):
    await desk.open(config(search, keys="read_pages = false"))
    assert 'no tool "bing_read"' in await desk.use("bing_read", {"url": LINK})
