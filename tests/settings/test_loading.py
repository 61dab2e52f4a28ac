import pytest
from sqlalchemy import make_url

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
        ("[experts]\nkind = 'sql'", "experts: give each expert a heading with its name"),
        ("[[experts]]\nkind = 'sql'", "experts: give each expert a heading with its name"),
        ("[bot]\nname = “Ada”", 'straight "quotes"'),
        ("[bot]\nname = 'Ada'\n# [model]\nname = 'openai:x'", "the [heading] above it is missing"),
        ("[bot]\n[bot]", "this [heading] is there twice"),
        ("[limits]\nupload_megabytes = inf", "limits.upload_megabytes: should be a finite number"),
        ("[experts.a]\nkind = 'documents'\npath = 'https://example.com/docs'", "experts.a.path: is a web address"),
        pytest.param(f"[experts.a]\nkind = 'documents'\npath = '{'x' * 300}'", "experts.a.path: ", id="long path"),
        ("[experts.a]\nkind = 'sql'\nurl = 'postgresql://u:p@ss@db/x'", "experts.a.url: has an @ in its password"),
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


@pytest.mark.parametrize(
    ("name", "error"),
    [("dcos", 'did you mean "docs"'), ("a.xlsx", "name the folder that holds it"), ("a.toml", "with --config")],
)
def test_what_is_no_folder_is_named_with_the_fix(tmp_path, name, error):
    (tmp_path / "a.xlsx").touch()
    (tmp_path / "a.toml").touch()
    with pytest.raises(ConfigError, match=error):
        find_settings(folder=tmp_path / name)


def test_a_folder_given_as_the_config_means_the_config_in_it_and_never_its_files(tmp_path):
    (tmp_path / "docs" / "a.md").write_text("Words")
    with pytest.raises(ConfigError, match=r"askdesk\.toml: no such file"):
        find_settings(tmp_path / "docs")
    (tmp_path / "docs" / "askdesk.toml").write_text("[bot]\nname = 'Ada'")
    assert find_settings(tmp_path / "docs").bot.name == "Ada"


@pytest.mark.parametrize("written", ["p@ss/w#r:d?", "p%40ss%2Fw%23r:d%3F"])
def test_a_password_from_the_environment_stays_the_password_of_its_address(tmp_path, written):
    (tmp_path / ".env").write_text(f"DB_USER=me@corp\nDB_PASSWORD='{written}'\nDB_PLACE=127.0.0.1:5432/sales")
    table = "[experts.a]\nkind = 'sql'\nurl = 'postgresql://${DB_USER}:${DB_PASSWORD}@${DB_PLACE}'"
    (tmp_path / "askdesk.toml").write_text(table)
    url = make_url(find_settings().experts["a"]["url"])
    assert (url.username, url.password, url.host, url.database) == ("me@corp", "p@ss/w#r:d?", "127.0.0.1", "sales")
