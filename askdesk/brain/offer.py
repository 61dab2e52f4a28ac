"""The tools that the model is shown. Of many, only those that fit the question."""

from collections.abc import Collection, Sequence
from typing import Any

from askdesk.brain.clarifying import ASK
from askdesk.brain.panel import AnyExpert
from askdesk.brain.ranker import Ranker, as_words
from askdesk.expert import Tool, Turn
from askdesk.markdown import clip

FINDER = Tool(
    "find_tools",
    "There are more tools than those shown. If none of these can do a step, say what you need, and more are offered.",
    {"type": "object", "properties": {"need": {"type": "string"}}, "required": ["need"]},
)
_FOUND_AT_ONCE = 5


class Offer:
    def __init__(
        self, experts: Sequence[AnyExpert], turn: Turn, ranker: Ranker, *, most: int, may_ask: bool = False
    ) -> None:
        self.owners: dict[str, AnyExpert] = {}
        """By tool. It holds all that the asker may use, shown or not."""
        self._tools: list[Tool] = []
        for expert in experts:
            for tool in expert.tools(turn):
                if self.owners.setdefault(tool.name, expert) is expert:
                    self._tools.append(tool)
        self._ranker = ranker
        self.may_ask = may_ask and bool(self._tools) and ASK.name not in self.owners
        self._most = most - self.may_ask
        # A list that changes with the question costs the provider's cache, so a few too many are put up with.
        self.crowded = len(self._tools) > 2 * most
        self._shown = set() if self.crowded else set(self.owners)

    @property
    def schemas(self) -> list[dict[str, Any]]:
        tools = [tool for tool in self._tools if tool.name in self._shown] + ([FINDER] if self.crowded else [])
        tools += [ASK] if self.may_ask else []
        return [tool.schema for tool in tools]

    def hides(self, expert: AnyExpert) -> bool:
        return self.crowded and all(self.owners[name] is not expert for name in self._shown)

    async def choose(self, question: str, *, used: Collection[str], briefed: Sequence[str]) -> None:
        """Tools that were just `used`, and those of experts that found something, take up to half of the places."""
        own = [name for name in briefed if name in self.owners]
        likely = dict.fromkeys([*(name for name in used if name in self.owners), *own])
        self._shown = set(list(likely)[: self._most // 2])
        await self._add(question, self._most - 1 - len(self._shown))

    async def warm_up(self) -> None:
        if self.crowded:
            await self._ranker.learn([_about(tool) for tool in self._tools], seconds=60)

    async def find(self, need: str) -> str:
        return f"These tools are now offered too: {', '.join(await self._add(need, _FOUND_AT_ONCE))}."

    async def _add(self, words: str, count: int) -> list[str]:
        order = await self._ranker.order(words, [_about(tool) for tool in self._tools])
        names = [name for place in order if (name := self._tools[place].name) not in self._shown][:count]
        self._shown.update(names)
        return names


def _about(tool: Tool) -> str:
    arguments = " ".join(map(as_words, tool.parameters.get("properties", {})))
    return clip(f"{as_words(tool.name)}. {tool.description} {arguments}", 1000)
