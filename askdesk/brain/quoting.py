"""The answer with no model: the first run's default and the outage mode, on one path."""

import re
from collections.abc import AsyncIterator, Iterator, Sequence

from askdesk.brain.briefing import Briefings, explain_fault
from askdesk.brain.draft import Draft
from askdesk.brain.panel import AnyExpert, examples
from askdesk.events import Text
from askdesk.expert import Turn
from askdesk.markdown import escape, unescape

_GREETING = re.compile(
    r"(hi|hello|hey|hei|hallo|hola|good (morning|afternoon|evening)|who are you|what('s| is) your name)( there)?", re.I
)
_THANKS = re.compile(r"(ok(ay)?,? )?((many )?thanks( a lot)?|thank you( very much)?|thx|ok(ay)?|great|bye)", re.I)


def is_small_talk(question: str, name: str) -> bool:
    return bool(_GREETING.fullmatch(_bare(question, name)) or _THANKS.fullmatch(_bare(question, name)))


def _bare(question: str, name: str) -> str:
    return question.lower().strip(" .,!?").removesuffix(name.lower()).strip(" ,")


async def answer_by_quoting(
    draft: Draft, turn: Turn, briefings: Briefings, *, name: str, outage: str = ""
) -> AsyncIterator[Text]:
    """`outage` completes "The language model ...", if there is one and it failed."""
    reason = f"The language model {outage}, so " if outage else ""
    if draft.resumed:  # The asker must learn what came of the thing that they confirmed.
        for text in draft.say(f"{reason}here is what the expert reported: {escape(draft.resumed)}"):
            yield text
        return
    if not is_small_talk(turn.question, name):
        for expert, briefing in briefings.best_first():
            try:
                reply = await expert.quote(turn, briefing)
            except Exception as error:
                briefings.failed[expert.name], reply = explain_fault(expert, error), None
            if reply:
                how = "I am quoting the best match" if reply.passages else "this is what I found without it"
                lead = f"{reason}{how}:" if outage or reply.passages else ""
                draft.links.allow(unescape(reply.text))
                for text in (*draft.say(lead), *draft.reply(expert.name, reply)):
                    yield text
                return
    for text in _decline(draft, turn, briefings, name, reason):
        yield text


def _decline(draft: Draft, turn: Turn, briefings: Briefings, name: str, reason: str) -> Iterator[Text]:
    nearby = [question for _, briefing in briefings.best_first() for question in briefing.suggestions]
    draft.suggestions = tuple(dict.fromkeys([*nearby, *examples(briefings.experts, turn.asker)]))
    if reason:
        yield from draft.say(f"{reason}I could only search my sources.")
    if _THANKS.fullmatch(_bare(turn.question, name)):
        yield from draft.say("You are welcome.")
        return
    if _GREETING.fullmatch(_bare(turn.question, name)):
        yield from draft.say(f"Hello, I am {escape(name)}. {offer(briefings.experts)}")
        return
    for failed, why in briefings.failed.items():
        yield from draft.say(f"I could not use {escape(failed)}: {escape(why.rstrip('.'))}.")
    if not draft.tables:
        draft.unanswered = not briefings.failed
        yield from draft.say(f"Not found: I could not find an answer to that in my sources. {offer(briefings.experts)}")


def offer(experts: Sequence[AnyExpert]) -> str:
    topics = [escape(expert.description.rstrip(".") or expert.name) for expert in experts]
    return "I can help with:\n\n" + "\n".join(f"- {topic}" for topic in topics[:8]) if topics else ""
