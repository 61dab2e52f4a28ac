"""For a process that a test starts: it ends at once, rather than look up or call anything but this machine."""

import os
import sys


def _check(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1", "localhost", "::1", None):
        print(f"the process tried to reach {host}", file=sys.stderr, flush=True)
        os._exit(70)


def stay_on_this_machine():
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    sys.addaudithook(_check)


ASKDESK = (sys.executable, "-c", "import cli, tests.offline; tests.offline.stay_on_this_machine(); cli.main()")
"""The askdesk command, kept so."""
