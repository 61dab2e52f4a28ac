"""With a model: the cases of reference.toml, through `askdesk eval`.

python -m benchmarks.programs.reference BASE_URL [MODEL [OPTIONS OF askdesk eval]]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from askdesk.sample import write_sample
from tests.programs.writing import write_price_lookup

MORE = """
[experts.guide]
kind = "program"
path = "programs/clarifying"
description = "Advice on what to pack, and help with writing"
[experts.prices]
kind = "program"
path = "programs/price_lookup"
[limits]
tool_seconds = 3000
turn_seconds = 6000
briefing_seconds = 120
[model]
name = "openai:{name}"
base_url = "{url}"
timeout = 3000
"""


def main(folder, url, name="relay", *options):
    write_sample(folder)
    config = folder / "askdesk.toml"
    with config.open("a", encoding="utf-8") as file:
        file.write(write_price_lookup(folder) + MORE.format(url=url, name=name))
    command = ["eval", Path(__file__).with_suffix(".toml"), "--config", config, "--jobs", "16", *options]
    return subprocess.run([sys.executable, "-m", "cli", *command], check=False).returncode


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), *sys.argv[1:]))
