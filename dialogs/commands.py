"""help, new and stop."""

import re

from botbuilder.dialogs import DialogContext

from askdesk.brain.brain import Brain
from askdesk.brain.help import describe_experts
from askdesk.brain.notes import Notes
from askdesk.brain.panel import examples
from askdesk.channels.adapter import Chat
from askdesk.channels.uploads import Uploads
from askdesk.state.conversation import Conversation
from dialogs.base import ChatDialog, say
from experts.attached import Attachments

_COMMANDS = """\
**Commands**

- **new** starts afresh, with no history and no files.
- **stop** stops an answer, or drops a question that waits for you.
- **remember that …** keeps something about you for later answers, and **preferences** shows what is kept.
- **forget me** deletes what is stored about you.

**What is kept**

I keep this chat's history until you say **new**, and a file that you drop here for {hours:g} hours. \
My owner can read thumbs and comments, with the question and answer that they rate, \
and questions that I found no source for. Those never say who asked. \
A log records who used which expert, {log}."""


def _answers_a_question(chat: Chat) -> bool:
    """After "New or used?", "new" is no command. With a slash it always is."""
    now, offered = chat.conversation.now, ""
    if waiting := now.waiting.get(chat.asker.id):
        held = Notes.model_validate(waiting.notes).held_up()
        offered = " or ".join(["", *held.asked.choices, held.asked.question]) if held and held.asked else ""
    elif now.history and now.history[-1].answer.endswith("?"):
        offered = re.split(r"[.!\n]", now.history[-1].answer)[-1]
    word = re.escape(chat.incoming.command)
    chosen = re.search(rf"\b{word}\W{{1,3}}(or|ones?)\b|\bor\W{{1,3}}(a )?{word}\b|\b{word}, ", offered, re.IGNORECASE)
    return bool(chosen) and not chat.incoming.text.startswith("/")


class Help(ChatDialog):
    def __init__(self, brain: Brain) -> None:
        super().__init__()
        self._brain = brain

    def claims(self, chat: Chat) -> bool:
        return chat.incoming.command == "help" and not _answers_a_question(chat)

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        settings, experts = self._brain.settings, self._brain.panel.open_to(chat.asker)
        log = "and what was said" if settings.server.log_messages else "but not what was said"
        commands = _COMMANDS.format(hours=settings.limits.upload_hours, log=log)
        await say(dialogs, f"{describe_experts(experts, chat.asker)}\n\n{commands}", examples(experts, chat.asker)[:3])


class New(ChatDialog):
    def __init__(self, uploads: Uploads, attachments: Attachments) -> None:
        super().__init__()
        self._uploads = uploads
        self._attachments = attachments

    def claims(self, chat: Chat) -> bool:
        return chat.incoming.command in ("new", "new chat") and not _answers_a_question(chat)

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        await self._uploads.discard(chat.conversation, chat.conversation.now.uploads)
        await self._attachments.drop(chat.incoming.key)
        chat.conversation.edit(Conversation.start_afresh)
        await say(dialogs, "Starting afresh. What would you like to know?")


class Stop(ChatDialog):
    """The inbox has cancelled the asker's turn by now."""

    def claims(self, chat: Chat) -> bool:
        return chat.incoming.says_stop

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        chat.conversation.edit(lambda it: it.waiting.pop(chat.asker.id, None))
        await say(dialogs, "Stopped.")
