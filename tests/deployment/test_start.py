"""The job and the app, started from exactly what the template passes, on the config that `askdesk init` writes."""

import asyncio
import json
import os
import shlex
import subprocess
import sys
from contextlib import asynccontextmanager, suppress

import aiohttp
import pytest

from askdesk.sample import write_sample
from tests.deployment.arm import Deployment
from tests.deployment.image import instructions, last
from tests.deployment.subscription import Subscription
from tests.fakes.entra import APP_ID, TENANT
from tests.fakes.model import call
from tests.fakes.teams import citations
from tests.office import until

PARAMETERS = {"model": "chat", "imageTag": "1", "secretNames": ["SALES_URL"], "settings": {"BOT_NAME": "Frida"}}
QUESTION = "How many vacation days do I get?"


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """The variables of the image, whose embedding model is fetched by the Dockerfile's own step."""
    variables = dict(each.split("=") for each in last("ENV").split() if not each.startswith("PATH="))
    variables["FASTEMBED_CACHE_PATH"] = str(tmp_path_factory.mktemp("models"))
    [step] = [shlex.split(rest) for keyword, rest in instructions() if keyword == "RUN" and "Embedder" in rest]
    online = os.environ | {"FASTEMBED_CACHE_PATH": variables["FASTEMBED_CACHE_PATH"]}
    subprocess.run([sys.executable, *step[1:3]], env=online, check=True)
    return variables


@pytest.fixture
async def azure(tmp_path, image, cosmos, azurite):
    async with Subscription(Deployment(PARAMETERS), tmp_path, image).open(cosmos, azurite) as azure:
        azure.vault["sales-url"] = "sqlite:///sales.db"
        for kind in ("jobs", "containerApps"):  # They share no disk.
            write_sample(tmp_path / kind)
            config = tmp_path / kind / "askdesk.toml"
            text = config.read_text("utf-8").replace('"sqlite:///sales.db"', '"${SALES_URL}"')
            text = text.replace('"Jarvis"', '"${BOT_NAME}"')
            text += f'\n[cloud]\nopenid_metadata = "{azure.entra.url}/metadata"'
            config.write_text(f'{text}\n[webchat]\ndirect_line_url = "{azure.entra.url}/v3/directline"', "utf-8")
        yield azure


async def finished(process):
    out, log = await process.communicate()
    assert process.returncode == 0, (out + log).decode()
    return out.decode(), log.decode()


@asynccontextmanager
async def serving(azure):
    """Gives a client, once the app is ready."""
    process = await azure.start("containerApps")
    try:
        async with asyncio.timeout(300), aiohttp.ClientSession(f"http://127.0.0.1:{azure.port}") as http:
            assert await process.stdout.readline(), (await process.stderr.read()).decode()
            while (await http.get("/readyz")).status != 200:
                await asyncio.sleep(0.1)
            yield http
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        azure.log = (await finished(process))[1]


async def ask(azure, http, text):
    azure.teams.roster["29:ada"] = {"aadObjectId": "ada", "tenantId": TENANT, "userPrincipalName": "ada@example.com"}
    azure.teams.roster["29:ada"]["userRole"] = "user"
    activity = {
        "type": "message",
        "id": text,
        "channelId": "msteams",
        "serviceUrl": azure.teams.service_url,
        "conversation": {"id": "a:ada", "conversationType": "personal", "tenantId": TENANT},
        "from": {"id": "29:ada", "aadObjectId": "ada"},
        "recipient": {"id": f"28:{APP_ID}"},
        "text": text,
    }
    before, token = len(azure.teams.messages), azure.entra.sign(azure.teams.service_url)
    await http.post("/api/messages", json=activity, headers={"Authorization": f"Bearer {token}"}, raise_for_status=True)
    return (await until(lambda: azure.teams.messages[before:]))[0]


async def test_the_job_indexes_and_the_app_answers_in_teams_reading_every_setting_that_it_is_passed(azure):
    await finished(await azure.start("jobs"))
    written = len(azure.search.written)
    assert "leave.md" in {source for index in azure.search.records for source in azure.search.sources(index)}

    azure.model.will("Plenty [1].", call("sqlsearch", sql="SELECT id, total FROM orders", say="The orders:"))
    async with serving(azure) as http:
        answer = await ask(azure, http, QUESTION)
        assert "Plenty" in answer["text"]
        assert azure.model.requests[0].body["model"] == "chat"
        link = citations(answer)[0]["appearance"]["url"].removeprefix(azure.deployment.outputs["url"]["value"])
        assert (await http.get(link)).status == 200

        await ask(azure, http, "List the orders")
        assert [name async for name in azure.files.list_blob_names()], "the CSV is in Blob Storage"
        [site] = azure.deployment.all("channels")[1]["properties"]["properties"]["sites"]
        azure.entra.enhanced_authentication = site["isSecureSiteEnabled"]
        first = await (await http.post("/chat/session", json={})).json()
        reloaded = await (await http.post("/chat/session", json={"browser": first["browser"]})).json()
        assert reloaded["resume"] == first["conversation"]
        for probe in azure.deployment.one("containerApps")["properties"]["template"]["containers"][0]["probes"]:
            assert (await http.get(probe["httpGet"]["path"])).status == 200

    assert len(azure.search.written) == written
    assert not list((azure.folder / "containerApps/.askdesk").rglob("catalog.db")), "an instance reads no document"
    assert [address for address, door in azure.doors.items() if "askdesk-bot" not in door.entered] == []

    passed = {name.upper() for kind in ("jobs", "containerApps") for name in azure.settings(kind)}
    assert passed - azure.asked_for("containerApps") == set()
    assert "READ_BY_NOBODY" not in azure.asked_for("containerApps")

    lines = [json.loads(line) for line in azure.log.splitlines()]
    assert [line for line in lines if line["level"] != "INFO"] == []
    turns = [each for each in azure.insights.of_type("RemoteDependencyData") if each["name"] == "invoke_agent Frida"]
    audited = [line["turn"] for line in lines if line["logger"] == "askdesk.audit"]
    assert [each["properties"]["askdesk.turn.id"] for each in turns] == audited
    assert len(set(audited)) == 2
    assert "vacation" not in azure.log + str(azure.insights.items)


async def test_the_doctor_finds_an_instance_sound_but_for_the_index_that_the_job_has_yet_to_fill(azure):
    with (azure.folder / "containerApps/askdesk.toml").open("a") as config:
        config.write(f'\n[server]\npublic_url = "{azure.entra.url}"')
    azure.model.will("OK", call("count_boxes", shelf="B7"), "42")
    out, _ = await (await azure.start("containerApps", "doctor", "--json")).communicate()
    found = {each["part"]: each for each in map(json.loads, out.splitlines())}
    sound = {part for part, each in found.items() if each["state"] == "ok"}
    assert sound >= {"credentials", "direct line", "model", "store", "files", "telemetry", "experts.sqlsearch"}, out
    assert "askdesk index" in found["experts.docsearch"]["text"]
