"""The bot's registration in Entra ID, and the tokens that it signs in with."""

import asyncio
import logging
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import aiohttp

from askdesk.errors import ConfigError
from askdesk.settings import did_you_mean
from askdesk.settings.tables import CloudSettings

if TYPE_CHECKING:
    from azure.core.credentials import AccessToken
    from azure.core.credentials_async import AsyncTokenCredential

log = logging.getLogger(__name__)

_TYPES = {name.lower(): name for name in ("SingleTenant", "UserAssignedMSI", "MultiTenant")}
GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RENEW_SECONDS = 240


@dataclass(frozen=True)
class Registration:
    app_id: str
    type: str
    tenant: str
    password: str = field(repr=False)

    @classmethod
    def read(cls, environment: Mapping[str, str]) -> Self | None:
        app_id, written, tenant, password = (
            environment.get(f"MICROSOFTAPP{name}", "").strip() for name in ("ID", "TYPE", "TENANTID", "PASSWORD")
        )
        if not app_id:
            return None
        # botbuilder takes a misspelt type for MultiTenant, and then every reply fails with a bare 401.
        kind = _TYPES.get(written.lower()) if written else "SingleTenant" if tenant else "MultiTenant"
        if kind is None:
            fix = did_you_mean(written, _TYPES.values()) or f": use {', '.join(_TYPES.values())}"
            raise ConfigError(f'MicrosoftAppType: no type "{written}"{fix}')
        if kind != "MultiTenant" and not tenant:
            raise ConfigError(f"MicrosoftAppTenantId: is not set, and a {kind} bot needs it")
        if tenant and not GUID.fullmatch(tenant.lower()):
            raise ConfigError("MicrosoftAppTenantId: should be the Directory (tenant) ID, a GUID, and not a domain")
        if kind != "UserAssignedMSI" and not password:
            raise ConfigError(f"MicrosoftAppPassword: is not set, and a {kind} bot needs its client secret")
        return cls(app_id, kind, tenant.lower(), password)


class SignInFailed(Exception):
    def __init__(self, message: str, *, lasting: bool) -> None:
        super().__init__(message)
        self.lasting = lasting


class Tokens:
    """Each is fetched once for all the turns that want it, and renewed in the background before it expires."""

    def __init__(self, registration: Registration, cloud: CloudSettings, session: aiohttp.ClientSession) -> None:
        self._registration = registration
        self._cloud = cloud
        self._session = session
        self._tokens: dict[str, AccessToken] = {}
        self._fetching: dict[str, asyncio.Task[SignInFailed | None]] = {}

    async def for_connector(self) -> str:
        multi = self._registration.type == "MultiTenant"
        return await self._token(self._cloud.bot_framework, "botframework.com" if multi else self._registration.tenant)

    async def for_graph(self) -> str:
        return await self._token(self._cloud.graph, self._registration.tenant)

    async def close(self) -> None:
        for task in self._fetching.values():
            task.cancel()
        await asyncio.gather(*self._fetching.values(), return_exceptions=True)

    async def _token(self, resource: str, tenant: str) -> str:
        left = self._tokens[resource].expires_on - time.time() if resource in self._tokens else 0
        if left < _RENEW_SECONDS and (resource not in self._fetching or self._fetching[resource].done()):
            self._fetching[resource] = asyncio.create_task(self._fetch(resource, tenant))
        if left < 30 and (failure := await asyncio.shield(self._fetching[resource])):
            raise SignInFailed(str(failure), lasting=failure.lasting)
        return self._tokens[resource].token

    async def _fetch(self, resource: str, tenant: str) -> SignInFailed | None:
        from azure.core.exceptions import AzureError

        try:
            async with asyncio.timeout(20), self._credential(tenant) as credential:
                self._tokens[resource] = await credential.get_token(f"{resource}/.default")
        except (AzureError, TimeoutError) as error:
            failure = self._explain(error)
            log.error("%s", failure)
            return failure
        return None

    def _credential(self, tenant: str) -> "AsyncTokenCredential":
        from azure.core.pipeline.transport import AioHttpTransport
        from azure.identity.aio import ClientSecretCredential, ManagedIdentityCredential

        app = self._registration
        if app.type == "UserAssignedMSI":
            # With a transport of its own: the identity endpoint must never be asked through a proxy.
            return ManagedIdentityCredential(client_id=app.app_id, use_env_settings=False)
        transport = AioHttpTransport(session=self._session, session_owner=False)
        return ClientSecretCredential(
            tenant, app.app_id, app.password, authority=self._cloud.authority, transport=transport, retry_total=2
        )

    def _explain(self, error: Exception) -> SignInFailed:
        if self._registration.type == "UserAssignedMSI":
            fix = "check that the identity whose client id is MicrosoftAppId is assigned to this host"
            return SignInFailed(f"The managed identity gave no token: {fix}", lasting=False)
        # Entra ID's own outages and throttling have such a code too.
        passing = getattr(error, "status_code", 0) not in (400, 401, 403) or "temporarily_unavailable" in str(error)
        if not passing and (code := re.search(r"AADSTS\d+", str(error))):
            return SignInFailed(
                f"Entra ID refused the bot's credentials ({code[0]}): check MicrosoftAppId, MicrosoftAppTenantId and "
                "MicrosoftAppPassword, which is the secret's value, not its id, and may have expired",
                lasting=True,
            )
        why = getattr(error, "status_code", None) or type(error).__name__
        return SignInFailed(f"{self._cloud.authority} gave no token ({why})", lasting=False)
