"""Which of Spider's gold queries the guards refuse, and why.

python -m benchmarks.sql.guards
"""

from collections import Counter
from itertools import groupby

from askdesk.errors import Feedback
from benchmarks.datasets import data, rows
from experts.sql.engine.session import Session
from experts.sql.jobs import Misleading, Profile, Run, Source


def main():
    verdicts = Counter()
    questions = sorted(rows("spider/questions.jsonl"), key=lambda each: each["db"])
    for name, cases in groupby(questions, lambda each: each["db"]):
        session = Session(Source(f"sqlite:///{data(f'spider/databases/{name}.sqlite')}"))
        for table in session.profile(Profile(30)).tables:
            for column in (each for each in table.columns if each.running):
                print(f"Taken for a running total: {name}.{table.name}.{column.name}")
        for case in cases:
            try:
                found = session.run(Run(case["gold_sql"])).total
                verdicts["ran" if found == case["gold_row_count"] else "ran, with another number of rows"] += 1
            except Feedback as reason:
                absent = isinstance(reason, Misleading) and " never holds " in str(reason)
                verdicts["refused for a value that is not there" if absent else "refused for another reason"] += 1
                print(f"| {case['id']} | {str(reason).partition(' It holds ')[0]} |")
    for verdict, count in verdicts.most_common():
        print(f"{count} {verdict}")


if __name__ == "__main__":
    main()
