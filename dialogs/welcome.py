"""The greeting, once for each conversation."""

from botbuilder.dialogs import DialogContext

from askdesk.brain.brain import Brain
from askdesk.brain.help import NO_ACCESS
from askdesk.brain.panel import examples
from askdesk.brain.quoting import offer
from askdesk.channels.adapter import Chat
from askdesk.markdown import escape
from dialogs.base import ChatDialog, say

_QUOTING = "No language model is set up, so I quote my sources word for word."


class Welcome(ChatDialog):
    def __init__(self, brain: Brain) -> None:
        super().__init__()
        self._brain = brain

    async def run(self, dialogs: DialogContext, chat: Chat) -> None:
        bot, experts = self._brain.settings.bot, self._brain.panel.open_to(chat.asker)
        hello = f"Hello, I am {escape(bot.name)}."
        how = "Mention me with a question" if chat.asker.shared else "Ask in your own words"
        if not experts and not chat.asker.member:
            text = f"{hello} {NO_ACCESS}"
        else:
            quoting = "" if self._brain.model else f" {_QUOTING}"
            text = bot.welcome or f"{hello} {offer(experts)}\n\n{how}, or say **help**.{quoting}"
        await say(dialogs, text, examples(experts, chat.asker)[:4])
        chat.conversation.edit(lambda it: setattr(it, "welcomed", True))
