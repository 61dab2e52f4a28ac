"""Deleting what is stored about a user."""

import logging
from collections.abc import Callable

from askdesk.state.blobs import Blobs
from askdesk.state.conversation import Conversation
from askdesk.state.records import R, Records, Unreadable
from askdesk.state.user import User
from askdesk.state.webchat import Transcript, Visit

log = logging.getLogger(__name__)


async def forget_user(user: str, records: Records, blobs: Blobs) -> bool:
    """Whether all of it went. Others' turns in a shared chat stay. So do thumbs, which are tied to nobody."""
    chats = await _strike(user, records, Conversation, lambda newest: newest.forget(user))
    # Emptied, not deleted: an open page would take a watermark that starts again for messages it has shown.
    pages = await _strike(user, records, Transcript, lambda newest: newest.activities.clear())
    for visit in await records.about(Visit, user):
        await records.delete(Visit(key=visit.key))
    await records.delete(User(key=user))
    await blobs.forget(user)
    await records.store.sweep()
    return chats and pages


async def _strike(user: str, records: Records, model: type[R], change: Callable[[R], object]) -> bool:
    """A record that cannot be read, as after a rollback, goes whole. False if it stays, as others are in it too."""
    whole = True
    for record in await records.about(model, user):
        try:
            await records.update(model, record.key, change)
        except Unreadable as error:
            if record.users == {user}:
                await records.delete(model(key=record.key))
            else:
                log.error("A user could not be forgotten in a shared chat: %s", error)
                whole = False
    return whole
