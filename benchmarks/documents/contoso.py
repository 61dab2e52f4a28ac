"""How often an answer about Contoso's benefit plans cites a page that the data set lists.

python -m benchmarks.documents.contoso [BASE_URL MODEL]

With no arguments there is no model. The answers are kept in .askdesk/benchmarks/contoso/answers.jsonl.
"""

import asyncio
import json
import sys

from askdesk.brain.message import Message
from askdesk.expert import Turn
from askdesk.settings import Limits, ModelSettings, Settings
from askdesk.state.conversation import Conversation, OpenConversation
from askdesk.state.records import Records
from askdesk.state.sqlite import SqliteStore
from benchmarks.documents.folders import MEMBER, WORK, data, print_table, rows
from benchmarks.documents.remembering import remember_vectors
from experts.opening import open_brain


async def ask(brain, records, question):
    conversation = OpenConversation(records, Conversation(key=question["id"]))
    return [event async for event in brain.answer(Message(question["question"]), MEMBER, conversation)][-1]


def listed(questions, passages, slack):
    """How many questions have a passage within `slack` pages of a listed one."""
    return sum(
        any(it.source == cited["file"] and abs(it.page - cited["page"]) <= slack for it in own for cited in citations)
        for citations, own in zip((each["citations"] for each in questions), passages, strict=True)
    )


async def main(base_url=None, model=None):
    home, questions, store = WORK / "contoso", rows("contoso/questions.jsonl"), SqliteStore()
    settings = Settings(
        experts={"docsearch": {"kind": "documents", "path": str(data("contoso/documents"))}},
        model=ModelSettings(name=f"openai:{model}", base_url=base_url) if base_url else None,
        limits=Limits(briefing_seconds=60),  # All the questions are asked at once.
    )
    async with open_brain(settings.model_copy(update={"base": home, "data": home / ".askdesk"})) as brain:
        [expert] = brain.panel.experts
        await brain.panel.refresh(expert, lambda *_: None)
        briefings = [await expert.brief(Turn(each["question"], MEMBER)) for each in questions]
        answers = await asyncio.gather(*(ask(brain, Records(store), each) for each in questions))
    await store.close()
    cited = [[citation.passage for citation in done.citations] for done in answers]
    with (home / "answers.jsonl").open("w", encoding="utf-8") as file:
        for question, done, passages in zip(questions, answers, cited, strict=True):
            pages = [[each.source, each.page] for each in passages]
            print(json.dumps(question | {"text": done.text, "cited": pages, "calls": done.model_calls}), file=file)
    sets = {"Briefed": [each.passages if each else () for each in briefings], "Cited": cited}
    print_table(
        [f"Of {len(questions)} questions", "A listed page", "That page or the one beside it"],
        [[name, listed(questions, passages, 0), listed(questions, passages, 1)] for name, passages in sets.items()],
    )
    print(f"{sum(map(len, cited))} citations, {sum(done.model_calls for done in answers)} model calls")


if __name__ == "__main__":
    remember_vectors()
    asyncio.run(main(*sys.argv[1:]))
