"""The answer with no model: the first run's default and the outage mode, on one path."""

import re
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence

from askdesk.brain.briefing import Briefings, explain_fault
from askdesk.brain.draft import Draft
from askdesk.brain.help import label
from askdesk.brain.panel import AnyExpert, examples
from askdesk.events import Text
from askdesk.expert import Notice, Reply, Turn
from askdesk.markdown import clip, escape, unescape

NOT_FOUND = "Not found: I could not find an answer to that in my sources."
_HELLO = r"(hi|hello|hey|hei|hallo|hola|good (morning|afternoon|evening))( there)?"
_ABOUT_ITSELF = r"who are you|what('s| is) your name|what (can you do|can you help (me )?with|do you know)"
_GREETING = re.compile(rf"{_HELLO}|({_HELLO}[,!.]? )?({_ABOUT_ITSELF})", re.I)
_THANKS = re.compile(
    r"((ok(ay)?|great),? )?((many )?thanks( a lot)?|thank you( very much)?|thx|ok(ay)?|great|bye)"
    r"([,!.]? (that|this)( helps| helped|('s| is| was) (all|helpful)))?",
    re.I,
)


def past_greeting(question: str, name: str) -> str:
    """Of "Hi Jarvis, what is 2 + 2?", the part that an expert can look up."""
    greeting = re.match(rf"{_HELLO}(,? {re.escape(name)})?[,!.]\s+(?=\S)", question, re.I)
    return question[greeting.end() :] if greeting and not is_small_talk(question, name) else question


def is_small_talk(question: str, name: str) -> bool:
    return bool(_GREETING.fullmatch(_bare(question, name)) or _THANKS.fullmatch(_bare(question, name)))


def _bare(question: str, name: str) -> str:
    return question.lower().strip(" .,!?").removesuffix(name.lower()).strip(" ,")


async def answer_by_quoting(
    draft: Draft, turn: Turn, briefings: Briefings, *, name: str, outage: str = ""
) -> AsyncIterator[Text]:
    """`outage` is the sentence that says why the model, if there is one, gave no answer."""
    reason = f"{outage}, so " if outage else ""
    if draft.resumed:  # The asker must learn what came of the thing that they confirmed.
        texts = [*draft.say(f"{reason}here is what the expert reported: {escape(draft.resumed)}")]
    elif draft.tables:
        texts = [*draft.notify(Notice(f"{reason}I can only show the result of its last query."))]
    elif replies := await _quotes(turn, briefings, name) or _from_tools(draft):
        texts = [*_quote(draft, turn, replies, reason)]
    else:
        texts = [*_decline(draft, turn, briefings, name, reason)]
    for text in texts:
        yield text


async def _quotes(turn: Turn, briefings: Briefings, name: str) -> dict[str, Reply]:
    """The best fit's answer. Experts that were named together each give theirs."""
    replies: dict[str, Reply] = {}
    for expert, briefing in [] if is_small_talk(turn.question, name) else briefings.best_first():
        try:
            if reply := await expert.quote(turn, briefing):
                replies[expert.name] = reply
        except Exception as error:
            briefings.failed[expert.name] = explain_fault(expert, error)
        if replies and len(turn.named) < 2:
            break
    return replies


def _from_tools(draft: Draft) -> dict[str, Reply]:
    """What the model had looked up before it failed."""
    briefed = {number for each in draft.notes.briefings for number in each.numbers}
    for number, passage in enumerate(draft.notes.passages, 1):
        if number not in briefed:
            words = " ".join((passage.quote or clip(passage.text, 600)).split())
            return {passage.expert: Reply(f"> {escape(words)} [1]", (passage,))}
    return {}


def _quote(draft: Draft, turn: Turn, replies: Mapping[str, Reply], reason: str) -> Iterator[Text]:
    if any(reply.passages for reply in replies.values()):
        yield from draft.notify(Notice(f"{reason}I am quoting the best match:"))
    elif reason:
        yield from draft.notify(Notice(f"{reason}this is what I found without it:"))
    draft.unanswered = draft.unanswered or all(reply.unanswered for reply in replies.values())
    for expert, reply in replies.items():
        if len(turn.named) > 1:
            yield from draft.say(label(expert))
        if not turn.original:  # No model has had a hand in it.
            draft.links.allow(unescape(reply.text))
        yield from draft.reply(expert, reply)


def _decline(draft: Draft, turn: Turn, briefings: Briefings, name: str, reason: str) -> Iterator[Text]:
    nearby = [question for _, briefing in briefings.best_first() for question in briefing.suggestions]
    draft.suggestions = tuple(dict.fromkeys([*nearby, *examples(briefings.experts, turn.asker)]))
    if reason:
        yield from draft.notify(Notice(f"{reason}I could only search my sources."))
    if _THANKS.fullmatch(_bare(turn.question, name)):
        yield from draft.say("You are welcome.")
        return
    if _GREETING.fullmatch(_bare(turn.question, name)):
        yield from draft.say(f"Hello, I am {escape(name)}. {offer(briefings.experts)}")
        return
    for failed, why in briefings.failed.items():
        yield from draft.say(f"I could not use {escape(failed)}: {escape(why.rstrip('.'))}.")
    if draft.notes.rounds:
        yield from draft.say("I could not finish the answer. Please ask again.")
    else:
        draft.unanswered = not briefings.failed
        yield from draft.say(f"{NOT_FOUND} {offer(briefings.experts)}")


def offer(experts: Sequence[AnyExpert]) -> str:
    abouts = [expert.description.rstrip(".") or expert.name for expert in experts]
    topics = [
        escape(f"{about} ({expert.name})" if abouts.count(about) > 1 else about)
        for expert, about in zip(experts, abouts, strict=True)
    ]
    return "I can help with:\n\n" + "\n".join(f"- {topic}" for topic in topics[:8]) if topics else ""
