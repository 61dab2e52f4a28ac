"""With a model: how many questions get the right answer, and in how many model calls.

python -m benchmarks.sql.answers --model openai:NAME [--base-url URL] --answers answers.json

They run on askdesk eval's runner. Its report is kept in that file, and only the questions that have no answer yet are
asked. So a run can be interrupted, or go through a relay that answers in rounds. The status is 1 while any is missing.
"""

import argparse
import asyncio
import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from statistics import fmean

from askdesk.evaluation.cases import Case
from askdesk.evaluation.report import Report, Verdict
from askdesk.evaluation.runner import Runner
from askdesk.markdown import unescape
from benchmarks.datasets import data, rows
from benchmarks.sql.scoring import gives_answers, same_result
from benchmarks.sql.sources import bench_on
from cli.scoreboard import show_report

COVID = {
    "How many people died in Texas in 2020?": ["27437"],
    "How many people died in each of the west coast states (California, Oregon, Washington) in July 2020?": [
        "3025",
        "112",
        "244",
    ],
    "how many rows does the file have?": ["20780"],
}
CHECKS = {
    "Right": {},
    "Right, DISTINCT kept": {"keep_distinct": True},
    "Right, extra columns allowed": {"extra_columns": True},
}
"""The first is the benchmark's own definition. The others differ from it on Spider only."""


def choose(seed):
    covid = data("covid/all-states-history.csv")
    spider = Random(seed).sample(rows("spider/questions.jsonl"), 100)
    tables = Random(seed).sample(rows("wikitablequestions/questions.jsonl"), 50)
    return {
        "covid": [{"id": text, "question": text, "answers": right, "path": covid} for text, right in COVID.items()],
        "spider": [each | {"path": data(f"spider/databases/{each['db']}.sqlite")} for each in spider],
        "wikitablequestions": [each | {"path": data("wikitablequestions") / each["table"]} for each in tables],
    }


async def ask_all(cases, model, report, file):
    answered, by_source = {each.name for each in report.cases}, defaultdict(list)
    for case in cases.values():
        if case["id"] not in answered:
            by_source[case["path"]].append(Case(name=case["id"], ask=case["question"]))

    def scorer(case, transcript):
        return score(cases[case.name], transcript[-1].done)

    for path, own in by_source.items():
        async with bench_on(path, model) as bench:
            report.cases += [each for each in await Runner(bench.brain, scorer=scorer).run(own) if not each.error]
        file.write_text(report.model_dump_json(indent=1), encoding="utf-8")


def score(case, done):
    table = done.tables[-1] if done.tables else None
    found = {"text": unescape(done.text), "query": table and table.query, "rows": table.rows if table else []}
    detail = f"{case['question']} Expected {case.get('gold_sql') or case['answers']}; it ran {found['query']}"
    for check, rules in CHECKS.items():
        yield Verdict(check=check, passed=is_right(case, found, **rules), detail=detail)


def is_right(case, found, **rules):
    if "gold_sql" in case:
        query = found["query"]
        return bool(query) and same_result(case["path"], case["gold_sql"], query, **rules)
    spellings = (case["answers"], case.get("answers_canonical", case["answers"]))
    return any(gives_answers(found, each, case["question"]) for each in spellings)


def show_sets(sets, report):
    print(f"\n| Questions | Answered | {' | '.join(CHECKS)} | Mean model calls |\n{'|---' * (len(CHECKS) + 3)}|")
    for name, cases in sets.items():
        ids = {case["id"] for case in cases}
        own = [each for each in report.cases if each.name in ids]
        right = " | ".join(str(sum(each.verdicts[place].passed for each in own)) for place in range(len(CHECKS)))
        calls = fmean([each.model_calls for each in own] or [0])
        print(f"| {name} | {len(own)} of {len(cases)} | {right} | {calls:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url")
    parser.add_argument("--answers", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    sets = choose(options.seed)
    cases, file = {case["id"]: case for each in sets.values() for case in each}, options.answers
    report = Report.load(file) if file.exists() else Report(name="sql", model=options.model, cases=[])
    asyncio.run(ask_all(cases, {"name": options.model, "base_url": options.base_url}, report, file))
    show_report(report)
    show_sets(sets, report)
    sys.exit(bool(cases.keys() - {each.name for each in report.cases}))


if __name__ == "__main__":
    main()
