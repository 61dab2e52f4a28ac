"""Real database servers, each in a folder of its own and on a free port of the loopback address."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from tests.needs import free_port, missing

# Neither server runs as root.
ACCOUNT = {"user": "nobody"} if hasattr(os, "geteuid") and os.geteuid() == 0 else {}


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or missing(f"{name}: see .ci/install-databases")


@contextmanager
def serving(create, serve, url, stop):
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        if ACCOUNT:
            shutil.chown(folder, **ACCOUNT)
        options = {"cwd": folder, "stdout": log, "stderr": log, **ACCOUNT}
        subprocess.run([each.format(folder) for each in create], check=True, **options)
        with subprocess.Popen([each.format(folder) for each in serve], **options) as server:
            try:
                while not answers(url):
                    assert server.poll() is None, (log.seek(0), log.read())
                    time.sleep(0.05)
                yield sa.make_url(url)
            finally:
                server.send_signal(stop)


def answers(url):
    try:
        sa.create_engine(url, poolclass=sa.NullPool).connect().close()
    except sa.exc.OperationalError:
        return False
    return True


def postgres():
    port = free_port()
    create = [program("initdb"), "-D", "{}/data", "-U", "owner", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
    serve = [program("postgres"), "-D", "{}/data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
    return serving(create, serve, f"postgresql+psycopg://owner@127.0.0.1:{port}/postgres", signal.SIGINT)


def mariadb():
    port = free_port()
    both = ["--no-defaults", "--datadir={}/data", "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
    create = [program("mariadb-install-db"), *both, "--auth-root-authentication-method=normal", "--skip-test-db"]
    serve = [program("mariadbd"), *both, "--bind-address=127.0.0.1", f"--port={port}", "--socket={}/socket"]
    serve.append("--character-set-server=utf8mb4")
    return serving(create, serve, f"mysql+pymysql://root@127.0.0.1:{port}/mysql", signal.SIGTERM)
