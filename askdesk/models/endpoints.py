"""Where a provider that speaks OpenAI's protocol is, and how to sign in to it."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from askdesk.errors import ConfigError

if TYPE_CHECKING:
    from azure.core.credentials_async import AsyncTokenCredential

PROVIDERS = ("azure", "openai", "ollama")
_OPENAI = "https://api.openai.com/v1"
_AZURE_SCOPE = "https://ai.azure.com/.default"
_NO_KEY = "none"  # The SDK insists on a key; servers that take none ignore it.


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    api_key: str | Callable[[], Awaitable[str]] = field(repr=False)
    official: bool
    """OpenAI or Azure itself, rather than a server that imitates them."""


def entra_credential() -> "AsyncTokenCredential":
    """How an Azure service that has no key signs in. The caller closes it."""
    from azure.identity.aio import DefaultAzureCredential

    return DefaultAzureCredential()


@asynccontextmanager
async def open_endpoint(
    provider: str,
    environment: Mapping[str, str],
    *,
    where: str,
    base_url: str | None = None,
    api_key: str | None = None,
    credential: "AsyncTokenCredential | None" = None,
) -> AsyncIterator[Endpoint]:
    """`where` names the setting in errors. `credential` replaces Azure's default chain."""
    if provider == "ollama":
        yield Endpoint(base_url or "http://127.0.0.1:11434/v1", api_key or _NO_KEY, official=False)
    elif provider == "openai":
        usual = (environment.get("OPENAI_BASE_URL") or _OPENAI).rstrip("/")
        base_url = (base_url or usual).rstrip("/")
        # The environment's key was not set with this server in mind, so it never crosses a network in the clear.
        if base_url == usual or re.match(r"https://|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", base_url):
            api_key = api_key or environment.get("OPENAI_API_KEY")
        if not api_key and base_url == _OPENAI:
            raise ConfigError(f"{where}: OpenAI needs a key: set OPENAI_API_KEY in the environment or in .env")
        yield Endpoint(base_url, api_key or _NO_KEY, official=base_url == _OPENAI)
    else:
        resource = base_url or environment.get("AZURE_OPENAI_ENDPOINT")
        if not resource or not resource.startswith(("https://", "http://")):
            raise ConfigError(f"{where}: set AZURE_OPENAI_ENDPOINT to https://NAME.openai.azure.com")
        # The portal shows the address both bare and with the path of a deployment.
        base_url = f"{(resource.rstrip('/') + '/').partition('/openai/')[0].rstrip('/')}/openai/v1"
        if api_key := api_key or environment.get("AZURE_OPENAI_API_KEY"):
            yield Endpoint(base_url, api_key, official=True)
            return
        from azure.identity.aio import get_bearer_token_provider

        async with AsyncExitStack() as stack:
            credential = credential or await stack.enter_async_context(entra_credential())
            yield Endpoint(base_url, get_bearer_token_provider(credential, _AZURE_SCOPE), official=True)
