import pytest

from askdesk.errors import ConfigError
from askdesk.settings import load_settings
from experts.opening import find_settings


def test_another_provider_from_the_environment_gets_neither_the_key_nor_the_address(desk, monkeypatch):
    config = desk.write('[model]\nname = "azure:a"\napi_key = "azure-key"\nbase_url = "https://a.example"', None)
    monkeypatch.setenv("ASKDESK_MODEL", "azure:b")
    assert load_settings(config).model.api_key
    monkeypatch.setenv("ASKDESK_MODEL", "openai:b")
    model = load_settings(config).model
    assert (model.api_key, model.base_url) == (None, None)


def test_a_doubled_dollar_is_text(desk):
    assert load_settings(desk.write('[bot]\ninstructions = "Write $${X}"', None)).bot.instructions == "Write ${X}"


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[model]\nname = "openai:a"\nbase_url = "http://127.0.0.1:80a/v1"', "model.base_url: Port"),
        ('[experts.docs]\nkind = "documents"\npath = "~nobodyx/docs"', 'no folder "~nobodyx'),
        ('[experts.docs]\nkind = "documents"\npath = "docs\\new"', "forward slashes"),
    ],
)
async def test_a_mistake_is_one_line(desk, config, message):
    with pytest.raises(ConfigError, match=message) as raised:
        await desk.open(config, None)
    assert "\n" not in str(raised.value)


def test_a_data_folder_that_cannot_be_made_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".askdesk").write_text("a file")
    with pytest.raises(ConfigError, match=r"\.askdesk: .*may write to"):
        find_settings()


async def test_a_config_with_no_experts_is_remarked_on(desk, caplog):
    await desk.open("", None)
    assert "has no [experts.NAME] table" in caplog.text
