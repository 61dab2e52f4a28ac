"""Whether a small model calls a tool, with native tool calling and with the text protocol.

python -m benchmarks.experts.protocols BASE_URL

Only the tool knows the answers, so a right one cannot have been guessed.
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from askdesk.state.conversation import Conversation
from tests.desk import Desk

STOCK = {"tent": 417, "stove": 283, "rope": 951, "lamp": 606, "glove": 134, "boot": 772}
SOURCE = f'''
def stock(item: str) -> int:
    """How many of an item are in stock."""
    return {STOCK}[item.lower().removesuffix("s")]
'''
CONFIG = """
[experts.stock]
kind = "function"
target = "stock.py:stock"
[limits]
model_calls = 3
[model]
name = "openai:local"
base_url = "{url}"
tools = "{tools}"
temperature = 0
max_tokens = 60
timeout = 600
"""


async def main(folder, url):
    (folder / "stock.py").write_text(SOURCE)
    desk = Desk(folder, None)
    async with desk.stack:
        for tools in ("text", "native"):
            await desk.open(CONFIG.format(url=url, tools=tools), None)
            called = right = 0
            for item, count in STOCK.items():
                conversation = await desk.records.load(Conversation, f"{tools} {item}")
                done = await desk.ask(f"How many of the item {item} are in stock?", conversation=conversation)
                called, right = called + ("stock" in done.experts), right + (str(count) in done.text)
                print(f"  {[step.detail for step in desk.steps]} {done.text!r}", flush=True)
            print(f"{tools}: of {len(STOCK)} questions, {called} ran the tool and {right} were right", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), sys.argv[1]))
