"""Storing a paused turn, and deciding what the asker's next message means for it."""

import time
from enum import Enum, auto

from askdesk.asker import Asker
from askdesk.brain import history
from askdesk.brain.confirmation import is_button, is_confirmation, is_no, is_yes
from askdesk.brain.notes import Notes
from askdesk.state.conversation import Conversation, OpenConversation, Waiting


class Meaning(Enum):
    NEW_QUESTION = auto()
    SPENT = auto()
    """A reply to a question that has been answered, has expired, or was put to someone else."""


def keep(notes: Notes, asker: Asker, conversation: OpenConversation, *, hours: float) -> None:
    waiting = Waiting(expires=time.time() + hours * 3600, notes=notes.model_dump(mode="json"))
    conversation.edit(lambda it: it.waiting.update({asker.id: waiting}))


async def take(reply: str, asker: Asker, conversation: OpenConversation) -> Notes | Meaning:
    """The notes of the turn that `reply` lets go on. Of all the replies to one question, only one gets them."""
    if not (waiting := conversation.now.waiting.get(asker.id)):
        return Meaning.SPENT if is_button(reply) or _repeats(reply, asker, conversation.now) else Meaning.NEW_QUESTION
    notes = Notes.model_validate(waiting.notes)
    held = notes.held_up()
    assert held and held.asked
    choices = held.asked.choices
    if is_button(reply) and reply.strip().lower() not in map(str.lower, choices):
        return Meaning.SPENT
    if not await _claim(waiting, asker, conversation):
        return Meaning.SPENT
    decides = is_yes(reply) or is_no(reply)
    if waiting.expires <= time.time():
        return Meaning.SPENT if decides or reply in choices else Meaning.NEW_QUESTION
    if is_confirmation(choices) and not decides:
        # "Make it five" or another subject altogether: the model is shown what it had proposed.
        history.record(conversation, asker, notes, held.asked.question)
        return Meaning.NEW_QUESTION
    notes.reply = reply
    return notes


async def _claim(waiting: Waiting, asker: Asker, conversation: OpenConversation) -> bool:
    """Saved before the expert goes on, so that neither a crash nor a second instance runs an action twice."""
    claimed = False

    def claim(newest: Conversation) -> None:
        nonlocal claimed
        if claimed := newest.waiting.get(asker.id) == waiting:
            del newest.waiting[asker.id]

    conversation.edit(claim)
    await conversation.save()
    return claimed


def _repeats(reply: str, asker: Asker, conversation: Conversation) -> bool:
    """A second "yes" would reach the model, which might propose the action again for a third to confirm."""
    last = next((each for each in reversed(conversation.history) if each.user == asker.id), None)
    return bool(last and last.reply == reply and is_yes(reply) and not last.answer.endswith(("?", "？", "؟")))
