"""Whether what the model is shown holds the right API operation, and the right tool among many.

python -m benchmarks.experts.choosing

Tokens are counted with SmolLM2's tokenizer, which is downloaded from Hugging Face.
"""

import asyncio
import re
import tempfile
import time
import tomllib
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from askdesk.brain.offer import Offer
from askdesk.expert import Tool, Turn
from benchmarks import datasets
from experts.offering import tool_name
from tests.desk import ADA, Desk


def lists(briefing, names):
    return any(re.search(rf"(?m)^- {name}\b", briefing) for name in names)


async def open_api(desk, file, embeddings):
    table = f"kind = 'openapi'\nspec = '{datasets.data(f'openapi/{file}')}'\nbase_url = 'http://127.0.0.1'"
    await desk.open(f"[bot]\nembeddings = '{embeddings}'\n[experts.api]\n{table}", None)
    return desk.expert("api")


async def loading(desk):
    for entry in datasets.rows("openapi/index.jsonl"):
        api = await open_api(desk, entry["file"], "none")
        print(f"{entry['file']}: {len(api.operations)} of {entry['operations']} operations load")


async def operations(desk, embeddings, questions):
    tokenizer = Tokenizer.from_file(hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")).compile()
    for file, asked in questions.items():
        started = time.process_time()
        api = await open_api(desk, file, embeddings)
        loaded = time.process_time()
        briefings = {question: await api.brief(Turn(question, ADA)) for question in asked}
        each_ms = (time.process_time() - loaded) / len(asked) * 1000
        texts = {question: briefing.text if briefing else "" for question, briefing in briefings.items()}
        missed = [q for q, right in asked.items() if not lists(texts[q], right)]
        in_detail = sum(lists(texts[q].partition("\nLess likely")[0], right) for q, right in asked.items())
        tokens = max(len(tokenizer.encode(text).ids) for text in texts.values())
        listed = f"{len(asked) - len(missed)} of {len(asked)} listed, {in_detail} with a signature"
        print(f"{file}, embeddings {embeddings}: {listed}; at most {tokens} tokens")
        print(f"  CPU: {loaded - started:.1f} s to open, {each_ms:.0f} ms a briefing", *missed, sep="\n  missed: ")


class Pool:
    """Every function of the data set. Of those that share a name, each description is a tool of its own."""

    def __init__(self, rows):
        functions = {(it["name"], it["description"]): it for row in rows for it in row["functions"]}
        self.by_function = {}
        for key, it in functions.items():
            name = tool_name(it["name"])
            while any(tool.name == name for tool in self.by_function.values()):
                name += "_"
            self.by_function[key] = Tool(name, it["description"], it["parameters"])

    def tools(self, turn):
        return list(self.by_function.values())

    def needed(self, row):
        names = {call["name"] for call in row["expected_calls"]}
        return {self.by_function[it["name"], it["description"]].name for it in row["functions"] if it["name"] in names}


async def tools(desk, embeddings):
    rows = datasets.rows("bfcl/questions.jsonl")
    pool, answerable = Pool(rows), [row for row in rows if row["expected_calls"]]
    await desk.open(f"[bot]\nembeddings = '{embeddings}'", None)
    missed, times = [], []
    for row in answerable:
        started = time.process_time()
        offer = Offer([pool], Turn(row["question"], ADA), desk.brain.ranker, most=10, may_ask=True)
        await offer.choose(row["question"], used=(), briefed=())
        times.append(time.process_time() - started)
        assert len(offer.schemas) == 10
        if not pool.needed(row) <= {each["function"]["name"] for each in offer.schemas}:
            missed.append(f"{row['question'][:100]} {pool.needed(row)}")
    right = len(answerable) - len(missed)
    print(f"BFCL, {len(pool.by_function)} tools, embeddings {embeddings}: {right} of {len(answerable)}")
    median = sorted(times)[len(times) // 2]
    print(f"  CPU: {times[0]:.1f} s for the first choice, then {median * 1000:.0f} ms", *missed, sep="\n  missed: ")


async def main(folder):
    desk = Desk(folder, None)
    async with desk.stack:
        await loading(desk)
        for embeddings in ("local", "none"):
            for questions in ("operations.toml", "operations-held-out.toml"):
                print(questions)
                text = Path(__file__).with_name(questions).read_text(encoding="utf-8")
                await operations(desk, embeddings, tomllib.loads(text))
            await tools(desk, embeddings)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
