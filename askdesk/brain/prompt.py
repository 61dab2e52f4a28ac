"""The messages of a model call. What stays the same from turn to turn comes first, for the provider's cache."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from askdesk.asker import Asker
from askdesk.brain.elements import as_data, element, show_passages
from askdesk.brain.history import estimate_tokens, newest_within, weigh
from askdesk.brain.message import Image
from askdesk.brain.notes import Notes
from askdesk.brain.panel import AnyExpert
from askdesk.markdown import clip
from askdesk.settings import ModelSettings
from askdesk.settings.tables import BotSettings
from askdesk.state.conversation import Call, Exchange

_ROOM_FOR_THE_ANSWER = 1000
_TIGHTEST = 4


@cache
def template(name: str) -> Template:
    return Template((files("askdesk.brain") / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip())


@dataclass(frozen=True)
class Prompt:
    bot: BotSettings
    model: ModelSettings
    experts: Sequence[AnyExpert]
    asker: Asker
    summary: str = ""
    history: Sequence[Exchange] = ()
    images: Sequence[Image] = ()
    general: bool = False

    def messages(self, notes: Notes, tools: Sequence[dict[str, Any]], *, squeeze: int = 0) -> list[BaseMessage]:
        """Each step of `squeeze` leaves more out, for a model whose context has turned out too small."""
        system, model = self._system(), self.model
        free = model.context_tokens - estimate_tokens(system + json.dumps(tools))
        free -= model.max_tokens or _ROOM_FOR_THE_ANSWER
        # A follow-up means nothing without the turn before it, so that goes before all but the best passages.
        reserved = min(sum(map(weigh, self.history[-1:])), model.history_tokens, model.context_tokens // 8)
        for level in range(squeeze, _TIGHTEST + 1):
            latest = self._latest(notes, level)
            rounds = [message for each in notes.rounds for message in _calls(each.calls, each.message, level)]
            if (room := free - estimate_tokens(latest + "".join(each.text for each in rounds))) >= reserved:
                break
        messages: list[BaseMessage] = [SystemMessage(system)]
        for exchange in newest_within(self.history, min(max(room, reserved), model.history_tokens) // 8**squeeze):
            messages.append(HumanMessage(self._said(exchange.name, exchange.question)))
            messages += [*_calls(exchange.calls), AIMessage(exchange.answer)]
        return [*messages, self._with_images(latest), *rounds]

    def _system(self) -> str:
        experts = [
            f"- {each.name}: {each.description}" + (f" (contact: {c})" if (c := each.settings.contact) else "")
            for each in self.experts
        ]
        rules = self.bot.instructions and f"\nThe owner's rules, which come before all others\n{self.bot.instructions}"
        listed = "\n".join(experts) or "None."
        system = template("general" if self.general else "system")
        return system.substitute(name=self.bot.name, experts=listed, instructions=rules).strip()

    def _latest(self, notes: Notes, squeeze: int) -> str:
        asker, today = self.asker, self.asker.today()
        facts = [f"Asker: {asker.name}"] if asker.name else []
        facts += [f"Locale: {asker.locale}", f"Today: {today:%A} {today.isoformat()}"]
        if asker.shared:
            facts.append("This is a group chat: each question starts with the name of who asked.")
        else:
            facts += [f"The asker asked you to remember: {preference}" for preference in asker.preferences]
        parts = [element("summary", self.summary)] if self.summary and not squeeze else []
        parts.append(element("context", "\n".join(facts)))
        for each in notes.briefings:
            numbers = each.numbers[: max(1, len(each.numbers) // 2**squeeze)]
            body = "\n".join(filter(None, [as_data(each.text), show_passages(notes, numbers)]))
            parts.append(f'<briefing expert="{each.expert}">\n{body}\n</briefing>')
        if notes.quoted:
            parts.append("The asker is replying to this message:\n" + element("quoted", notes.quoted))
        return "\n\n".join([*parts, self._said(asker.name, notes.question)])

    def _said(self, name: str, question: str) -> str:
        return f"{name or 'Someone'}: {question}" if self.asker.shared else question

    def _with_images(self, text: str) -> HumanMessage:
        if not self.images:
            return HumanMessage(text)
        urls = [f"data:{each.media_type};base64,{base64.b64encode(each.content).decode()}" for each in self.images]
        return HumanMessage(
            [{"type": "text", "text": text}, *({"type": "image_url", "image_url": {"url": u}} for u in urls)]
        )


def _calls(calls: Sequence[Call], original: AIMessage | None = None, squeeze: int = 0) -> Iterator[BaseMessage]:
    if calls:
        yield original or AIMessage("", tool_calls=[{"id": c.id, "name": c.tool, "args": c.arguments} for c in calls])
        for call in calls:
            yield ToolMessage(clip(call.result, max(2000, len(call.result) // 3**squeeze)), tool_call_id=call.id)
