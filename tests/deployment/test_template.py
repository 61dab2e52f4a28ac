import io
import json
import os
import re
import shutil
import subprocess
import zipfile

import pytest

import app
from askdesk.channels.teams_package import Listing, build_package
from askdesk.settings import load_settings
from tests.deployment.arm import GROUP, TEMPLATES, Deployment
from tests.fakes.entra import APP_ID, DIRECT_LINE_SECRET, TENANT
from tests.needs import ROOT, missing

USUAL = {"model": "chat", "imageTag": "1", "secretNames": ["SALES_URL"]}


def build(folder):
    """The diagnostics, and the compiled template."""
    if not (bicep := os.environ.get("BICEP")):
        missing("Bicep: run .ci/install-bicep FOLDER, and set BICEP to FOLDER/bicep")
    done = subprocess.run(
        [bicep, "build", "--no-restore", "--stdout", folder / "main.bicep"], capture_output=True, text=True
    )
    return done.stderr, json.loads(done.stdout or "null")


def test_it_compiles_with_no_diagnostic_to_the_json_beside_it():
    diagnostics, compiled = build(TEMPLATES)
    assert diagnostics == ""
    assert compiled == json.loads((TEMPLATES / "main.json").read_text()), (
        "run: $BICEP build deploymentTemplates/main.bicep"
    )


def test_a_misspelt_property_which_bicep_only_warns_of_is_seen(tmp_path):
    module = shutil.copytree(TEMPLATES, tmp_path / "copy") / "modules/search.bicep"
    module.write_text(module.read_text().replace("disableLocalAuth", "disableLocalAuht"))
    assert "disableLocalAuht" in build(tmp_path / "copy")[0]


def roles(deployment, identity):
    return {(role, scope.split("/")[-2]) for who, role, scope in deployment.grants() if who == f"askdesk-{identity}"}


def test_each_identity_has_only_the_roles_that_it_needs_each_on_one_resource():
    both = {("AcrPull", "registries"), ("Key Vault Secrets User", "vaults")}
    assert roles(Deployment(USUAL), "bot") == both | {
        ("Cognitive Services OpenAI User", "accounts"),
        ("Cosmos DB Built-in Data Contributor", "colls"),
        ("Monitoring Metrics Publisher", "components"),
        ("Search Index Data Reader", "searchServices"),
        ("Storage Blob Data Contributor", "containers"),
    }
    indexing = both | {
        ("Search Index Data Contributor", "searchServices"),
        ("Search Service Contributor", "searchServices"),
    }
    assert roles(Deployment(USUAL), "indexer") == indexing
    embedding = Deployment(USUAL | {"embeddingModel": "text-embedding-3-small"})
    assert roles(embedding, "indexer") == indexing | {("Cognitive Services OpenAI User", "accounts")}
    assert [each["properties"]["model"]["name"] for each in embedding.all("accounts/deployments")] == [
        "chat",
        "text-embedding-3-small",
    ]


def test_each_host_can_read_the_vaults_that_it_is_pointed_to_and_the_job_not_that_of_direct_line():
    deployment = Deployment(USUAL)
    readable = {(who, scope.rpartition("/")[2]) for who, _, scope in deployment.grants() if "/vaults/" in scope}
    needed = {
        (who, re.match(r"https://(\w+)", secret["keyVaultUrl"])[1])
        for who, host in [("askdesk-bot", "containerApps"), ("askdesk-indexer", "jobs")]
        for secret in deployment.one(host)["properties"]["configuration"]["secrets"]
    }
    direct_line = deployment.one("secrets")["name"].partition("/")[0]
    assert readable == needed and [who for who, vault in readable if vault == direct_line] == ["askdesk-bot"]


def test_no_service_takes_a_key_and_the_one_secret_goes_only_to_the_vault():
    deployment = Deployment(USUAL)
    for kind in ("databaseAccounts", "searchServices", "accounts"):
        assert deployment.one(kind)["properties"]["disableLocalAuth"] is True
    assert deployment.one("components")["properties"]["DisableLocalAuth"] is True
    assert deployment.one("storageAccounts")["properties"]["allowSharedKeyAccess"] is False
    assert deployment.one("registries")["properties"]["adminUserEnabled"] is False
    assert re.findall(r"\blist\w+(?=\()", (TEMPLATES / "main.json").read_text()) == ["listChannelWithKeys"]
    assert [each["type"] for each in deployment.resources if DIRECT_LINE_SECRET in str(each)] == [
        "Microsoft.KeyVault/vaults/secrets"
    ]
    assert DIRECT_LINE_SECRET not in str(deployment.outputs)


def test_the_bot_is_registered_with_its_identity_and_the_apps_address():
    deployment = Deployment(USUAL)
    bot, host = deployment.one("botServices")["properties"], deployment.one("containerApps")
    assert (bot["msaAppType"], bot["msaAppId"], bot["msaAppTenantId"]) == ("UserAssignedMSI", APP_ID, TENANT)
    assert list(host["identity"]["userAssignedIdentities"]) == [bot["msaAppMSIResourceId"]]
    assert bot["endpoint"] == f"https://{host['name']}.calm-sea.westeurope.azurecontainerapps.io/api/messages"
    assert [each["name"].split("/")[1] for each in deployment.all("channels")] == [
        "MsTeamsChannel",
        "DirectLineChannel",
    ]
    own = Deployment(USUAL | {"publicUrl": "https://ask.example.com"})
    assert own.one("botServices")["properties"]["endpoint"] == "https://ask.example.com/api/messages"


def test_the_host_scales_out_never_to_nothing_and_waits_for_the_drain():
    host = Deployment(USUAL).one("containerApps")["properties"]["template"]
    assert 1 < host["scale"]["minReplicas"] < host["scale"]["maxReplicas"]
    assert host["terminationGracePeriodSeconds"] > app.DRAIN_SECONDS + 10


def test_with_no_image_yet_only_the_app_and_its_job_are_left_out():
    first, second = ({each["id"] for each in Deployment(it).resources} for it in ({"model": "chat"}, USUAL))
    assert first < second
    assert {each.split("/")[-2] for each in second - first} == {"containerApps", "jobs"}


def test_an_existing_openai_resource_is_used_where_it_is():
    elsewhere = "/subscriptions/theirs/resourceGroups/ai"
    theirs = f"{elsewhere}/providers/Microsoft.CognitiveServices/accounts/shared"
    deployment = Deployment(USUAL | {"existingOpenAiId": theirs})
    assert deployment.all("accounts") == []
    [outside] = [each for each in deployment.resources if not each["id"].startswith(GROUP)]
    assert outside["id"].startswith(elsewhere) and outside["scope"].endswith("accounts/shared")
    assert "https://shared.openai.azure.com/" in str(deployment.one("containerApps"))


@pytest.mark.parametrize("name", ["abc", "abcdefghij"])
def test_names_keep_to_azures_rules_and_none_is_used_twice(name):
    deployment = Deployment(USUAL | {"name": name})
    rules = {
        "storageAccounts": r"[a-z0-9]{3,24}",
        "vaults": r"[a-z][a-z0-9-]{2,23}",
        "registries": r"[a-z0-9]{5,50}",
        "workspaces": r"[a-z0-9-]{4,63}",
        "botServices": r"[a-z0-9-]{4,42}",
        "containerApps": r"[a-z][a-z0-9-]{1,31}",
        "jobs": r"[a-z][a-z0-9-]{1,31}",
    }
    for kind, rule in rules.items():
        assert {bool(re.fullmatch(rule, each["name"])) for each in deployment.all(kind)} == {True}, kind
    assert len({each["id"] for each in deployment.resources}) == len(deployment.resources)


def test_the_guide_describes_every_parameter_and_role_and_uses_real_outputs():
    template, guide = json.loads((TEMPLATES / "main.json").read_text()), (ROOT / "docs/azure.md").read_text("utf-8")
    assert [name for name in template["parameters"] if f"`{name}`" not in guide] == []
    assert set(re.findall(r"\$\(output (\w+)\)", guide)) == template["outputs"].keys()
    security = (ROOT / "docs/security.md").read_text("utf-8")
    assert [role for _, role, _ in Deployment(USUAL).grants() if role not in security] == []


def test_the_teams_app_is_the_one_that_the_command_builds(tmp_path):
    (tmp_path / "askdesk.toml").write_text('[server]\npublic_url = "https://ask.example.com"')
    listing = Listing(APP_ID, "Tindra", *["https://ask.example.com"] * 3, "1.0.0")
    package = zipfile.ZipFile(io.BytesIO(build_package(load_settings(tmp_path / "askdesk.toml"), listing)))
    values = {"BOT_ID": APP_ID, "BOT_DOMAIN": "ask.example.com", "COMPANY": "Tindra"}
    manifest = re.sub(r"\$\{\{(\w+)}}", lambda it: values[it[1]], (TEMPLATES / "teams/manifest.json").read_text())
    assert json.loads(manifest) == json.loads(package.read("manifest.json"))
    assert sorted(each.name for each in (TEMPLATES / "teams").iterdir()) == sorted(package.namelist())
