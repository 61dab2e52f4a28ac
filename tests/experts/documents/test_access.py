"""Access rules, the same on both back ends."""

from dataclasses import replace

import pytest

from askdesk.asker import Asker
from askdesk.errors import ConfigError
from askdesk.search.shelf import matches
from tests.experts.documents.desk import MEMBER, POLICIES, cited
from tests.fakes.model import call

HR = replace(MEMBER, groups=frozenset({"hr"}))
CHIEF = replace(HR, verified_id="chief")
FILES = POLICIES | {"hr/pay.md": "The salary band is 90,000.", "hr/board/pay.md": "The chief's salary band is 250,000."}
RULES = [{"pattern": "hr", "groups": ["HR"]}, {"pattern": "hr/board", "users": ["chief"]}]
SALARY = "What is the salary band?"


@pytest.fixture(params=["local", "azure"])
def start(request, desk, azure, provider):
    keys = {"environment": azure.environment, "indexes": ["docs"]} if request.param == "azure" else {}
    return lambda files=None, **more: desk.start(files, **keys, **provider.keys(), **{"access": RULES} | more)


async def test_each_asker_finds_the_public_files_and_those_whose_every_rule_they_pass(desk, start):
    await start(FILES)
    limited = {
        MEMBER: set(),
        HR: {"hr/pay.md"},
        CHIEF: {"hr/pay.md", "hr/board/pay.md"},
        replace(CHIEF, groups=frozenset()): set(),
        replace(CHIEF, shared=True): set(),
        replace(CHIEF, member=False): set(),
    }
    for asker, expected in limited.items():
        found = set(await desk.found("salary hotel", asker))
        assert "travel.md" in found and found - set(POLICIES) == expected


async def test_limited_files_do_not_crowd_out_a_public_one(desk, start):
    rows = "\n".join(f'{{"title": "Hotel limit", "text": "The hotel limit is {n}."}}' for n in range(300))
    await start(FILES | {"hr/limits.jsonl": rows})
    assert cited(await desk.ask("What is the hotel limit?")) == ["travel.md"]


async def test_nothing_of_a_limited_file_reaches_the_model(desk, model, start):
    await start(FILES, model=model)
    model.will(call("docs", query="salary band"), "I do not know.")
    await desk.ask(SALARY)
    assert not any(secret in str(each.body) for each in model.requests for secret in ("90,000", "pay.md"))


async def test_a_limited_file_gets_no_link_from_the_bot(desk, start):
    await start(FILES)
    [citation] = (await desk.ask(SALARY, HR)).citations
    assert citation.passage.restricted and desk.expert.original("hr/pay.md") is None
    assert desk.expert.original("travel.md") == (desk.folder / "travel.md").resolve()
    assert desk.expert.original("../docs/travel.md") is None


async def test_a_new_rule_holds_from_the_restart_and_a_lifted_one_too(desk, start):
    await start(FILES, access=None)
    await start()
    assert (await desk.ask(SALARY)).unanswered
    await start(access=None)
    assert "hr/pay.md" in await desk.found(SALARY)


async def test_a_visitor_of_a_public_expert_sees_no_limited_file(desk, start):
    await start(FILES, audience="public")
    visitor = Asker("visitor", groups=frozenset({"hr"}))
    assert (await desk.ask(SALARY, visitor)).unanswered
    assert cited(await desk.ask("What is the hotel limit?", visitor)) == ["travel.md"]


async def test_a_link_does_not_lead_around_a_rule(desk):
    desk.write(FILES)
    try:
        (desk.folder / "open.md").symlink_to(desk.folder / "hr" / "pay.md")
    except OSError:
        pytest.skip("this user may not make links")
    assert (await desk.start(access=RULES)).problems == ["open.md: is a link, and links are not followed"]
    assert await desk.found("salary") == []


async def test_a_rule_that_limits_nothing_is_pointed_out(desk):
    report = await desk.start(FILES, access=[{"pattern": "hr-files", "groups": ["hr"]}])
    assert '"hr-files" matches no file' in report.problems[0]
    with pytest.raises(ConfigError, match="names nobody"):
        await desk.start(access=[{"pattern": "hr"}])


@pytest.mark.parametrize(
    ("pattern", "matched", "unmatched"),
    [
        ("hr", "HR/a/b.md", "hrm/a.md"),
        ("hr/", "norway/hr/a.md", "hr.md"),
        ("/hr", "hr/a.md", "norway/hr/a.md"),
        ("hr/*", "hr/a/b.md", "a/hr.md"),
        ("hr/**", "hr/a/b.md", "a.md"),
        ("hr\\pay", "hr/pay/a.md", "hr/a.md"),
        ("*.pdf", "a/b.PDF", "a/pdf.md"),
        ("**/draft?.md", "draft1.md", "draft12.md"),
        ("[old] zürich", "[old] zu\u0308rich/a.md", "o zürich/a.md"),
    ],
)
def test_patterns(pattern, matched, unmatched):
    assert matches(pattern, matched) and not matches(pattern, unmatched)
