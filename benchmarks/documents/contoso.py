"""How often an answer about Contoso's benefit plans cites a page that the data set lists.

python -m benchmarks.documents.contoso [--model openai:NAME [--base-url URL]] --answers answers.json

They run on askdesk eval's runner. Its report is kept in that file, and only the questions that have no answer yet are
asked. So a run can be interrupted, or go through a relay that answers in rounds. The status is 1 while any is missing.
"""

import argparse
import asyncio
import sys
from pathlib import Path

from askdesk.evaluation.cases import Case
from askdesk.evaluation.report import Report, Verdict
from askdesk.evaluation.runner import Runner
from askdesk.expert import Turn
from benchmarks.datasets import MEMBER, data, rows
from benchmarks.documents.folders import brain_on, print_table
from benchmarks.documents.remembering import remember_vectors

SLACK = {"A listed page": 0, "That page or the one beside it": 1}


def is_listed(question, passages, slack):
    pages = question["citations"]
    return any(it.source == page["file"] and abs(it.page - page["page"]) <= slack for it in passages for page in pages)


async def ask_all(questions, model, report):
    """Gives each question's briefed passages."""

    def scorer(case, transcript):
        question, cited = questions[case.name], [each.passage for each in transcript[-1].done.citations]
        for check, slack in SLACK.items():
            yield Verdict(check=check, passed=is_listed(question, cited, slack), detail=str(question["citations"]))

    answered = {each.name for each in report.cases}
    cases = [Case(name=name, ask=each["question"]) for name, each in questions.items() if name not in answered]
    async with brain_on(data("contoso/documents"), "contoso", model) as brain:
        report.cases += [each for each in await Runner(brain, scorer=scorer).run(cases) if not each.error]
        briefings = [await brain.panel.experts[0].brief(Turn(each["question"], MEMBER)) for each in questions.values()]
    return [each.passages if each else () for each in briefings]


def show(questions, briefed, report):
    pairs = list(zip(questions.values(), briefed, strict=True))
    found = [sum(is_listed(*pair, slack) for pair in pairs) for slack in SLACK.values()]
    cited = [sum(each.verdicts[place].passed for each in report.cases) for place in range(len(SLACK))]
    print_table(["", "Questions", *SLACK], [["Briefed", len(pairs), *found], ["Cited", len(report.cases), *cited]])
    citations = sum(len(each.turns[-1].sources) for each in report.cases)
    print(f"{citations} citations, {report.totals.model_calls} model calls")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model")
    parser.add_argument("--base-url")
    parser.add_argument("--answers", type=Path, required=True)
    options = parser.parse_args()
    questions, file = {each["id"]: each for each in rows("contoso/questions.jsonl")}, options.answers
    report = Report.load(file) if file.exists() else Report(name="contoso", model=options.model or "", cases=[])
    remember_vectors()
    model = options.model and {"name": options.model, "base_url": options.base_url}
    briefed = asyncio.run(ask_all(questions, model, report))
    file.write_text(report.model_dump_json(indent=1), encoding="utf-8")
    show(questions, briefed, report)
    sys.exit(len(report.cases) < len(questions))


if __name__ == "__main__":
    main()
