import io
import json
import zipfile

import jsonschema
import pytest
from PIL import Image

from tests.fakes.entra import APP_ID
from tests.needs import shared_data

CONFIG = '[bot]\nname = "Frøya"\n[server]\npublic_url = "https://bot.example.com"'


async def package(desk):
    desk.write(CONFIG, model=None)
    (desk.folder / ".env").write_text(f"MicrosoftAppId={APP_ID}")
    status, _, error = await desk.run("teams-package")
    assert status == 0, error
    with zipfile.ZipFile(desk.folder / "teams-app.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


async def test_the_manifest_is_valid(desk):
    schema = json.loads(next(shared_data("schemas").glob("*1.30*")).read_text(encoding="utf-8"))
    validator = jsonschema.validators.validator_for(schema)(schema)
    assert not list(validator.iter_errors(json.loads((await package(desk))["manifest.json"])))


async def test_it_holds_the_bot_its_commands_and_icons_as_teams_wants_them(desk):
    files = await package(desk)
    manifest = json.loads(files["manifest.json"])
    (bot,) = manifest["bots"]
    assert (manifest["name"]["short"], bot["botId"], bot["supportsFiles"]) == ("Frøya", APP_ID, True)
    assert {"help", "new"} < {each["title"] for each in bot["commandLists"][0]["commands"]}
    colour, outline = (Image.open(io.BytesIO(files[manifest["icons"][each]])) for each in ("color", "outline"))
    assert (colour.size, outline.size, outline.getpixel((0, 0))[3]) == ((192, 192), (32, 32), 0)
    assert {pixel[:3] for _, pixel in outline.getcolors(1024) if pixel[3] > 16} == {(255, 255, 255)}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ([], "set MicrosoftAppId"),
        (["--app-id", APP_ID, "--privacy", "example.com"], "--privacy"),
        (["--app-id", APP_ID, "--version", "2"], "--version"),
    ],
)
async def test_what_teams_would_refuse_is_named(desk, options, named):
    desk.write(CONFIG, model=None)
    status, _, error = await desk.run("teams-package", *options)
    assert status == 2 and named in error and not (desk.folder / "teams-app.zip").exists()
