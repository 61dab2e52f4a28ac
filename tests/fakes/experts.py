"""Small experts that use every part of the Expert interface."""

import asyncio

from pydantic import BaseModel

from askdesk.brain.confirmation import CANCELLED, ask_to_confirm, is_yes
from askdesk.errors import ExpertError
from askdesk.events import Passage
from askdesk.expert import Briefing, Expert, ExpertSettings, Pause, Reply, Result, Tool


class NotebookSettings(ExpertSettings):
    pages: dict[str, str] = {}
    """A page is found when its key is a word of the question."""
    broken: bool = False
    stuck: bool = False


class Query(BaseModel):
    query: str


class Notebook(Expert):
    settings_model = NotebookSettings
    default_description = "Notes"

    async def _find(self, question):
        if self.settings.broken:
            raise ExpertError("the shelf fell down")
        if self.settings.stuck:
            await asyncio.Event().wait()
        pages = self.settings.pages.items()
        return tuple(Passage(self.name, f"{key}.md", key, text) for key, text in pages if key in question.lower())

    async def brief(self, turn):
        passages = await self._find(turn.question)
        return Briefing(passages=passages, score=0.5 if passages else 0)

    async def quote(self, turn, briefing):
        return Reply(f"{briefing.passages[0].text} [1]", briefing.passages[:1]) if briefing.passages else None

    def tools(self, turn):
        return [Tool.of(self.name, self.description, Query)]

    async def call(self, turn, tool, arguments):
        yield Result(passages=await self._find(Query.model_validate(arguments).query))


class Order(BaseModel):
    do: str
    what: str = ""


class Clerk(Expert):
    """It ends the turn, asks a question, or asks to confirm. What it sends, it writes in sent.txt."""

    default_description = "Takes orders"

    def tools(self, turn):
        return [Tool.of(self.name, self.description, Order)]

    async def call(self, turn, tool, arguments):
        order = Order.model_validate(arguments)
        match order.do:
            case "end":
                yield Reply(order.what)
            case "echo":
                yield Result(order.what)
            case "ask":
                yield Pause(f"Which size of {order.what}?", ("Small", "Large"), {"sized": order.what})
            case "send":
                yield ask_to_confirm("send an order", {"what": order.what}, {"send": order.what})
            case _:
                raise RuntimeError(order.what)

    async def resume(self, turn, state, reply):
        if "sized" in state:
            yield Result(f"Noted: {reply} {state['sized']}")
        elif is_yes(reply):
            with (self.workplace.settings.base / "sent.txt").open("a") as sent:
                print(state["send"], file=sent)
            yield Result(f"Sent {state['send']}")
        else:
            yield CANCELLED
