"""What a test needs from outside the repository, and what happens without it."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"


def shared_data(name):
    """A path in the public data sets, which are not part of the repository."""
    path = DATA / name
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


def wait_for(url, server):
    """Until the process `server` answers there with HTTP 200."""
    direct = build_opener(ProxyHandler({}))
    for _ in range(1200):
        assert server.poll() is None, f"{server.args[0]} ended with status {server.returncode}"
        with suppress(OSError), direct.open(url, timeout=60):
            return
        time.sleep(0.1)
    pytest.fail(f"{url} never answered")
