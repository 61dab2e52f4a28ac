import re
from pkgutil import resolve_name

import pytest

from askdesk.expert import ExpertSettings
from askdesk.settings import Limits, ModelSettings, Settings
from askdesk.settings.tables import BotSettings
from cli.commands import commands
from experts.kinds import KINDS
from tests.manual import example, section
from tests.needs import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


async def test_the_first_example_runs(desk):
    await desk.open(example("settings.md", "Settings"), None)
    assert "40" in (await desk.ask("What is 10% of 400?")).text


def test_every_table_kind_and_command_is_listed():
    tables = [name for name, field in Settings.model_fields.items() if not field.exclude]
    assert [name for name in tables if f"## [{name}" not in page("settings.md")] == []
    assert [kind for kind in KINDS if f"| `{kind}` |" not in page("settings.md")] == []
    names = [each.callback.__name__.replace("_", "-") for each in commands.registered_commands]
    assert [name for name in names if f"| `askdesk {name}" not in page("cli.md")] == []


@pytest.mark.parametrize(
    ("table", "where"),
    [
        (BotSettings, ("settings.md", "[bot]")),
        (Limits, ("settings.md", "[limits]")),
        (ExpertSettings, ("settings.md", "[experts.NAME]")),
        (ModelSettings, ("models.md", "Keys")),
        ("agent", ("experts.md", "Agents")),
        ("function", ("functions.md", "A function")),
        ("python", ("functions.md", "Python")),
        ("web", ("web.md", "Web search")),
        ("wikipedia", ("web.md", "Wikipedia")),
        ("openapi", ("apis.md", "Keys")),
        ("mcp", ("mcp.md", "Keys")),
    ],
)
def test_every_key_is_described_with_its_real_default(table, where):
    text, inherited = section(*where), ExpertSettings.model_fields if isinstance(table, str) else ()
    table = resolve_name(KINDS[table]).settings_model if isinstance(table, str) else table
    for name, field in table.model_fields.items():
        assert name in inherited or f"`{name}`" in text
        if type(field.default) in (int, float):
            assert re.search(rf"\| `{name}` \| {field.default} \|", text), name
