import json

import pytest

CONFIG = """
[experts.docs]
kind = "documents"
path = "docs"
embeddings = "none"
access = [{ pattern = "pay.md", groups = ["hr"] }]

[experts.books]
kind = "documents"
path = "books"
embeddings = "none"
"""
FILES = {
    "docs/travel.md": "# Travel\n\nThe hotel limit is EUR 160 \x1b[2J a night.",
    "docs/pay.md": "The salary band is 90,000.",
    "docs/broken.pdf": "not a PDF",
    "books/huts.md": "A hut is no hotel.",
}


@pytest.fixture
def search(desk):
    for name, text in FILES.items():
        (desk.folder / name).parent.mkdir(exist_ok=True)
        (desk.folder / name).write_text(text)
    desk.write(CONFIG, None)
    return lambda *arguments, **keys: desk.run("search", *arguments, **keys)


async def test_each_line_in_gets_its_ranking_out_whatever_the_bar(search):
    queries = "hotel limit\nbooks, hotel\nspeed limit in Germany\nsalary\n"
    status, out, error = await search("--json", "-", stdin=queries)
    both, named, weak, limited = (json.loads(line)["hits"] for line in out.splitlines())
    assert status == 0 and "docs: broken.pdf: is damaged" in error
    assert [(hit["source"], hit["page"]) for hit in both] == [("travel.md", None), ("huts.md", None)]
    assert [hit["expert"] for hit in named] == ["books"]
    assert weak[0]["score"] < 0.5 < both[0]["score"] and limited == []


async def test_it_can_act_as_a_group_and_prints_nothing_that_drives_the_terminal(search):
    _, out, _ = await search("--group", "HR", "--top", "2", "salary", "band", "hotel", "limit")
    assert "pay.md" in out and "EUR 160" in out and "huts.md" not in out and "\x1b" not in out


async def test_with_no_documents_it_says_so(desk):
    desk.write('[experts.sums]\nkind = "calculator"', None)
    status, _, error = await desk.run("search", "hotel")
    assert status and 'no expert of kind "documents"' in error
