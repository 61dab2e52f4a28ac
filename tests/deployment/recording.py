"""The askdesk command, kept on this machine, which notes in a file each environment variable that it asks for."""

import os
import sys
from pathlib import Path

import cli
from askdesk.settings import loading
from tests.offline import stay_on_this_machine

stay_on_this_machine()
notes, asked = Path(sys.argv.pop(1)), set()


def noting(look_up):
    def noted(table, name, *default):
        asked.add(name.upper())
        return look_up(table, name, *default)

    return noted


class Environment(dict):
    get, __getitem__ = noting(dict.get), noting(dict.__getitem__)


def from_the_process(name, default=None):
    return noting(type(os.environ).get)(os.environ, name, default)


read = loading.read_environment
loading.read_environment = lambda folder: Environment(read(folder))
os.environ.get = from_the_process
try:
    cli.main()
finally:
    notes.write_text("\n".join(asked))
