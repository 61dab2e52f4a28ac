"""Putting a message to the brain, and showing its answer, or the question that it pauses on."""

import logging
import re
import time
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace

from botbuilder.dialogs import DialogContext

from askdesk.brain.brain import Brain
from askdesk.brain.message import Message
from askdesk.channels.adapter import Chat
from askdesk.channels.delivery.responder import Sent
from askdesk.channels.feedback import Remarks
from askdesk.channels.uploads import Uploads
from askdesk.errors import Refused
from askdesk.events import MODEL_CALL, NOTHING, Step
from askdesk.logs import message_log
from askdesk.markdown import clip, escape
from askdesk.state.conversation import Upload
from askdesk.state.records import Records
from askdesk.state.user import User
from askdesk.telemetry import Telemetry
from dialogs.base import ChatDialog, say
from experts.attached import Attached, Attachments

audit_log = logging.getLogger("askdesk.audit")

_REFUSED = re.compile("refused the request|content filter|this long")


class Ask(ChatDialog):
    def __init__(
        self,
        brain: Brain,
        records: Records,
        remarks: Remarks,
        uploads: Uploads,
        attachments: Attachments,
        telemetry: Telemetry,
    ) -> None:
        super().__init__()
        self._brain = brain
        self._records = records
        self._remarks = remarks
        self._uploads = uploads
        self._attachments = attachments
        self._telemetry = telemetry

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        conversation = chat.conversation
        has_files = chat.incoming.files or conversation.now.uploads  # Another instance may have read the older ones.
        async with AsyncExitStack() as stack:
            with chat.responder.showing("Reading your files…") if has_files else nullcontext():
                fresh, notices = await self._take_files(chat)
                uploads = list(conversation.now.uploads) if chat.asker.member else []
                attached = await self._read_files(chat, uploads, fresh, stack)
            if attached and any(not each.image_type for each in fresh):
                notices += await self._check_files(chat, fresh, attached)
            uploads = [each for each in uploads if each in conversation.now.uploads]
            message = Message(
                chat.incoming.text,
                chat.incoming.quoted,
                await self._uploads.images(uploads),
                attached.experts if attached else (),
            )
            if notices:
                await say(dialogs, "\n\n".join(notices))
            # A question about a file that was not taken would be answered from other sources, as if from the file.
            taken = [each for each in fresh if each in uploads]
            if not chat.incoming.files or (taken and (message.text or any(each.image_type for each in taken))):
                await self._answer(chat, message)

    async def _answer(self, chat: Chat, message: Message) -> None:
        asker = chat.asker
        if not asker.shared:
            asker = replace(asker, preferences=tuple((await self._records.load(User, asker.id)).preferences))
        events = self._brain.answer(message, asker, chat.conversation)
        sent, steps = None, list[Step]()
        try:
            observed = self._telemetry.observe(events, channel=chat.incoming.channel)
            sent = await chat.responder.deliver(observed, asker, steps)
        finally:
            _audit(chat, sent, steps)
        if sent is None:
            return
        if message.images and any(step.action == MODEL_CALL and _REFUSED.search(step.error) for step in sent.steps):
            # If the model cannot see, every later turn would fail on them too.
            await self._uploads.discard(
                chat.conversation, [it for it in chat.conversation.now.uploads if it.image_type]
            )
            await chat.responder.say("The language model did not take the image, so I have dropped it.")
        self._remarks.note_answer(message.text, sent, asker, chat.conversation, [it.name for it in message.attached])

    async def _take_files(self, chat: Chat) -> tuple[list[Upload], list[str]]:
        """The files that came with this message, and what to tell the asker."""
        expired = [each for each in chat.conversation.now.uploads if each.expires <= time.time()]
        await self._uploads.discard(chat.conversation, expired)
        notices = [
            f"{_named(each.name)} has expired. Drop it here again to ask about it."
            for each in expired
            if not each.image_type and each.user == chat.asker.id
        ]
        fresh = []
        for file in chat.incoming.files:
            try:
                fresh.append(await self._uploads.keep(file, chat.incoming, chat.asker, chat.conversation))
            except Refused as refusal:
                notices.append(f"I could not take {_named(file.name)}: {escape(str(refusal))}.")
        return fresh, notices

    async def _read_files(
        self, chat: Chat, uploads: list[Upload], fresh: list[Upload], stack: AsyncExitStack
    ) -> Attached | None:
        """Their experts stay open for as long as `stack` does."""
        if all(each.image_type for each in chat.conversation.now.uploads):
            await self._attachments.drop(chat.incoming.key)
        try:
            return await stack.enter_async_context(self._attachments.open(chat.incoming.key, uploads))
        except TimeoutError:
            await self._uploads.discard(chat.conversation, fresh)
            seconds = self._brain.settings.limits.turn_seconds
            raise Refused(
                f"Reading the files took more than the limit of {seconds:g} seconds. Try a smaller one."
            ) from None

    async def _check_files(self, chat: Chat, fresh: list[Upload], attached: Attached) -> list[str]:
        files = [each for each in fresh if not each.image_type]
        unread = [each for each in files if not attached.has_read(each.name)]
        await self._uploads.discard(chat.conversation, unread)
        await self._uploads.discard_older(chat.conversation, [each for each in files if each not in unread])
        notices = [f"I could not read {escape(problem.rstrip('.'))}." for problem in attached.problems]
        if not chat.incoming.text and (read := [_named(each.name) for each in files if each not in unread]):
            notices.append(f"I have read {', '.join(read)}. What would you like to know?")
        return notices


def _named(file: str) -> str:
    return f"`{clip(' '.join(file.replace('`', ' ').split()), 100) or 'file'}`"


def _audit(chat: Chat, sent: Sent | None, steps: list[Step]) -> None:
    """An answer that was cut short may have shown something of any expert that briefed the model."""
    who, channel = chat.asker.verified_id or chat.asker.id, chat.incoming.channel
    briefed = sorted({it.expert for it in steps if it.action == "brief" and not it.failed and it.detail != NOTHING})
    called = [each.expert for each in steps if each.action == "call"]  # Those that failed, and an agent's own, too.
    used = tuple(dict.fromkeys([*(sent.done.experts if sent else briefed), *called]))
    fields, experts = {"user": who, "channel": channel, "experts": used, "briefed": briefed}, ",".join(used) or "-"
    if sent is None:
        audit_log.info("Began to answer %r on %r with %s", who, channel, experts, extra=fields)
        return
    audit_log.info("Answered %r on %r with %s in %d ms", who, channel, experts, sent.done.elapsed_ms, extra=fields)
    message_log.info("%r asked %r and was told %r", who, chat.incoming.text, sent.done.text)
