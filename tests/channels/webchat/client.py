"""A Direct Line client, and a host site's token for its user."""

import json
import time
import uuid

import aiohttp
import jwt

HOST_SECRET = "a-secret-that-the-host-site-shares-with-the-bot"


def vouch(subject="ada", secret=HOST_SECRET, **claims):
    usual = {"sub": subject, "name": f"{subject.title()} Lind", "aud": "askdesk", "exp": time.time() + 60}
    payload = {key: value for key, value in (usual | claims).items() if value is not None}
    return jwt.encode(payload, jwt.Key.from_secret(secret, "HS256"), "HS256")


class Client:
    def __init__(self, office):
        self.office = office
        self.session = {}

    async def call(self, method, path, token=None, **options):
        """The status, and the body as JSON if it is that."""
        headers = {"Authorization": f"Bearer {token or self.session.get('token')}"}
        async with self.office.http.request(method, self.office.url + path, headers=headers, **options) as response:
            return response.status, await (response.json() if "json" in response.content_type else response.text())

    async def begin(self, **wish):
        status, self.session = await self.call("POST", "/chat/session", json=wish)
        assert status == 200, self.session
        return self

    async def start(self, **wish):
        await self.begin(**wish)
        status, self.grant = await self.call("POST", "/v3/directline/conversations")
        assert status == 201
        self.path = f"/v3/directline/conversations/{self.grant['conversationId']}"
        await self.office.idle()
        return self

    async def post(self, text="", **fields):
        activity = {"type": "message", "text": text, "channelData": {"clientActivityID": uuid.uuid4().hex}} | fields
        return await self.call("POST", f"{self.path}/activities", json=activity)

    async def upload(self, name, content, text="", content_type="application/octet-stream"):
        form = aiohttp.FormData(quote_fields=False)
        form.add_field("activity", json.dumps({"type": "message", "text": text}), filename="blob")
        form.add_field("file", content, filename=name, content_type=content_type)
        status, _ = await self.call("POST", f"{self.path}/upload", data=form)
        await self.office.idle()
        return status

    async def history(self, watermark=""):
        return (await self.call("GET", f"{self.path}/activities?watermark={watermark}"))[1]

    async def texts(self):
        return [each["text"] for each in (await self.history())["activities"]]

    async def ask(self, text, **fields):
        assert (await self.post(text, **fields))[0] == 200
        await self.office.idle()
        return (await self.history())["activities"][-1]
