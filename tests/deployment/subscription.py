"""A deployment of the template on this machine: a stand-in for each resource, behind the roles that it gives."""

import asyncio
import os
import ssl
import sys
import time
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote

import aiohttp
import trustme
from aiohttp import web
from azure.cosmos import PartitionKey
from azure.cosmos.aio import CosmosClient
from azure.storage.blob import generate_account_sas
from azure.storage.blob.aio import ContainerClient
from yarl import URL

from tests.deployment.arm import INGESTION
from tests.fakes.azure_search import ADMIN_KEY, FakeSearch
from tests.fakes.entra import APP_ID, CONNECTOR_TOKEN, ISSUER, FakeEntra
from tests.fakes.model import FakeModel
from tests.fakes.monitors import FakeInsights
from tests.fakes.server import FakeServer
from tests.fakes.teams import FakeTeams
from tests.needs import ROOT, free_port

_OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "content-encoding", "accept-encoding")


class Identities(FakeEntra):
    """A host gets tokens only for the identity that is assigned to it. A token reads IDENTITY~AUDIENCE."""

    def __init__(self, deployment, ssl=None):
        super().__init__(ssl)
        self._deployment = deployment

    async def _identity(self, request):
        identity, resource = request.headers["X-IDENTITY-HEADER"], request.query["resource"].rstrip("/")
        if request.query.get("client_id") != self._deployment.client_id(identity):
            self.violations.append(f"a token was asked for with a client id that is not {identity}'s")
            raise web.HTTPBadRequest
        token = (
            CONNECTOR_TOKEN if (resource, request.query["client_id"]) == (ISSUER, APP_ID) else f"{identity}~{resource}"
        )
        return web.json_response(
            {"access_token": token, "resource": resource, "expires_on": str(int(time.time()) + 3600)}
        )


class Door(FakeServer):
    """Passes a request on if its token is for this service, and of an identity with a role that allows it."""

    def __init__(self, ssl, grants, behind, audiences, roles, *, query="", headers=None):
        super().__init__(ssl)
        self.entered = set()
        self._grants, self._behind, self._audiences, self._roles = grants, behind, audiences, roles
        self._query, self._headers = query, headers or {}
        self.app.router.add_route("*", "/{path:.*}", self._pass_on)

    async def _pass_on(self, request):
        token = unquote(request.headers.get("Authorization", "")).removeprefix("Bearer ").rpartition("sig=")[2]
        identity, _, audience = token.partition("~")
        held = {role for who, role, _ in self._grants if who == identity}
        if audience not in self._audiences or not held & self._roles(request):
            self.violations.append(f"{request.method} {request.path} is not allowed with the token {token!r}")
            raise web.HTTPForbidden
        self.entered.add(identity)
        headers = {k: v for k, v in request.headers.items() if k.lower() not in _OWN_HEADERS} | self._headers
        target = self._behind + request.raw_path + (self._query and "?&"["?" in request.raw_path] + self._query)
        sending = {"data": await request.read() or None, "headers": {k: v for k, v in headers.items() if v}}
        async with aiohttp.request(request.method, URL(target, encoded=True), **sending) as reply:
            headers = {k: v for k, v in reply.headers.items() if k.lower() not in _OWN_HEADERS}
            return web.Response(status=reply.status, body=await reply.read(), headers=headers)


def _search_roles(request):
    if request.path.endswith("search.post.search"):
        return {"Search Index Data Reader", "Search Index Data Contributor"}
    return {"Search Index Data Contributor" if "/docs/" in request.path else "Search Service Contributor"}


class Subscription:
    def __init__(self, deployment, folder, image):
        """`image` holds the variables that the image sets."""
        self.deployment, self.folder, self.port = deployment, folder, free_port()
        self.vault = {each["name"].split("/")[1]: each["properties"]["value"] for each in deployment.all("secrets")}
        self.doors = {}
        self._image, self._stack = image, AsyncExitStack()
        self._authority, self._serving = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._authority.issue_cert("127.0.0.1").configure_cert(self._serving)
        self._authority.cert_pem.write_to_path(folder / "authority.pem")

    @asynccontextmanager
    async def open(self, cosmos, azurite):
        async with self._stack:
            start = self._stack.enter_async_context
            self.entra, self.teams = await start(Identities(self.deployment)), await start(FakeTeams(self._serving))
            self.model, self.search = await start(FakeModel()), await start(FakeSearch())
            self.insights, self.teams.token = await start(FakeInsights()), CONNECTOR_TOKEN
            name = self.deployment.one("searchServices")["name"]
            await self._door(
                f"https://{name}.search.windows.net",
                self.search.url,
                ["https://search.azure.com"],
                _search_roles,
                headers={"api-key": ADMIN_KEY},
            )
            await self._door(
                f"https://{self.deployment.one('accounts')['name']}.openai.azure.com",
                self.model.url,
                ["https://ai.azure.com", "https://cognitiveservices.azure.com"],
                lambda _: {"Cognitive Services OpenAI User"},
            )
            await self._door(
                INGESTION, self.insights.url, ["https://monitor.azure.com"], lambda _: {"Monitoring Metrics Publisher"}
            )
            await self._cosmos(cosmos)
            await self._storage(azurite)
            yield self

    async def _door(self, address, *arguments, **options):
        door = Door(self._serving, self.deployment.grants(), *arguments, **options)
        self.doors[address] = await self._stack.enter_async_context(door)

    async def _cosmos(self, gateway):
        made = self.deployment.one("sqlDatabases/containers")
        (account, database, name), wanted = made["name"].split("/"), made["properties"]["resource"]
        async with CosmosClient(gateway.url, "ZHVtbXk=", enable_endpoint_discovery=False) as client:
            created = await client.create_database(database)
            self._stack.push_async_callback(self._drop, f"{gateway.url}/dbs/{database}")
            key = PartitionKey(*wanted["partitionKey"]["paths"])
            await created.create_container(name, key, indexing_policy=wanted["indexingPolicy"])

        def roles(request):
            inside = request.path == "/" or request.path.startswith(f"/dbs/{database}/colls/{name}")
            return {"Cosmos DB Built-in Data Contributor"} if inside else set()

        audiences = ["https://127.0.0.1", "https://cosmos.azure.com"]  # The SDK names the account's host.
        await self._door(f"https://{account}.documents.azure.com:443", gateway.url, audiences, roles)

    async def _drop(self, url):
        async with aiohttp.request("DELETE", url, raise_for_status=True):
            pass

    async def _storage(self, azurite):
        account, _, name = self.deployment.one("blobServices/containers")["name"].split("/")
        own = ContainerClient.from_connection_string(azurite["AZURE_STORAGE_CONNECTION_STRING"], name)
        self.files = await self._stack.enter_async_context(own)
        await own.create_container()
        self._stack.push_async_callback(own.delete_container)
        expiry, key = datetime.now(UTC) + timedelta(hours=1), own.credential.account_key
        sas = generate_account_sas(own.account_name, key, "co", "rwdlc", expiry)
        await self._door(
            f"https://{account}.blob.core.windows.net",
            own.url.removesuffix(f"/{name}"),
            ["https://storage.azure.com"],
            lambda request: {"Storage Blob Data Contributor"} if request.path.split("/")[1] == name else set(),
            query=sas,
            headers={"Authorization": ""},
        )

    def settings(self, kind):
        """Exactly what the template passes to the app or the job, with the stand-ins' addresses and a free port."""
        host = self.deployment.one(kind)["properties"]
        secrets = {each["name"]: each["keyVaultUrl"].rpartition("/")[2] for each in host["configuration"]["secrets"]}
        settings = {}
        for each in host["template"]["containers"][0]["env"]:
            value = self.vault[secrets[each["secretRef"]]] if "secretRef" in each else each["value"]
            for address, door in self.doors.items():
                value = value.replace(address, door.url)
            settings[each["name"]] = str(self.port) if each["name"] == "PORT" else value
        return settings

    async def start(self, kind, *arguments):
        """With the container's own arguments, if none are given."""
        host = self.deployment.one(kind)
        [identity], [container] = (
            host["identity"]["userAssignedIdentities"],
            host["properties"]["template"]["containers"],
        )
        trusted = str(self.folder / "authority.pem")
        machine = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        machine |= {"PYTHONPATH": str(ROOT), "SSL_CERT_FILE": trusted, "REQUESTS_CA_BUNDLE": trusted}
        machine |= {"IDENTITY_ENDPOINT": f"{self.entra.url}/identity", "IDENTITY_HEADER": identity.rpartition("/")[2]}
        machine |= {"HOME": str(self.folder), "READ_BY_NOBODY": "1"}
        arguments = arguments or container["args"]
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "tests.deployment.recording", self.folder / f"{kind}.asked", *arguments),
            *(["--host", "127.0.0.1"] if arguments[0] == "serve" else []),
            cwd=self.folder / kind,
            env=machine | self._image | self.settings(kind),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )

    def asked_for(self, kind):
        return set((self.folder / f"{kind}.asked").read_text().split())
