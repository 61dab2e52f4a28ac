"""Reading the Dockerfile, so that what needs no engine can be checked."""

import re

from tests.needs import ROOT


def instructions():
    """(keyword, the rest) pairs, with each ARG's default filled in."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    for name, default in re.findall(r"(?m)^ARG (\w+)=(.*)$", text):
        text = text.replace(f"${{{name}}}", default)
    return re.findall(r"(?m)^([A-Z]+) (.*)$", text)


def last(keyword):
    return [rest for each, rest in instructions() if each == keyword][-1]
