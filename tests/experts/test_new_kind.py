import json
import re

import pytest

import experts
from askdesk.errors import ConfigError
from experts.kinds import KINDS
from tests.desk import VISITOR
from tests.manual import example, section

PAGE = "adding-an-expert.md", "An example"


@pytest.fixture
def glossary(desk, monkeypatch):
    """The manual's config, with its module in the package and its line in the table."""
    monkeypatch.setattr(experts, "__path__", [*experts.__path__, str(desk.folder)])
    line = re.search(r"```text\n(.*),\n", section(*PAGE))[1]
    monkeypatch.setitem(KINDS, *json.loads(f"{{{line}}}").popitem())
    return example(*PAGE, desk.folder)


async def test_the_manuals_kind_briefs_the_model_and_is_its_tool(desk, model, glossary):
    await desk.open(glossary)
    model.will("A return [1].")
    done = await desk.ask("What is an RMA?")
    assert "Return merchandise authorisation" in model.requests[0].last
    assert (done.citations[0].passage.source, done.model_calls) == ("terms.toml", 1)
    assert "Durable water repellent" in await desk.use("terms", {"term": "dwr"})


async def test_the_manuals_kind_is_quoted_with_no_model_and_only_to_members(desk, glossary):
    await desk.open(glossary, None)
    assert "RMA: Return merchandise authorisation [1]" in (await desk.ask("What is an RMA?")).text
    assert (await desk.ask("What is an SKU?")).unanswered
    assert "Return" not in (await desk.ask("What is an RMA?", VISITOR)).text


async def test_the_manuals_kind_names_the_owners_mistake(desk, glossary):
    (desk.folder / "terms.toml").write_text("RMA")
    with pytest.raises(ConfigError, match=r"askdesk\.toml: experts\.terms\.path: .*'='"):
        await desk.open(glossary)
