"""Entra ID, the Bot Framework's keys, a managed identity's endpoint, Graph, and Azure's Direct Line tokens."""

import secrets
import time
import uuid
from functools import cache

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

from tests.fakes.server import FakeServer

APP_ID = "11111111-1111-4111-8111-111111111111"
TENANT = "22222222-2222-4222-8222-222222222222"
PASSWORD = "the-client-secret"
ISSUER = "https://api.botframework.com"
DIRECT_LINE_SECRET = "the-direct-line-secret"
CONNECTOR_TOKEN, GRAPH_TOKEN = "connector-token", "graph-token"


@cache
def private_key(kid):
    return rsa.generate_private_key(65537, 2048)


class FakeEntra(FakeServer):
    def __init__(self, ssl=None):
        super().__init__(ssl)
        self.published = {"first": ["msteams", "directline", "webchat"]}
        self.key_fetches = 0
        self.token_requests = []
        """(tenant or "managed", scope) pairs."""
        self.groups = {}
        self.graph_calls = 0
        self.down = set()
        self.faults = {"token": [], "graph": []}
        """Statuses for the next requests."""
        self.direct_line = {}
        self.enhanced_authentication = False
        self.app.router.add_get("/metadata", self._metadata)
        self.app.router.add_get("/keys", self._keys)
        self.app.router.add_post("/{tenant}/oauth2/v2.0/token", self._token)
        self.app.router.add_get("/identity", self._identity)
        self.app.router.add_post("/v1.0/users/{user}/checkMemberGroups", self._check_groups)
        self.app.router.add_post("/v3/directline/tokens/generate", self._generate)
        self.app.router.add_get("/v3/directline/conversations/{id}", self._reconnect)

    def sign(self, service_url, kid="first", **claims):
        usual = {"iss": ISSUER, "aud": APP_ID, "serviceurl": service_url, "exp": time.time() + 3600}
        payload = {key: value for key, value in (usual | claims).items() if value is not None}
        return jwt.encode(payload, jwt.Key.load(private_key(kid), "RS256"), "RS256", headers={"kid": kid})

    async def _metadata(self, request):
        if "keys" in self.down:
            raise web.HTTPServiceUnavailable
        return web.json_response({"issuer": ISSUER, "jwks_uri": f"{self.url}/keys"})

    async def _keys(self, request):
        self.key_fetches += 1
        keys = [
            RSAAlgorithm.to_jwk(private_key(kid).public_key(), as_dict=True) | {"kid": kid, "endorsements": channels}
            for kid, channels in self.published.items()
        ]
        return web.json_response({"keys": keys})

    async def _token(self, request):
        form = await request.post()
        self.token_requests.append((request.match_info["tenant"], form["scope"]))
        if self.faults["token"]:
            error = {"error": "temporarily_unavailable", "error_description": "AADSTS90033: A transient error."}
            return web.json_response(error, status=self.faults["token"].pop(0))
        if (form["client_id"], form["client_secret"], form["grant_type"]) != (APP_ID, PASSWORD, "client_credentials"):
            error = {"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided."}
            return web.json_response(error, status=401)
        token = CONNECTOR_TOKEN if form["scope"] == f"{ISSUER}/.default" else GRAPH_TOKEN
        return web.json_response({"token_type": "Bearer", "expires_in": 3599, "access_token": token})

    async def _identity(self, request):
        """As App Service offers it."""
        if request.headers.get("X-IDENTITY-HEADER") != "identity-header" or request.query["client_id"] != APP_ID:
            raise web.HTTPBadRequest
        resource = request.query["resource"]
        self.token_requests.append(("managed", resource))
        token = CONNECTOR_TOKEN if resource == ISSUER else GRAPH_TOKEN
        return web.json_response(
            {"access_token": token, "expires_on": str(int(time.time()) + 3600), "resource": resource}
        )

    async def _check_groups(self, request):
        self.graph_calls += 1
        asked = (await request.json())["groupIds"]
        if (
            request.headers["Authorization"] != f"Bearer {GRAPH_TOKEN}"
            or not 0 < len(list(map(uuid.UUID, asked))) <= 20
        ):
            self.violations.append("Graph takes its own token, and up to 20 GUIDs")
        if self.faults["graph"]:
            return web.Response(status=self.faults["graph"].pop(0), headers={"Retry-After": "0"})
        if "graph" in self.down:
            raise web.HTTPForbidden
        return web.json_response(
            {"value": [it for it in asked if it in self.groups.get(request.match_info["user"], ())]}
        )

    def _grant(self, request, conversation):
        if request.headers["Authorization"] != f"Bearer {DIRECT_LINE_SECRET}":
            raise web.HTTPForbidden
        return web.json_response({"conversationId": conversation, "token": secrets.token_hex(), "expires_in": 1800})

    async def _generate(self, request):
        body, conversation = await request.json(), secrets.token_hex(8)
        if not body["user"]["id"].startswith("dl_") or not body["trustedOrigins"]:
            self.violations.append("a user's id starts with dl_, and the origins are listed")
        self.direct_line[conversation] = body
        return self._grant(request, conversation)

    async def _reconnect(self, request):
        if self.enhanced_authentication:  # It then wants a token that names the user, which the secret does not.
            return web.json_response({"error": {"code": "MissingProperty", "message": "Missing user ID"}}, status=400)
        if request.match_info["id"] not in self.direct_line:
            raise web.HTTPNotFound
        return self._grant(request, request.match_info["id"])
