"""A running bot, with the services that it talks to and the clients that talk to it, all over real HTTP."""

import asyncio
import itertools
import ssl
from contextlib import AsyncExitStack

import aiohttp
import pytest
import trustme

import app
from askdesk.channels import line
from askdesk.settings import load_settings
from askdesk.state.conversation import Conversation
from tests.fakes.entra import APP_ID, CONNECTOR_TOKEN, PASSWORD, TENANT, FakeEntra
from tests.fakes.teams import FakeTeams

NOTES = """
[experts.notes]
kind = "notes"
description = "The handbook"
examples = ["How much leave do I get?"]
pages = { leave = "Everyone gets 27 days.", hotel = "The limit is 180 euros." }
"""
CLERK = '[experts.clerk]\nkind = "clerk"\n'
GROUP = "19:room@thread.tacv2;messageid=17"
BOT = {"id": f"28:{APP_ID}", "name": "Jarvis"}
_ids = itertools.count(1)


async def until(condition):
    """The limit only keeps a broken test from hanging."""
    async with asyncio.timeout(60):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result


def object_id(name):
    return f"{name}-object-id"


class Office:
    def __init__(self, desk, teams, http, trust, serving):
        self.desk, self.model, self.folder = desk, desk.model, desk.folder
        self.teams, self.http = teams, http
        self.entra = None
        self.services, self.running = AsyncExitStack(), AsyncExitStack()
        self.trust, self.serving = trust, serving
        self.host, self.port = "127.0.0.1", 0

    async def open(self, config=NOTES, model=""):
        """`model` holds more keys for the scripted model's table. With None, there is no model."""
        if self.entra:
            url = self.entra.url
            config += f'\n[cloud]\nauthority = "{url}"\ngraph = "{url}"\nopenid_metadata = "{url}/metadata"\n'
        self.desk.write(config, model)
        await self.restart()

    async def register(self, **environment):
        """Give the bot an app id, before it is opened. Ada and Ben are staff."""
        self.entra = await self.services.enter_async_context(FakeEntra(self.serving))
        self.teams.token = CONNECTOR_TOKEN
        usual = {"Id": APP_ID, "Type": "SingleTenant", "TenantId": TENANT, "Password": PASSWORD}
        lines = [f"MicrosoftApp{name}={value}\n" for name, value in (usual | environment).items()]
        (self.folder / ".env").write_text("".join(lines))
        for name in ("ada", "ben"):
            self.enrol(name)

    def use(self, environment):
        """Set more variables, before it is opened."""
        with (self.folder / ".env").open("a") as file:
            file.writelines(f"{name}={value}\n" for name, value in environment.items())

    async def another_instance(self):
        """With the same config, store and services."""
        other = Office(self.desk, self.teams, self.http, self.trust, self.serving)
        other.entra = self.entra
        await self.services.enter_async_context(other.running)
        await other.restart()
        await until(lambda: not self.server.records.alone())
        return other

    def enrol(self, name, **entry):
        usual = {"aadObjectId": object_id(name), "userPrincipalName": f"{name}@example.com", "tenantId": TENANT}
        self.teams.roster[f"29:{name}"] = usual | {"userRole": "user", "email": f"{name}@example.com"} | entry

    async def restart(self):
        await self.running.aclose()
        settings = load_settings(self.folder / "askdesk.toml")
        opening = app.open_server(settings, self.host, self.port, trust=self.trust)
        self.server = await self.running.enter_async_context(opening)
        self.url, self.port = self.server.url, int(self.server.url.rpartition(":")[2])
        for expert in self.server.brain.panel.experts:
            await self.server.brain.panel.refresh(expert, lambda *_: None)
        self.server.warm.set()

    def activity(self, text="", user="ada", chat=None, **fields):
        kind = "channel" if chat and chat.startswith("19:") else "personal"
        return {
            "type": "message",
            "id": f"a{next(_ids)}",
            "channelId": "msteams",
            "serviceUrl": self.teams.service_url,
            "conversation": {"id": chat or f"a:{user}", "conversationType": kind, "tenantId": TENANT},
            "from": {"id": f"29:{user}", "name": f"{user.title()} Lind", "aadObjectId": object_id(user)},
            "recipient": BOT,
            "text": text,
        } | fields

    async def post(self, activity, token=None, **headers):
        """The status and the body."""
        if token is None and self.entra:
            token = self.entra.sign(activity["serviceUrl"])
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        async with self.http.post(f"{self.url}/api/messages", json=activity, headers=headers) as response:
            return response.status, await response.text()

    async def send(self, text="", **fields):
        assert (await self.post(self.activity(text, **fields)))[0] == 200

    async def idle(self):
        await asyncio.wait_for(self.server.lanes.idle(), 120)

    async def ask(self, text="", **fields):
        """The last message of the turn."""
        before = len(self.teams.messages)
        await self.send(text, **fields)
        await self.idle()
        assert len(self.teams.messages) > before, "no reply"
        return self.teams.messages[-1]

    async def get(self, url, **headers):
        async with self.http.get(url, headers=headers) as response:
            await response.read()
            return response

    async def conversations(self):
        return await self.server.records.find(Conversation)

    def stored(self):
        """Every byte in the data folder."""
        return b"".join(path.read_bytes() for path in (self.folder / ".askdesk").rglob("*") if path.is_file())


@pytest.fixture(scope="session")
def certificates():
    authority, trust = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(serving)
    authority.configure_trust(trust)
    return trust, serving


@pytest.fixture
async def office(desk, certificates, monkeypatch):
    monkeypatch.setattr(line, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(app, "DRAIN_SECONDS", 0)
    async with FakeTeams() as teams, aiohttp.ClientSession() as http:
        office = Office(desk, teams, http, *certificates)
        async with office.services, office.running:
            yield office
