"""The time and memory of a query over 100,000 chunks, and the time of `askdesk index` on 5,000 unchanged files.

python -m benchmarks.documents.speed

The chunks are SciFact's sentences, shuffled. To save half an hour, their stored vectors are random, which changes
nothing in a query's work: it embeds its question with the real model, and searches all the vectors.
"""

import asyncio
import os
import random
import subprocess
import sys
import time
from statistics import median, quantiles
from unittest.mock import patch

import numpy as np
import psutil

from askdesk.expert import Turn
from askdesk.models.embeddings import LocalEmbedder
from askdesk.search.sentences import split_sentences
from benchmarks.datasets import MEMBER, rows
from benchmarks.documents.folders import WORK, expert_on, print_table, write_folder
from tests.needs import ROOT

FILES, CHUNKS_A_FILE = 5000, 20
FOLDER = WORK / "speed" / "documents"


async def build():
    sentences = [each for row in rows("scifact/corpus.jsonl") for each in split_sentences(row["text"])]
    sentences, chance = [each for each in sentences if len(each) < 220], random.Random(0)

    def text():
        return "".join(f"## Part {n}\n\n{' '.join(chance.sample(sentences, 5))}\n\n" for n in range(CHUNKS_A_FILE))

    async def random_vectors(_, texts):
        return np.random.default_rng(chance.getrandbits(32)).standard_normal((len(texts), 384), np.float32) / 384**0.5

    write_folder("speed", {f"{number:04}.md": text() for number in range(FILES)})
    with patch.object(LocalEmbedder, "passages", random_vectors):
        async with expert_on(FOLDER):
            pass


async def query():
    """In a process of its own, so that the memory is that of a bot that has just started."""
    questions = [each["question"] for each in rows("scifact/queries.jsonl") + rows("squad2/questions.jsonl")[::20]]
    async with expert_on(FOLDER) as expert:
        await expert.rank("warm up", MEMBER, 10)
        works = {
            "Search, embedding included": lambda text: expert.rank(text, MEMBER, 10),
            # With a space more, so that its vector is not remembered from the search.
            "The whole briefing": lambda text: expert.brief(Turn(f"{text} ", MEMBER)),
        }
        lines = []
        for name, work in works.items():
            clock, processor = [], []
            for question in questions:
                started = time.perf_counter(), time.process_time()
                await work(question)
                clock.append(1000 * (time.perf_counter() - started[0]))
                processor.append(1000 * (time.process_time() - started[1]))
            lines.append([name, *(f"{median(it):.1f} / {quantiles(it, n=20)[-1]:.1f}" for it in (clock, processor))])
        print_table([f"{len(questions)} questions", "Median / p95, ms", "The same in CPU time"], lines)
        print(f"Resident memory: {psutil.Process().memory_info().rss / 1e6:.0f} MB")


def index_unchanged():
    config = FOLDER.parent / "askdesk.toml"
    config.write_text('[experts.documents]\nkind = "documents"\npath = "documents"\n')
    runs = []
    for _ in range(5):
        before = os.times()
        done = subprocess.run(
            [sys.executable, "-m", "cli", "index", "--config", config], cwd=ROOT, check=True, capture_output=True
        )
        after = os.times()
        runs.append((after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])))
    clock, processor = map(median, zip(*runs, strict=True))
    print(f"askdesk index ({done.stdout.decode().strip()}): {clock:.2f} s, {processor:.2f} s of CPU")


if __name__ == "__main__":
    if sys.argv[1:] == ["query"]:
        asyncio.run(query())
    else:
        asyncio.run(build())
        subprocess.run([sys.executable, "-m", __spec__.name, "query"], cwd=ROOT, check=True)
        index_unchanged()
        print(f"Load average: {psutil.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
