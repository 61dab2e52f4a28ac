"""Questions about the sample company, none of them twice, each with what a model needs to answer it."""

import itertools
import random
import re
from dataclasses import dataclass
from datetime import date, timedelta

from tests.needs import ROOT

_OPENERS = ["", "Quick question: ", "Sorry to bother you, but ", "Before I forget, ", "For a colleague: ", "Hi, "]
_FORMS = ["what should I know about {}", "what are the rules on {}", "can you explain {}", "where do we stand on {}"]
_ENDS = ["", ", please", " these days", " here", " at Tindra", " in short", " right now", " in practice", " exactly"]


@dataclass(frozen=True)
class Question:
    kind: str
    text: str
    evidence: str = ""
    """Words from the passage that answers it."""
    sql: str = ""


def _shuffled(*choices):
    combinations = list(itertools.product(*choices))
    random.Random(1).shuffle(combinations)
    return combinations


def about_documents():
    sections = [
        (f"{heading.lower()} ({path.stem.replace('-', ' ')})", " ".join(words.split()[:5]))
        for folder in ("docs", "books")
        for path in sorted((ROOT / "askdesk/sample" / folder).glob("*.md"))
        for heading, words in re.findall(r"^## (.+)\n\n([A-Z][\w ,]{30,})", path.read_text(encoding="utf-8"), re.M)
    ]
    for (subject, evidence), opener, form, end in _shuffled(sections, _OPENERS, _FORMS, _ENDS):
        yield Question("document", f"{opener}{form.format(subject)}{end}?", evidence=evidence)


def about_sales():
    for first, days in _shuffled(range(1000), range(5, 45)):
        start, end = (date(2023, 1, 2) + timedelta(each) for each in (first, first + days))
        sql = f"SELECT SUM(total) AS sales FROM orders WHERE ordered_on BETWEEN '{start}' AND '{end}'"
        yield Question("SQL", f"What was the total of our orders from {start} to {end}?", sql=sql)


def saved():
    """The sample has these as saved queries."""
    for region, year in _shuffled(["Nordics", "Alps", "Benelux", "British Isles"], [2023, 2024, 2025]):
        sql = (
            "SELECT SUM(o.total) AS sales FROM orders o JOIN customers c ON c.id = o.customer_id "
            f"JOIN regions r ON r.id = c.region_id WHERE r.name = '{region}' AND o.ordered_on LIKE '{year}%'"
        )
        yield Question("saved query", f"What did the {region} sell in {year}?", sql=sql)
