"""The CPU time of reading a program, and of running cases through one, at three sizes.

python -m benchmarks.programs.speed
"""

import asyncio
import tempfile
import time
from pathlib import Path

from askdesk.evaluation.cases import Case
from askdesk.evaluation.runner import Runner
from askdesk.programs import GraphProgram, templates
from tests.desk import Desk
from tests.programs.writing import FLOW, fixed, write_line


async def main(folder):
    for size in (20, 200, 2000):
        write_line(folder, *(fixed("Speak", f"Step {at} of {size}: {{{{ objective }}}}") for at in range(size)))
        templates._compile.cache_clear()  # Writing it has compiled them.
        started = time.process_time()
        GraphProgram.load(folder / "main.cypher")
        print(f"Reading {size:,} steps: {(time.process_time() - started) * 1000:,.0f} ms")
    write_line(folder, fixed("AskUser", "Who?", var_out="who"), fixed("Speak", "Hello {{ who }}.", "who"))
    desk = Desk(folder, None)
    async with desk.stack:
        await desk.open(FLOW, None)
        for size in (20, 200, 2000):
            cases = [Case(ask=["flow", f"user {at}"], holds=f"Hello user {at}.") for at in range(size)]
            started = time.process_time()
            reports = await Runner(desk.brain, jobs=size).run(cases)
            right = sum(it.passed for it in reports)
            each = (time.process_time() - started) / size * 1000
            print(f"{size:,} runs at once, each with a pause: {right:,} right, {each:.1f} ms a run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
