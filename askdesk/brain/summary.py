"""Folding older turns into a summary, after the answer has gone out."""

from langchain_core.messages import HumanMessage, SystemMessage

from askdesk.brain.history import newest_within, weigh
from askdesk.brain.prompt import template
from askdesk.errors import ModelFailure
from askdesk.markdown import clip
from askdesk.models.chat import ChatModel
from askdesk.state.conversation import Conversation
from askdesk.state.records import Records


def is_due(conversation: Conversation, budget: int) -> bool:
    return len(conversation.history) > 1 and (
        len(conversation.history) >= 30 or sum(map(weigh, conversation.history)) > budget
    )


async def summarise(conversation: Conversation, model: ChatModel, records: Records) -> None:
    """Half the budget is freed, so that a summary is needed every several turns and not at each."""
    budget = model.settings.history_tokens
    kept = max(1, len(newest_within(conversation.history[-15:], budget // 2)))
    older = conversation.history[:-kept]
    lines = [f"Summary so far: {conversation.summary}"] if conversation.summary else []
    for each in older:
        lines.append(f"{each.name or 'User'}: {clip(each.question, 2000)}")
        lines += [f"Result of {call.tool}: {clip(call.result, 600)}" for call in each.calls[-3:]]
        lines.append(f"Assistant: {clip(each.answer, 2000)}")
    messages = [SystemMessage(template("summary").substitute()), HumanMessage("\n\n".join(lines))]
    try:
        summary = "".join([piece async for piece in model.stream(messages) if isinstance(piece, str)]).strip()
    except ModelFailure as failure:
        if not failure.would_recur:
            raise
        summary = conversation.summary or "Some earlier turns are left out."  # Or each turn would try in vain.
    ids, earlier = [each.id for each in older], conversation.summary

    def fold(newest: Conversation) -> None:
        # After "new" or "forget me", these turns are gone, and their summary must not bring them back.
        if summary and newest.summary == earlier and [each.id for each in newest.history[: len(ids)]] == ids:
            newest.summary = clip(summary, 3000)
            newest.summary_users |= {each.user for each in older}
            del newest.history[: len(ids)]

    await records.update(Conversation, conversation.key, fold)
