"""The public data sets, which lie beside the repository, and who asks about them."""

import json
import sys

from askdesk.asker import Asker
from tests.needs import DATA

MEMBER = Asker("benchmark", member=True)


def data(name):
    path = DATA / name
    if not path.exists():
        sys.exit(f"Skipped: this needs the data set ../shared/data/{name}")
    return path


def rows(name):
    with data(name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
