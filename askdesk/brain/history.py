"""Keeping a conversation's history within its budget."""

import re
from collections.abc import Sequence
from functools import partial

from askdesk.asker import Asker
from askdesk.brain.notes import Notes
from askdesk.events import Table
from askdesk.markdown import CODE, clip, code
from askdesk.state.conversation import Call, Conversation, Exchange, OpenConversation

_MOST_EXCHANGES = 40
_MOST_TOKENS = 80_000


def estimate_tokens(text: str) -> int:
    """A little high for English and about right for CJK, with no tokenizer to download."""
    return len(text.encode(errors="replace")) * 2 // 7 + 1


def weigh(exchange: Exchange) -> int:
    calls = "".join(f"{call.arguments}{call.result}" for call in exchange.calls)
    return estimate_tokens(exchange.question + calls + exchange.answer) + 10


def newest_within(history: Sequence[Exchange], tokens: int) -> list[Exchange]:
    """Whole exchanges only, so a tool call is never parted from its result."""
    kept: list[Exchange] = []
    for exchange in reversed(history):
        if not kept and weigh(exchange) > tokens > 200:
            exchange = _shortened(exchange, tokens)  # Or one long answer would leave its follow-up with nothing.
        tokens -= weigh(exchange)
        if tokens < 0:
            break
        kept.append(exchange)
    return kept[::-1]


def _shortened(exchange: Exchange, tokens: int) -> Exchange:
    def within(text: str, share: int) -> str:
        return clip(text, len(text) * share // estimate_tokens(text))

    question, answer = within(exchange.question, tokens // 4), within(exchange.answer, tokens // 2)
    return exchange.model_copy(update={"question": question, "calls": [], "answer": answer})


def visible_to(asker: Asker, conversation: Conversation) -> tuple[str, list[Exchange]]:
    """The summary and the history. A guest in a shared chat gets nothing that was gathered for members."""
    if asker.member or not asker.shared:
        return conversation.summary, conversation.history
    return "", [exchange for exchange in conversation.history if not exchange.member]


def without_citations(answer: str) -> str:
    """Numbers count afresh in each turn, so an old one would point the model at the wrong passage."""
    return re.sub(rf"{CODE}| ?\[\d{{1,2}}\]", lambda found: found[0] if found[1] else "", answer)


def exchange_of(asker: Asker, notes: Notes, answer: str, sources: Sequence[str] = ()) -> Exchange:
    return Exchange(
        id=notes.id,
        user=asker.id,
        name=asker.name,
        member=asker.member,
        question=notes.question or "(no question)",
        calls=[_for_history(call) for each in notes.rounds for call in each.calls],
        answer=without_citations(answer),
        sources=list(dict.fromkeys(sources)),
        reply=clip(notes.reply, 200),
    )


def add(conversation: Conversation, exchange: Exchange) -> None:
    """In place of an earlier state of the same turn. With no model to summarise the oldest, they are dropped."""
    others = [each for each in conversation.history if each.id != exchange.id]
    conversation.history = newest_within([*others, exchange][-_MOST_EXCHANGES:], _MOST_TOKENS)


def record(
    conversation: OpenConversation, asker: Asker, notes: Notes, answer: str, sources: Sequence[str] = ()
) -> None:
    conversation.edit(partial(add, exchange=exchange_of(asker, notes, answer, sources)))


def with_tables(answer: str, tables: Sequence[Table]) -> str:
    """Where no tool's result holds the rows, "the second one" would otherwise refer to nothing."""
    for table in tables:
        rows = "\n".join(" | ".join(map(str, row)) for row in [table.columns, *table.rows[:20]])
        shown = code(f"{clip(table.query, 600)}\n\n{clip(rows, 1500)}")
        answer += f"\n\n(Code showed the asker this query and its result:){shown}"
    return answer.strip()


def _for_history(call: Call) -> Call:
    """Passages are left out of its result: the next turn searches again, under the access rules of that moment."""
    result = without_citations(re.sub(r"<passage [\s\S]*</passage>", "(passages, no longer shown)", call.result))
    result = clip(result, 1500) or "Not done: the asker did not confirm it."
    return Call(id=call.id, tool=call.tool, arguments=call.arguments, result=result)
