"""What a test needs from outside the repository, and what happens without it."""

import os
import socket
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def shared_data(name):
    """A path in the public data sets, which are not part of the repository."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"needs the data set ../shared/data/{name}")
    return path


def missing(what):
    """Skip for want of a server or a program. In CI, which installs them all, fail."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}")
    pytest.skip(f"needs {what}")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
