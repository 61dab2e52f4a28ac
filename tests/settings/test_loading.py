import pytest

from askdesk.errors import ConfigError
from askdesk.settings import load_settings
from experts.kinds import create_experts
from experts.opening import SAMPLE, find_settings


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "docs").mkdir()


@pytest.mark.parametrize(
    ("config", "error"),
    [
        ("[bot]\nnmae = 'x'", 'bot.nmae: unknown key (did you mean "name"?)'),
        ("[modle]", 'modle: unknown key (did you mean "model"?)'),
        ("[bot]\nname = 3", "bot.name: should be text in quotes"),
        ("model = 'openai:x'", "model: should be a table"),
        ("[model]", "model.name: is missing"),
        ("[model]\nname = 'gpt'", 'model.name: "gpt" names no provider: write azure:DEPLOYMENT'),
        ("[model]\nname = 'a:b'\napi = 'x'", "model.api: should be 'responses' or 'chat'"),
        ("[model]\nname = 'a:b'\nbase_url = 'localhost'", "model.base_url: should be an address"),
        ("[model]\nname = '${NOT_SET_ANYWHERE}'", "model.name: NOT_SET_ANYWHERE is not set"),
        ("[limits]\ntool_seconds = -1", "limits.tool_seconds: should be greater than 0"),
        ("[bot", "is not valid TOML"),
        ('[bot]\nname = "C:\\Users"', "forward slashes"),
        ("[experts]\nkind = 'sql'", "experts.kind: should be a table"),
        ("[experts.a]", "experts.a.kind: is missing"),
        ("[experts.a]\nkind = 'document'", 'experts.a.kind: no kind "document" (did you mean "documents"?)'),
        ("[experts.a]\nkind = 'documents'\npath = 'doc'", '"doc" (did you mean "docs"?)'),
        ("[experts.a]\nkind = 'calculator'\nusers = []", "experts.a.users: is empty"),
        ("[experts.a]\nkind = 'calculator'\nusers = 'ada'", "experts.a.users: should be a list"),
        ("[experts.a]\nkind = 'calculator'\nusers = ['x']\naudience = 'public'", "experts.a: audience"),
        ("[experts.'a b']\nkind = 'calculator'", "experts.a b: use up to 48 letters"),
    ],
)
def test_a_mistake_is_one_line_that_names_the_key_and_the_fix(tmp_path, config, error):
    (tmp_path / "askdesk.toml").write_text(config)
    with pytest.raises(ConfigError) as raised:
        create_experts(find_settings())
    [line] = str(raised.value).splitlines()
    assert line.startswith("askdesk.toml: ")
    assert error in line


def test_names_are_read_from_the_environment_before_dot_env_and_secrets_stay_out_of_sight(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("\ufeffBOT=File\nKEY='a\"$secret'\n", encoding="utf-8")
    config = "\ufeff[bot]\r\nname = '${BOT}'\r\n[model]\r\nname = 'openai:x'\r\napi_key = '${KEY}'"
    (tmp_path / "askdesk.toml").write_bytes(config.encode())
    monkeypatch.setenv("BOT", "Process")
    settings = find_settings()
    assert (settings.bot.name, settings.model.api_key.get_secret_value()) == ("Process", 'a"$secret')
    assert "$secret" not in repr(settings)


def test_paths_and_data_are_beside_the_config(tmp_path):
    (tmp_path / "docs" / "hr").mkdir()
    (config := tmp_path / "docs" / "bot.toml").write_text("[experts.a]\nkind = 'documents'\npath = 'hr'")
    settings = load_settings(config)
    assert settings.data == tmp_path / "docs" / ".askdesk"
    assert create_experts(settings)[0].settings.path == tmp_path / "docs" / "hr"


def test_the_environment_can_name_the_model(monkeypatch):
    monkeypatch.setenv("ASKDESK_MODEL", "ollama:small")
    assert load_settings(None).model.name == "ollama:small"


def test_with_no_config_the_sample_is_served_unless_the_bot_has_an_app_id(monkeypatch):
    assert find_settings().origin == SAMPLE
    monkeypatch.setenv("MicrosoftAppId", "an-id")
    with pytest.raises(ConfigError, match="never serves the sample"):
        find_settings()


def test_a_folder_gets_an_expert_for_its_documents_and_one_for_its_tables(tmp_path):
    with pytest.raises(ConfigError, match="holds no document or table"):
        find_settings(folder=tmp_path / "docs")
    (tmp_path / "docs" / "a.md").write_text("Words")
    (tmp_path / "docs" / "b.csv").write_text("a,b\n1,2")
    assert [each["kind"] for each in find_settings(folder=tmp_path / "docs").experts.values()] == ["documents", "table"]


def test_a_folder_with_a_config_keeps_the_config_and_its_access_rules(tmp_path):
    (tmp_path / "docs" / "askdesk.toml").write_text("[experts.hr]\nkind = 'documents'\npath = '.'\nusers = ['ada']")
    assert find_settings(folder=tmp_path / "docs").experts["hr"]["users"] == ["ada"]
