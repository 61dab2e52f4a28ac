"""How often the right text ranks first, beside keywords alone and vectors alone on the same index.

python -m benchmarks.documents.ranking [scifact] [squad2] [xquad]
"""

import asyncio
import math
import sys
from statistics import fmean

import numpy as np

from askdesk.models.embeddings import EmbeddingChoice, open_embedder
from askdesk.search.catalog import FORMAT
from askdesk.search.query import Query
from askdesk.search.ranking import weigh
from askdesk.search.snapshot import Snapshot, current_name
from benchmarks.datasets import MEMBER, rows
from benchmarks.documents.folders import expert_on, file_a_paragraph, file_an_article, print_table, write_folder
from benchmarks.documents.remembering import remember_vectors

METHODS = ["askdesk", "Keywords alone", "Vectors alone", "An even mix of those"]
DEPTH = 30


async def rankings(folder, questions):
    """For each method, for each question, the (source, text) of each hit."""
    found = {method: [] for method in METHODS}
    async with expert_on(folder) as expert, open_embedder(EmbeddingChoice("local")) as embedder:
        home = expert.workplace.cache / f"v{FORMAT}"
        snapshot = Snapshot(home / current_name(home))
        chunks = snapshot.fetch(range(snapshot.size))
        texts = [(snapshot.sources[snapshot.file_of[row]], chunks[row][0].text) for row in range(snapshot.size)]
        for question in (each["question"] for each in questions):
            found["askdesk"].append([(it.source, it.text) for _, it in await expert.rank(question, MEMBER, DEPTH)])
            words = weigh(snapshot, Query.of(question, snapshot.languages))
            keywords = np.zeros(snapshot.size)
            for row, score in snapshot.keyword_scores([(sorted(word.stems), 1) for word in words], [], 1000).items():
                keywords[row] = score
            vectors = snapshot.vectors.all @ await embedder.question(question)
            for method, scores in zip(
                METHODS[1:], [keywords, vectors, scaled(keywords) + scaled(vectors)], strict=True
            ):
                found[method].append([texts[row] for row in np.argsort(-scores, kind="stable")[:DEPTH]])
    return found


def scaled(scores):
    return (scores - scores.min()) / (np.ptp(scores) or 1)


def ndcg(hits, relevant):
    ranked = list(dict.fromkeys(source.removesuffix(".md") for source, _ in hits))[:10]
    gain = sum(1 / math.log2(place + 2) for place, each in enumerate(ranked) if each in relevant)
    return gain / sum(1 / math.log2(place + 2) for place in range(min(10, len(relevant))))


def place_of(paragraph, hits):
    """Where the first hit with text of this paragraph ranks, from 1."""
    wanted = "".join(paragraph.split())
    for place, (_, text) in enumerate(hits, 1):
        lines = ("".join(line.split()) for line in text.split("\n"))
        if any(len(line) > 20 and line in wanted for line in lines):
            return place
    return math.inf


async def recall(label, folder, paragraphs, questions, depths):
    texts = {each["id"]: each["text"] for each in paragraphs}
    places = [
        [place_of(texts[question["paragraph_id"]], hits) for question, hits in zip(questions, found, strict=True)]
        for found in (await rankings(folder, questions)).values()
    ]
    return [
        [f"{label}: in the first {depth}", *(fmean(at <= depth for at in each) for each in places)] for depth in depths
    ]


async def scifact():
    files = {f"{each['id']}.md": f"# {each['title']}\n\n{each['text']}" for each in rows("scifact/corpus.jsonl")}
    questions = rows("scifact/queries.jsonl")
    figures = [
        fmean(ndcg(hits, question["relevant_ids"]) for question, hits in zip(questions, found, strict=True))
        for found in (await rankings(write_folder("scifact", files), questions)).values()
    ]
    return [["SciFact nDCG@10", *figures]]


async def squad2():
    paragraphs = rows("squad2/paragraphs.jsonl")
    questions = [each for each in rows("squad2/questions.jsonl") if each["answerable"]]
    folders = {
        "SQuAD, a file a paragraph": file_a_paragraph("squad2-paragraphs", paragraphs),
        "SQuAD, a file an article": file_an_article("squad2-articles", paragraphs),
    }
    return [line for label, at in folders.items() for line in await recall(label, at, paragraphs, questions, [1, 5])]


async def xquad():
    lines = []
    for language in ("en", "de", "es", "zh", "ar", "ru"):
        paragraphs, questions = (rows(f"xquad/{language}/{name}.jsonl") for name in ("paragraphs", "questions"))
        folder = file_a_paragraph(f"xquad-{language}", paragraphs)
        lines += await recall(f"XQuAD {language}", folder, paragraphs, questions, [5])
    return lines


async def main(names):
    sets = [each for each in (scifact, squad2, xquad) if each.__name__ in names or not names]
    print_table(["Measure", *METHODS], [line for each in sets for line in await each()])


if __name__ == "__main__":
    remember_vectors()
    asyncio.run(main(sys.argv[1:]))
