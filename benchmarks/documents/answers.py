"""With no model: how often the quoted answer is right, and how often a question about something else is declined.

python -m benchmarks.documents.answers

The questions go through the whole brain, on askdesk eval's runner.
"""

import asyncio
import re
import tomllib
from functools import partial
from pathlib import Path
from statistics import fmean

from askdesk.evaluation.cases import Case
from askdesk.evaluation.report import Verdict
from askdesk.evaluation.runner import Runner
from askdesk.markdown import unescape
from benchmarks.datasets import rows
from benchmarks.documents.folders import brain_on, file_a_paragraph, file_an_article, print_table, write_folder
from benchmarks.documents.remembering import remember_vectors
from tests.needs import ROOT


def plain(text):
    return " ".join(re.findall(r"\w+", text.lower()))


def holds(text, answer):
    """As whole words in the Latin alphabet. Chinese has no spaces, and Arabic joins its articles."""
    edge = " " if answer.isascii() else ""
    return bool(plain(answer)) and f"{edge}{plain(answer)}{edge}" in f" {plain(text)} "


def quotation(text):
    return " ".join(line.lstrip("> ") for line in unescape(text).splitlines() if line.startswith(">"))


def score(case, transcript, answers):
    if case.name in answers:
        quoted = re.sub(r"\[\d\]", "", quotation(transcript[-1].done.text))
        yield Verdict(check="right", passed=any(holds(quoted, each) for each in answers[case.name]))


async def measure(label, sets, **keys):
    """Each set is a folder, the questions that it answers, and questions about articles that it does not hold."""
    right, declined = [], []
    for folder, inside, outside in sets:
        answers = {str(number): each["answers"] for number, each in enumerate(inside)}
        async with brain_on(folder, **keys) as brain:
            runner = Runner(brain, scorer=partial(score, answers=answers))
            right += await runner.run([Case(name=str(at), ask=each["question"]) for at, each in enumerate(inside)])
            declined += await runner.run([Case(ask=each["question"], declined=True) for each in outside])
    shares = [f"{fmean(it.passed for it in each):.1%} of {len(each):,}" if each else "-" for each in (right, declined)]
    return [
        label,
        *shares,
        max((len(quotation(it.answer).split()) for each in right for it in each.turns), default="-"),
    ]


def load(name):
    return rows(f"{name}/paragraphs.jsonl"), [each for each in rows(f"{name}/questions.jsonl") if each["answerable"]]


def halves(name, layout, step=1):
    """Every other article is indexed, and then the others are."""
    paragraphs, questions = load(name)
    articles = sorted({each["article"] for each in paragraphs})
    for half in (0, 1):
        kept = articles[half::2]
        own = f"{name.replace('/', '-')}-{layout.__name__}-{half}"
        folder = layout(own, [each for each in paragraphs if each["article"] in kept])
        yield folder, *([it for it in questions[::step] if (it["article"] in kept) == side] for side in (True, False))


def three_files():
    paragraphs, questions = load("squad2")
    for start in range(0, len(paragraphs) - 3, 16):
        kept = paragraphs[start : start + 3]
        inside = [each for each in questions if each["paragraph_id"] in {it["id"] for it in kept}]
        outside = [
            each for each in questions[start % 25 :: 25] if each["article"] not in {it["article"] for it in kept}
        ]
        yield file_a_paragraph(f"three-{start}", kept), inside, outside


def thousands():
    """Science abstracts, asked about SQuAD's articles, none of which is on biology or medicine."""
    files = {f"{each['id']}.md": f"# {each['title']}\n\n{each['text']}" for each in rows("scifact/corpus.jsonl")}
    yield write_folder("scifact", files), [], load("squad2")[1]


def everyday():
    questions = tomllib.loads(Path(__file__).with_name("everyday.toml").read_text(encoding="utf-8"))
    files = {path.name: path.read_text(encoding="utf-8") for path in (ROOT / "askdesk/sample/docs").iterdir()}
    inside = [{"question": question, "answers": [phrase]} for question, phrase in questions["answerable"].items()]
    yield write_folder("sample", files), inside, [{"question": each} for each in questions["unanswerable"]]


async def main():
    paragraphs, questions = load("squad2")
    whole = [(file_a_paragraph("squad2-paragraphs", paragraphs), questions, [])]
    lines = [
        await measure("SQuAD, all, a file a paragraph", whole),
        await measure(
            "SQuAD, all, a file an article", [(file_an_article("squad2-articles", paragraphs), questions, [])]
        ),
        await measure("SQuAD, half the articles, a file a paragraph", halves("squad2", file_a_paragraph)),
        await measure("SQuAD, half the articles, a file an article", halves("squad2", file_an_article)),
        await measure("The same, keywords only", halves("squad2", file_an_article), embeddings="none"),
        await measure("SQuAD, three files of a paragraph each", three_files()),
        await measure("5,183 SciFact files, SQuAD's questions", thousands()),
        await measure("The sample's policies, everyday wording (model-labelled)", everyday()),
    ]
    for language in ("en", "de", "es", "zh", "ar", "ru"):
        lines.append(
            await measure(f"XQuAD {language}, half the articles", halves(f"xquad/{language}", file_an_article))
        )
    print_table(["Index", "Holds a right answer", "Declined, of other articles", "Most words"], lines)


if __name__ == "__main__":
    remember_vectors()
    asyncio.run(main())
