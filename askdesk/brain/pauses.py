"""Storing a paused turn, and deciding what the asker's next message means for it."""

import logging
import time
from enum import Enum, auto

from askdesk.asker import Asker
from askdesk.brain import history
from askdesk.brain.confirmation import action_of, is_button, is_confirmation, is_no, is_yes
from askdesk.brain.notes import Asked, Notes
from askdesk.markdown import clip, code
from askdesk.state.conversation import Conversation, Exchange, OpenConversation, Waiting

audit_log = logging.getLogger("askdesk.audit")

_QUESTION_MARKS = ("?", "？", "؟")
_CONFIRMED = "You had confirmed this: "
_NOT_KNOWN = "I was interrupted, and do not know whether it was carried out. Please check before you ask for it again."


class Meaning(Enum):
    NEW_QUESTION = auto()
    LATE = auto()
    """A new question, or else the reply to one that has expired."""
    SPENT = auto()
    """A reply to a question that has been answered, has expired, or was put to someone else."""
    EARLY = auto()
    """A "yes" that was sent before the confirmation was asked for, which still waits."""


def keep(notes: Notes, asker: Asker, conversation: OpenConversation, *, hours: float) -> None:
    waiting = Waiting(since=time.time(), expires=time.time() + hours * 3600, notes=notes.model_dump(mode="json"))
    conversation.edit(lambda it: it.waiting.update({asker.id: waiting}))


async def take(reply: str, asker: Asker, conversation: OpenConversation, *, named: bool = False) -> Notes | Meaning:
    """The notes of the turn that `reply` lets go on. Of all the replies to one question, only one gets them.

    `named` tells that the reply starts with an expert's name, and goes on with a question for it.
    """
    if not (waiting := conversation.now.waiting.get(asker.id)):
        return Meaning.SPENT if is_button(reply) or _repeats(reply, asker, conversation.now) else Meaning.NEW_QUESTION
    notes = Notes.model_validate(waiting.notes)
    held = notes.held_up()
    assert held and held.asked
    choices, expired = held.asked.choices, waiting.expires <= time.time()
    if is_button(reply) and reply.strip().lower() not in map(str.lower, choices):
        return Meaning.SPENT
    confirmed = is_confirmation(choices) and is_yes(reply) and not expired
    if confirmed and not is_button(reply) and conversation.now.came_before(waiting):
        return Meaning.EARLY
    if not await _claim(waiting, asker, conversation, _trace(asker, notes, held.asked, reply) if confirmed else None):
        return Meaning.SPENT
    if confirmed:
        who, action = asker.verified_id or asker.id, action_of(held.asked.question)
        audit_log.info("%r confirmed %s: %r", who, held.tool, action, extra={"user": who, "confirmed": held.tool})
    decides = is_yes(reply) or is_no(reply)
    if expired:
        if decides or reply in choices:
            return Meaning.SPENT
        return Meaning.NEW_QUESTION if is_confirmation(choices) else Meaning.LATE
    asks = bool(choices) and not notes.leader and reply.endswith(_QUESTION_MARKS) and len(reply.split()) > 2
    if not decides and reply not in choices and (is_confirmation(choices) or named or asks):
        # "Make it five" or another subject altogether: the model is shown what it had proposed.
        history.record(conversation, asker, notes, held.asked.question)
        return Meaning.NEW_QUESTION
    notes.reply = reply
    return notes


async def _claim(waiting: Waiting, asker: Asker, conversation: OpenConversation, trace: Exchange | None) -> bool:
    """A confirmation is saved at once, so that neither a crash nor a second instance runs an action twice."""
    claimed = False

    def claim(newest: Conversation) -> None:
        nonlocal claimed
        if claimed := newest.waiting.get(asker.id) == waiting:
            del newest.waiting[asker.id]
            if trace:
                history.add(newest, trace)

    conversation.edit(claim)
    if trace:  # Any other pause is struck as the turn ends, so that a turn taken again after a crash finds it.
        await conversation.save()
    return claimed


def _trace(asker: Asker, notes: Notes, asked: Asked, reply: str) -> Exchange:
    """What stands in the history until the turn ends, and so for good if it is stopped or the bot goes down."""
    notes = notes.model_copy(update={"reply": reply}, deep=True)
    held = notes.held_up()
    assert held
    held.result = "The asker confirmed it. Whether it was carried out is not known."
    return history.exchange_of(asker, notes, f"{_CONFIRMED}{action_of(asked.question)}\n\n{_NOT_KNOWN}")


def note_outcome(asker: Asker, notes: Notes, outcome: str, conversation: OpenConversation) -> None:
    """Put what came of a confirmed action into its trace, if it has one."""
    if trace := next((each for each in conversation.now.history if each.id == notes.id), None):
        reported = f"The expert reported: {code(clip(outcome, 1000))}"
        history.record(conversation, asker, notes, trace.answer.replace(_NOT_KNOWN, reported))


def unreported(asker: Asker, conversation: Conversation) -> str:
    """What to tell an asker whose last turn was broken off after they had confirmed something. Else nothing."""
    last = _last(asker, conversation)
    return last.answer if last and last.answer.startswith(_CONFIRMED) else ""


def _last(asker: Asker, conversation: Conversation) -> Exchange | None:
    return next((each for each in reversed(conversation.history) if each.user == asker.id), None)


def _repeats(reply: str, asker: Asker, conversation: Conversation) -> bool:
    """A second "yes" would reach the model, which might propose the action again for a third to confirm."""
    last = _last(asker, conversation)
    return bool(last and last.reply == reply and is_yes(reply) and not last.answer.endswith(_QUESTION_MARKS))
