"""The manual's tables of keys, held to the settings models."""

import json
import re
from pkgutil import resolve_name
from typing import get_args

import pytest
from pydantic import create_model

from askdesk.expert import ExpertSettings
from askdesk.settings import Limits, Section, Settings
from experts.kinds import KINDS
from tests.needs import ROOT

DATABASE = ("databases.md", "Settings", 0)
REFERENCE = {
    "BotSettings": [("settings.md", "[bot]", 0)],
    "ModelSettings": [("models.md", "Keys", 0)],
    "ServerSettings": [("settings.md", "[server]", 0)],
    "TeamsSettings": [("teams.md", "[teams]", 0)],
    "WebChatSettings": [("settings.md", "[webchat]", 0)],
    "CloudSettings": [("settings.md", "[cloud]", 0)],
    "StoreSettings": [("settings.md", "[store]", 0)],
    "Limits": [("settings.md", "[limits]", 0)],
    "ExpertSettings": [("settings.md", "[experts.NAME]", 0)],
    "AgentSettings": [("experts.md", "Agents", 0)],
    "DocumentsSettings": [("documents.md", "Settings", 0), ("settings.md", "documents", 0)],
    "Rule": [("settings.md", "documents", 1)],
    "AzureSettings": [("azure-ai-search.md", "Settings", 0), ("settings.md", "documents", 2)],
    "Fields": [("azure-ai-search.md", "Settings", 1)],
    "FunctionSettings": [("functions.md", "A function", 0)],
    "PythonSettings": [("functions.md", "Python", 0)],
    "McpSettings": [("mcp.md", "Keys", 0)],
    "ApiSettings": [("apis.md", "Keys", 0)],
    "OAuthSettings": [("settings.md", "openapi", 0)],
    "ProgramSettings": [("programs.md", "Keys", 0)],
    "DatabaseSettings": [DATABASE, ("settings.md", "sql and table", 0)],
    "SpreadsheetSettings": [DATABASE, ("settings.md", "sql and table", 1)],
    "SavedQuery": [("settings.md", "sql and table", 2)],
    "WebSettings": [("web.md", "Web search", 0), ("settings.md", "web", 0)],
    "WikipediaSettings": [("web.md", "Wikipedia", 0)],
}
"""For each model: the page, the heading, and which of the tables of keys under it."""
WORKED_OUT = {"DocumentsSettings.min_score", "DocumentsSettings.briefing_tokens"}
"""The model says None, and code takes the figure that the manual gives."""
IN_WORDS = {"ApiSettings.operations": "all"}


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def rows(name, heading, which):
    """Each key, with what the column Default says."""
    text = re.split(r"(?m)^##+ ", page(name).split(f"# {heading}\n")[1])[0]
    table = re.findall(r"(?m)^\| Key \| Default \|.*\n.*\n((?:\|.*\n)+)", text)[which]
    cells = [line.split("|") for line in table.splitlines()]
    return {key: default.strip() for _, keys, default, *_ in cells for key in re.findall(r"`(\w+)`", keys)}


def every_model():
    found, waiting = {}, [Settings, *(resolve_name(each).settings_model for each in KINDS.values())]
    while waiting:
        each = waiting.pop()
        waiting += get_args(each)
        if isinstance(each, type) and issubclass(each, Section) and found.get(each.__name__) is not each:
            assert each.__name__ not in found
            found[each.__name__] = each
            waiting += [field.annotation for field in each.model_fields.values()]
    return {name: each for name, each in found.items() if each is not Settings}


def faults(model, described):
    common = ExpertSettings.model_fields if issubclass(model, ExpertSettings) and model is not ExpertSettings else {}
    found = [f"{key} is no key" for key in described if key not in model.model_fields]
    for key, field in model.model_fields.items():
        if key not in described:
            found += [] if key in common else [f"{key} is not described"]
        elif not says(described[key], field, f"{model.__name__}.{key}"):
            found.append(f"{key} is not {described[key] or 'empty'} by default")
    return found


def says(cell, field, name):
    default = None if field.is_required() or field.default_factory else field.default
    if default in (None, "", (), frozenset()):
        return name in WORKED_OUT or not re.fullmatch(r"`[^`]+`|[\d,.]+", cell)
    if type(default) in (int, float):
        return cell in (f"{default:g}", f"{default}", f"{default:,}")
    return cell in (f"`{json.dumps(default)}`", f"`{default}`", IN_WORDS.get(name))


@pytest.mark.parametrize("name", sorted(every_model()))
def test_every_key_of_every_table_and_kind_is_described_with_its_real_default(name):
    described = {key: default for place in REFERENCE[name] for key, default in rows(*place).items()}
    assert faults(every_model()[name], described) == []


def test_a_new_key_a_dropped_key_and_a_changed_default_are_each_caught():
    changed = create_model("Limits", __base__=Limits, fresh=(int, 1), turns=(int, 401), daily_tokens=(int, 5))
    described = rows(*REFERENCE["Limits"][0]) | {"gone": ""}
    assert set(faults(changed, described)) == {
        "gone is no key",
        "fresh is not described",
        "turns is not 400 by default",
        "daily_tokens is not none by default",
    }


def test_every_table_and_kind_is_listed():
    assert REFERENCE.keys() == every_model().keys()
    tables = [name for name, field in Settings.model_fields.items() if not field.exclude]
    assert re.findall(r"(?m)^## \[(\w+)", page("settings.md")) == tables
    assert [kind for kind in KINDS if f"| `{kind}` |" not in page("settings.md")] == []


def test_every_variable_of_askdesks_own_is_listed():
    source = "".join(path.read_text("utf-8") for top in ("askdesk", "experts") for path in (ROOT / top).rglob("*.py"))
    names = set(re.findall(r"ASKDESK_[A-Z_]+", source))
    assert names == set(re.findall(r"`(ASKDESK_[A-Z_]+)`", page("settings.md")))
