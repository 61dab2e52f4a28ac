"""The product against llama.cpp's server. The model is too small to be right, so only what code promises is checked."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.manual import example
from tests.needs import free_port, missing, wait_for

CONTEXT = 1536
EXPERTS = """
[experts.docs]
kind = "documents"
path = "docs"
embeddings = "none"
"""


@pytest.fixture
def llama():
    program, weights = os.environ.get("LLAMA_SERVER", ""), os.environ.get("SMALL_MODEL", "")
    if not Path(program).is_file() or not Path(weights).is_file():
        missing("LLAMA_SERVER and SMALL_MODEL (.ci/install-small-model)")
    port = free_port()
    command = [program, "-m", weights, "--host", "127.0.0.1", "--port", str(port), "-c", str(CONTEXT), "--jinja"]
    with subprocess.Popen([*command, "-t", "1", "-np", "1"], stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(f"http://127.0.0.1:{port}/health", server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


async def test_a_real_model_on_a_real_server(desk, llama):
    (desk.folder / "docs").mkdir()
    (desk.folder / "docs" / "travel.md").write_text("# Hotels\n\nA hotel may cost up to 180 euros a night.")
    swap = {"http://127.0.0.1:8080": llama, "4096": str(CONTEXT)}
    config = EXPERTS + example("models.md", "A model on your own machine", swap=swap)
    config += "temperature = 0\nmax_tokens = 40\ntimeout = 300\n"

    desk.write(config, None)
    status, out, _ = await desk.run("ask", "--json", "What may a hotel cost?")
    answer = json.loads(out)
    assert status == 0 and answer["text"] and "The language model" not in answer["text"]
    assert answer["model_calls"] >= 1 and answer["input_tokens"] > 300 and answer["output_tokens"] > 0

    await desk.open(f'{config}tools = "text"\n[limits]\nmodel_calls = 2', None)
    done = await desk.ask("What may a hotel cost?")
    assert done.text and not any(step.failed for step in desk.steps if step.expert == "model")
    assert not re.search(r"Action Input:|Final Answer:", done.text)
    assert {int(n) for n in re.findall(r"\[(\d+)\]", done.text)} == {each.number for each in done.citations}

    done = await desk.ask("What may a hotel cost? " * 500)
    assert "cannot take a question this long" in done.text and "180 euros" in done.text
