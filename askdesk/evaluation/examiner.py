"""The model's two parts outside the bot: playing a user, and judging by a rubric. No chat imports this."""

import re
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING

from askdesk.brain.elements import element
from askdesk.errors import ModelFailure, Refused
from askdesk.evaluation.transcript import Answered, as_chat
from askdesk.programs.asking import chosen
from askdesk.programs.deciding import label_in

if TYPE_CHECKING:
    from askdesk.models.chat import ChatModel

AVERAGE_USER = "An average employee of the company."
_OVER = "<<done>>"


class Examiner:
    """One for each conversation. It counts its own calls, which are not the bot's."""

    def __init__(self, model: "ChatModel | None") -> None:
        self.calls = 0
        self.tokens = 0
        self._model = model

    async def play(self, transcript: Sequence[Answered], profile: str, goal: str = "") -> str | None:
        """The user's next message. None when they have no more to say."""
        question = transcript[-1].done.question if transcript else None
        if transcript and not question and not goal:
            return None
        task = "reply" if question else "go_on" if transcript else "open"
        system = _prompt("user", profile=profile or AVERAGE_USER, goal=goal or "To get what they first asked for.")
        chat = element("quoted", as_chat(transcript)) if transcript else ""
        said = await self._ask("a simulated user", system, f"{chat}\n\n{_prompt(f'user_{task}')}".strip())
        said = re.sub(r"\AUser:\s*", "", said)
        if task == "go_on" and _OVER in said.lower():
            return None
        return (chosen(said.strip('"“”'), question.choices) if question else None) or said

    async def judge(self, transcript: Sequence[Answered], rubric: str) -> tuple[bool, str]:
        """Whether the assistant met the rubric, and why."""
        said = await self._ask(
            "a rubric", _prompt("judge"), f"{element('quoted', as_chat(transcript))}\n\nRubric: {rubric}"
        )
        if not (verdict := label_in(said, ("PASS", "FAIL"))):
            raise Refused("the model that judges the rubric gave no verdict")
        return verdict == "PASS", " ".join(said.removesuffix(verdict).split())

    async def _ask(self, part: str, system: str, latest: str) -> str:
        if not self._model:
            raise Refused(f"{part} needs a language model: set [model], or ASKDESK_MODEL")
        from langchain_core.messages import HumanMessage, SystemMessage

        try:
            *_, completion = [each async for each in self._model.stream([SystemMessage(system), HumanMessage(latest)])]
        except ModelFailure as failure:
            raise Refused(f"for {part}: {failure.sentence}") from None
        assert not isinstance(completion, str)
        usage = completion.message.usage_metadata
        self.calls, self.tokens = self.calls + 1, self.tokens + (usage["total_tokens"] if usage else 0)
        if not (text := completion.message.text.strip()):
            raise Refused(f"the language model for {part} gave no answer")
        return text


def _prompt(name: str, **blanks: str) -> str:
    text = (files("askdesk.evaluation") / "prompts" / f"{name}.md").read_text(encoding="utf-8")
    return Template(text.strip()).substitute(blanks)
