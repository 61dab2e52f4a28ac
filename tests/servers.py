"""Real servers for Cosmos DB and Blob Storage, from the folder that `.ci/install-node-servers` fills."""

import os
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.fakes.cosmos import CosmosGateway
from tests.needs import free_port, missing

COSMOS = "@vercel/cosmosdb-server/lib/cli.js"
_AZURITE = "azurite/dist/src/blob/main.js"
_ACCOUNT, _KEY = "tests", "bm90LWEtcmVhbC1rZXk="


@contextmanager
def _running(script, port, *options, **environment):
    path = Path(os.environ.get("NODE_SERVERS", ""), "node_modules", script)
    if not path.exists():
        missing(f"{script.rsplit('/', 2)[0]}: run .ci/install-node-servers FOLDER, and set NODE_SERVERS to that folder")
    with subprocess.Popen(["node", path, *options], env=os.environ | environment, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    socket.create_connection(("127.0.0.1", port)).close()
                    break
                except ConnectionError:
                    time.sleep(0.05)
            assert server.poll() is None, f"{script} did not start"
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def run_cosmos_server():
    port = free_port()
    return _running(COSMOS, port, "--host", "127.0.0.1", "-p", str(port), "--no-ssl")


@pytest.fixture(scope="session")
def cosmos_server():
    with run_cosmos_server() as url:
        yield url


@pytest.fixture
async def cosmos(cosmos_server):
    """A database of this test's own."""
    async with CosmosGateway(cosmos_server) as gateway:
        yield gateway


@pytest.fixture(scope="session")
def azurite():
    """The variables that name it."""
    port = free_port()
    options = f"--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --disableTelemetry --skipApiVersionCheck"
    with _running(_AZURITE, port, *options.split(), AZURITE_ACCOUNTS=f"{_ACCOUNT}:{_KEY}") as url:
        connection = (
            f"DefaultEndpointsProtocol=http;AccountName={_ACCOUNT};AccountKey={_KEY};BlobEndpoint={url}/{_ACCOUNT}"
        )
        yield {"AZURE_STORAGE_CONNECTION_STRING": connection, "AZURE_STORAGE_CONTAINER": secrets.token_hex(8)}
