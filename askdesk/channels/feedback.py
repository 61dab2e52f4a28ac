"""Keeping thumbs, comments, and the questions that found no source, with no trace of who asked."""

import re

from askdesk.asker import Asker
from askdesk.channels.delivery.responder import Sent
from askdesk.channels.incoming import Incoming, Thumb
from askdesk.markdown import clip
from askdesk.state.conversation import Conversation, Delivered, OpenConversation
from askdesk.state.feedback import Remark
from askdesk.state.records import Records
from askdesk.state.signing import Signer

MOST_RATEABLE = 30


class Remarks:
    def __init__(self, records: Records, signer: Signer) -> None:
        self._records = records
        self._signer = signer

    async def note_answer(self, question: str, sent: Sent, asker: Asker, conversation: OpenConversation) -> None:
        delivered = Delivered(
            ids=list(sent.ids),
            user=asker.id,
            question=_nameless(clip(question, 1000), asker.name, asker.email),
            answer=_nameless(clip(sent.done.text, 3000), asker.name, asker.email),
            sources=_sources(sent),
        )

        def keep(it: Conversation) -> None:
            it.delivered = [*it.delivered, delivered][-MOST_RATEABLE:]

        def count(remark: Remark) -> None:
            remark.question, remark.answer, remark.times = delivered.question, delivered.answer, remark.times + 1
            remark.date_today()

        conversation.edit(keep)
        if sent.done.unanswered:
            same_words = " ".join(re.findall(r"\w+", delivered.question.casefold()))
            await self._records.update(Remark, self._signer.digest("unanswered", same_words), count)

    async def note_thumb(self, thumb: Thumb, incoming: Incoming, conversation: Conversation) -> None:
        """One a person and answer: a second replaces the first, and a resend changes nothing."""
        rated = next((it for it in conversation.delivered[::-1] if thumb.answer in (*it.ids, "")), None)
        if not rated and not (thumb.comment and conversation.etag):
            return

        def note(remark: Remark) -> None:
            comment = _nameless(thumb.comment, incoming.sender.name)
            remark.comment = comment or (remark.comment if remark.verdict == thumb.verdict else "")
            remark.verdict, remark.times = thumb.verdict, 1
            remark.date_today()
            if rated:
                remark.question, remark.answer, remark.sources = rated.question, rated.answer, rated.sources

        key = self._signer.digest("thumb", incoming.user, rated.ids[0] if rated else thumb.answer)
        await self._records.update(Remark, key, note)


def _sources(sent: Sent) -> list[str]:
    passages = [citation.passage for citation in sent.done.citations]
    files = [f"{it.expert}: {it.source}" + (f", page {it.page}" if it.page else "") for it in passages]
    queries = [f"{table.expert}: {' '.join(table.query.split())}" for table in sent.done.tables]
    return [clip(each, 500) for each in dict.fromkeys(files + queries)]


def _nameless(text: str, name: str, email: str = "") -> str:
    """A model may greet the asker by name. One word of it counts only as written: Will is not "will"."""
    whole = [f"(?i:{re.escape(each)})" for each in (email, name) if len(each) > 2 and not each.isalpha()]
    words = [re.escape(word) for word in re.findall(r"\w{2,}", name)[:8]]
    return re.sub(rf"(?<!\w)(?:{'|'.join(whole + words)})(?!\w)", "(the asker)", text) if whole or words else text
