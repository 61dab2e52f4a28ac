"""With a model: how many questions get the right answer, and in how many model calls.

python -m benchmarks.sql.answers --model openai:NAME [--base-url URL] --answers answers.json

Answers are kept in that file, and only the questions that have none yet are asked. So a run can be interrupted, or
go through a relay that answers in rounds. The status is 1 while any is missing.
"""

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

from askdesk.events import MODEL_CALL, Step
from askdesk.markdown import unescape
from benchmarks.sql.scoring import gives_answers, same_result
from benchmarks.sql.sources import bench_on, data, questions

COVID = {
    "How many people died in Texas in 2020?": ["27437"],
    "How many people died in each of the west coast states (California, Oregon, Washington) in July 2020?": [
        "3025",
        "112",
        "244",
    ],
    "how many rows does the file have?": ["20780"],
}


def choose(seed):
    covid = data("covid/all-states-history.csv")
    spider = Random(seed).sample(questions("spider"), 100)
    tables = Random(seed).sample(questions("wikitablequestions"), 50)
    return {
        "covid": [{"id": text, "question": text, "answers": right, "path": covid} for text, right in COVID.items()],
        "spider": [each | {"path": data(f"spider/databases/{each['db']}.sqlite")} for each in spider],
        "wikitablequestions": [each | {"path": data("wikitablequestions") / each["table"]} for each in tables],
    }


async def answer(bench, case):
    *events, done = await bench.ask(case["question"])
    steps = [each for each in events if isinstance(each, Step)]
    if any(each.failed and each.action == MODEL_CALL for each in steps):
        return None
    table = done.tables[-1] if done.tables else None
    return {
        "text": unescape(done.text),
        "query": table and table.query,
        "rows": table.rows if table else [],
        "model_calls": done.model_calls,
        "calls": [each.detail for each in steps if each.action == "call"],
    }


async def ask_all(cases, model, answers, file):
    by_source = defaultdict(list)
    for case in cases:
        if case["id"] not in answers:
            by_source[case["path"]].append(case)
    for path, own in by_source.items():
        async with bench_on(path, model) as bench:
            for case in own:
                if found := await answer(bench, case):
                    answers[case["id"]] = found
        file.write_text(json.dumps(answers, indent=1), encoding="utf-8")


def is_right(case, found, *, extra_columns=False):
    if "gold_sql" in case:
        query = found["query"]
        return bool(query) and same_result(case["path"], case["gold_sql"], query, extra_columns=extra_columns)
    spellings = (case["answers"], case.get("answers_canonical", case["answers"]))
    return any(gives_answers(found, each, case["question"]) for each in spellings)


def report(sets, answers):
    print("| Questions | Answered | Right | Right, extra columns allowed | Mean model calls |\n|---|---|---|---|---|")
    wrong = []
    for name, cases in sets.items():
        pairs = [(case, answers[case["id"]]) for case in cases if case["id"] in answers]
        right = [sum(is_right(*pair, extra_columns=extra) for pair in pairs) for extra in (False, True)]
        calls = fmean([found["model_calls"] for _, found in pairs] or [0])
        print(f"| {name} | {len(pairs)} of {len(cases)} | {right[0]} | {right[1]} | {calls:.2f} |")
        wrong += [pair for pair in pairs if not is_right(*pair)]
    for case, found in wrong:
        expected = case.get("gold_sql") or case["answers"]
        print(f"\n{case['id']}: {case['question']}\n  expected {expected}\n  {found['query']}\n  {found['text']!r}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--answers", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sets = choose(options.seed)
    cases = [case for each in sets.values() for case in each]
    answers = json.loads(options.answers.read_text(encoding="utf-8")) if options.answers.exists() else {}
    asyncio.run(ask_all(cases, {"name": options.model, "base_url": options.base_url}, answers, options.answers))
    report(sets, answers)
    sys.exit(any(case["id"] not in answers for case in cases))


if __name__ == "__main__":
    main()
