"""The examples in docs/, so that tests run the very text that readers copy."""

import re

from tests.needs import ROOT


def section(page, heading):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.split(r"(?m)^## ", re.split(rf"(?m)^#+ {re.escape(heading)}\n", text)[1])[0]


def example(page, heading, folder=None, swap=None):
    """The TOML under a heading. Blocks that follow "In `FILE`" are written to `folder`. `swap` puts fakes in."""
    text = section(page, heading)
    for real, fake in (swap or {}).items():
        assert real in text
        text = text.replace(real, fake)
    for name, content in re.findall(r"(?ms)In `([\w.]+)`[^\n]*:\n\n```\w+\n(.*?)^```", text):
        (folder / name).write_text(content, encoding="utf-8")
    return "\n".join(re.findall(r"(?ms)^```toml\n(.*?)^```", text))
