"""Keeping thumbs, comments, and the questions that found no source, with no trace of who asked."""

import logging
import re
from collections.abc import Callable, Collection, Coroutine

from askdesk.asker import Asker
from askdesk.channels.delivery.responder import Sent
from askdesk.channels.incoming import Incoming, Thumb
from askdesk.errors import StoreError
from askdesk.markdown import clip
from askdesk.state.conversation import Conversation, Delivered, OpenConversation
from askdesk.state.feedback import Remark
from askdesk.state.records import Records
from askdesk.state.signing import Signer

log = logging.getLogger(__name__)

MOST_RATEABLE = 30
_ADDRESS = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)+")


class Remarks:
    def __init__(
        self, records: Records, signer: Signer, in_background: Callable[[Coroutine[None, None, None]], object]
    ) -> None:
        self._records = records
        self._signer = signer
        self._in_background = in_background

    def note_answer(
        self, question: str, sent: Sent, asker: Asker, conversation: OpenConversation, attached: Collection[str]
    ) -> None:
        """`attached` names the experts on dropped files."""
        delivered = Delivered(
            ids=list(sent.ids),
            user=asker.id,
            question=_nameless(clip(question, 1000), asker),
            answer=_nameless(clip(sent.done.text, 3000), asker, greeted=True),
            sources=[_nameless(each, asker) for each in _sources(sent, attached)],
        )

        def keep(it: Conversation) -> None:
            it.delivered = [*it.delivered, delivered][-MOST_RATEABLE:]

        conversation.edit(keep)
        if sent.done.unanswered:  # The turn must end at once: until it has, a crash makes its answer come twice.
            self._in_background(self._count_unanswered(delivered))

    async def _count_unanswered(self, delivered: Delivered) -> None:
        def count(remark: Remark) -> None:
            remark.question, remark.answer, remark.times = delivered.question, delivered.answer, remark.times + 1
            remark.date_today()

        same_words = " ".join(re.findall(r"\w+", delivered.question.casefold()))
        try:
            await self._records.update(Remark, self._signer.digest("unanswered", same_words), count)
        except StoreError as error:
            log.warning("A question that found no source could not be noted: %s", error)

    async def note_thumb(self, thumb: Thumb, incoming: Incoming, conversation: Conversation) -> None:
        """One a person and answer: a second replaces the first, and a resend changes nothing."""
        rated = next((it for it in conversation.delivered[::-1] if thumb.answer in (*it.ids, "")), None)
        if not rated and not (thumb.comment and conversation.etag):
            return

        def note(remark: Remark) -> None:
            comment = _nameless(
                _ADDRESS.sub("(an address)", thumb.comment), Asker("", incoming.sender.name), greeted=True
            )
            remark.comment = comment or (remark.comment if remark.verdict == thumb.verdict else "")
            remark.verdict, remark.times = thumb.verdict, 1
            remark.date_today()
            if rated:
                remark.question, remark.answer, remark.sources = rated.question, rated.answer, rated.sources

        key = self._signer.digest("thumb", incoming.user, rated.ids[0] if rated else thumb.answer)
        await self._records.update(Remark, key, note)


def _sources(sent: Sent, attached: Collection[str]) -> list[str]:
    passages = [citation.passage for citation in sent.done.citations]
    used = [(it.expert, it.source_and_page) for it in passages]
    used += [(table.expert, " ".join(table.query.split())) for table in sent.done.tables]
    named = ("a dropped file" if expert in attached else clip(f"{expert}: {what}", 500) for expert, what in used)
    return list(dict.fromkeys(named))


def _nameless(text: str, asker: Asker, *, greeted: bool = False) -> str:
    """With `greeted`, one word of the name goes too where it addresses or signs. Elsewhere May is a month."""
    name = re.split(r" [|(\[-]", asker.name)[0]  # "May Berg (Finance)"
    words = re.findall(r"\w{2,}", name)[:8]
    spellings = [r"\W{1,3}".join(each) for each in (words, words[::-1]) if len(words) > 1]
    spellings += [re.escape(each) for each in (asker.email, asker.verified_id) if len(each) > 5]
    patterns = [f"(?i:{each})" for each in reversed(spellings)]
    if greeted and words:
        word = f"(?:{'|'.join(words)})"
        patterns += [rf"{word}(?=[,!]|$)", rf"(?<=, ){word}(?=[.?])"]
    return re.sub(rf"(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])", "(the asker)", text) if patterns else text
