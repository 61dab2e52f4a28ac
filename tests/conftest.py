import os

import pytest
from hypothesis import HealthCheck, settings

from tests.browser import browser  # noqa: F401
from tests.desk import desk  # noqa: F401
from tests.fakes.model import FakeModel
from tests.office import certificates, office  # noqa: F401
from tests.servers import azurite, cosmos, cosmos_server  # noqa: F401

# Seeded, and never timed: a property test gives the same verdict on every run and machine.
settings.register_profile(
    "askdesk", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("askdesk")

_REAL = (
    "MICROSOFTAPP",
    "AZURE_",
    "OPENAI_",
    "LANGSMITH_",
    "OTEL_",
    "APPLICATIONINSIGHTS_",
    "IDENTITY_",
    "ASKDESK_",
    "PORT",
)


@pytest.fixture(autouse=True, scope="session")
def no_real_services():
    """A developer's own keys and endpoints must not reach a test, nor a command that a test starts."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(_REAL):
                patch.delenv(name)
        yield


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake
