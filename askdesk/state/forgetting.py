"""Deleting what is stored about a user."""

from askdesk.state.blobs import Blobs
from askdesk.state.conversation import Conversation
from askdesk.state.records import Records
from askdesk.state.user import User
from askdesk.state.webchat import Transcript, Visit


async def forget_user(user: str, records: Records, blobs: Blobs) -> None:
    """Others' turns in a shared chat stay. So do thumbs, which are tied to nobody."""
    for conversation in await records.find(Conversation, user=user):
        await records.update(Conversation, conversation.key, lambda newest: newest.forget(user))
    for transcript in await records.find(Transcript, user=user):
        # Emptied, not deleted: an open page would take a watermark that starts again for messages it has shown.
        await records.update(Transcript, transcript.key, lambda newest: newest.activities.clear())
    for visit in await records.find(Visit, user=user):
        await records.delete(visit)
    await records.delete(User(key=user))
    await blobs.forget(user)
    await records.store.sweep()
