"""Files in Azure Blob Storage, where every instance finds them."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import Any

from azure.core.exceptions import AzureError, ClientAuthenticationError, ResourceExistsError, ResourceNotFoundError
from azure.storage.blob.aio import ContainerClient

from askdesk.errors import ConfigError, StoreError
from askdesk.models import endpoints
from askdesk.state.blobs import PREFIX, Blobs

# The SDK's own first wait before a retry is 15 seconds.
_OPTIONS: dict[str, Any] = {
    "connection_timeout": 10,
    "read_timeout": 30,
    "initial_backoff": 1,
    "increment_base": 2,
    "random_jitter_range": 1,
}
_DENIED = "check AZURE_STORAGE_CONNECTION_STRING, or give the bot's identity the role Storage Blob Data Contributor"


class AzureBlobs(Blobs):
    def __init__(self, container: ContainerClient) -> None:
        self._container = container

    async def _write(self, name: str, content: bytes) -> None:
        with _request():
            await self._container.upload_blob(name, content, overwrite=True)  # A retry may find its own first try.

    async def _read(self, name: str) -> bytes | None:
        with _request(), suppress(ResourceNotFoundError):
            return await (await self._container.download_blob(name)).readall()
        return None

    async def _remove(self, name: str) -> None:
        with _request(), suppress(ResourceNotFoundError):
            await self._container.delete_blob(name)

    async def _list(self) -> list[str]:
        with _request():
            return [name async for name in self._container.list_blob_names(name_starts_with=PREFIX)]


@asynccontextmanager
async def open_azure_blobs(environment: Mapping[str, str]) -> AsyncIterator[AzureBlobs]:
    name = environment.get("AZURE_STORAGE_CONTAINER") or "askdesk"
    async with AsyncExitStack() as stack:
        if connection := environment.get("AZURE_STORAGE_CONNECTION_STRING"):
            try:
                container = ContainerClient.from_connection_string(connection, name, **_OPTIONS)
            except ValueError:
                raise ConfigError(
                    "AZURE_STORAGE_CONNECTION_STRING: is not a connection string: copy it whole"
                ) from None
        elif (url := environment["AZURE_STORAGE_ACCOUNT_URL"]).startswith("https://"):
            credential = await stack.enter_async_context(endpoints.entra_credential())
            container = ContainerClient(url, name, credential, **_OPTIONS)
        else:
            raise ConfigError("AZURE_STORAGE_ACCOUNT_URL: should be https://NAME.blob.core.windows.net")
        await stack.enter_async_context(container)
        with _request(), suppress(ResourceExistsError):
            if not await container.exists():
                await container.create_container()
        yield AzureBlobs(container)


@contextmanager
def _request() -> Iterator[None]:
    """The SDK's messages can hold a signed address."""
    try:
        yield
    except AzureError as error:
        status = getattr(error, "status_code", None)
        if status in (401, 403) or isinstance(error, ClientAuthenticationError):
            raise StoreError(f"Blob Storage did not let the bot in: {_DENIED}") from None
        code = getattr(error, "error_code", None) or type(error).__name__
        raise StoreError(f"Blob Storage {f'answered {status}' if status else 'gave no reply'} ({code})") from None
