"""Where a citation leads."""

import json

from tests.fakes.teams import card_texts, citations
from tests.office import object_id

PUBLIC = "https://bot.example.com"
HANDBOOK = '[experts.handbook]\nkind = "documents"\npath = "docs"\nembeddings = "none"\n'
LEAVE = "Everyone gets 27 vacation days a year."


async def cited(office, config="", name="Leave & rest #1.md", content=LEAVE):
    (office.folder / "docs/hr").mkdir(parents=True, exist_ok=True)
    (office.folder / "docs/hr" / name).write_text(content)
    (office.folder / "docs/other.md").write_text("The canteen opens at noon.")
    await office.open(HANDBOOK + config, model=None)
    return citations(await office.ask("How many vacation days does everyone get?"))[0]["appearance"]


async def test_a_signed_link_serves_that_file_alone_also_after_a_restart(office):
    url = (await cited(office))["url"]
    await office.restart()
    folder, _, name = url.rpartition("/")
    assert await (await office.get(url)).text() == LEAVE
    assert await (await office.get(f"{folder}/..%2Fother.md")).text() == LEAVE
    assert (await office.get(f"{folder[:-4]}AAAA/{name}")).status == 404
    assert (await office.get(url.replace("/source/", "/rows/"))).status == 404


async def test_an_old_link_says_so(office):
    response = await office.get((await cited(office, "[limits]\nlink_minutes = 0.0000001"))["url"])
    assert response.status == 410 and "Ask again" in await response.text()


async def test_a_link_ends_when_its_file_is_deleted_or_limited(office):
    url = (await cited(office))["url"]
    await office.open(HANDBOOK + 'access = [{ pattern = "hr/**", users = ["ada"] }]', model=None)
    assert (await office.get(url)).status == 404
    await office.open(HANDBOOK + 'users = ["ada"]', model=None)
    assert (await office.get(url)).status == 404
    await office.open(HANDBOOK, model=None)
    assert (await office.get(url)).status == 200
    next((office.folder / "docs/hr").iterdir()).unlink()
    assert (await office.get(url)).status == 404


async def test_a_served_page_runs_no_script(office):
    response = await office.get(
        (await cited(office, name="a.html", content=f"<p>{LEAVE}</p><script>1</script>"))["url"]
    )
    assert response.headers["Content-Security-Policy"].startswith("sandbox; default-src 'none'")


async def test_with_a_base_url_it_opens_the_original(office):
    appearance = await cited(office, 'base_url = "https://intranet.example.com/docs"')
    assert appearance["url"] == "https://intranet.example.com/docs/hr/Leave%20%26%20rest%20%231.md"


async def test_a_registered_bot_links_to_its_public_url_and_shows_the_passage_if_it_has_none(office):
    await office.register()
    assert (await cited(office, f'[server]\npublic_url = "{PUBLIC}"'))["url"].startswith(f"{PUBLIC}/source/")
    assert LEAVE in card_texts(json.loads((await cited(office))["text"]))


async def test_a_restricted_document_shows_its_passage_and_no_link(office):
    await office.register()
    for limit in (
        f'access = [{{ pattern = "hr/**", users = ["{object_id("ada")}"] }}]',
        f'users = ["{object_id("ada")}"]',
    ):
        appearance = await cited(office, f'{limit}\n[server]\npublic_url = "{PUBLIC}"')
        assert "url" not in appearance and LEAVE in card_texts(json.loads(appearance["text"]))
