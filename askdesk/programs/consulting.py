"""A step whose tool is an expert."""

import asyncio
import json
import re
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from askdesk.brain.briefing import Briefings, explain_fault
from askdesk.brain.calling import Toolbox
from askdesk.brain.confirmation import CANCELLED
from askdesk.brain.delegate import Delegate
from askdesk.brain.elements import as_data, show_passages
from askdesk.brain.leader import Leader
from askdesk.brain.notes import OpenCall
from askdesk.brain.offer import Offer
from askdesk.expert import Expert, Notice, Reply, Result, Tool, Turn
from askdesk.markdown import ADDRESS, clip, escape, unescape
from askdesk.programs import templates
from askdesk.programs.inference import Inference
from askdesk.programs.run import Cancelled, Halt, Value
from askdesk.programs.stage import Doing, Stage
from askdesk.programs.steps import Action
from askdesk.programs.tools import only_tool, tools_of

_JSON = re.compile(r'\s*\{\s*("|\}\s*\Z)')
_SQL = re.compile(r"(\s|[(`]|sql\b|--[^\n]*|/\*.*?\*/)*+(select|with)\b", re.IGNORECASE | re.DOTALL)
_LABELLED = re.compile(r"(?:HTTP 2\d\d\n|Last value: )([^\n]+)(\n\(This is only a part.*)?")
"""An API's reply and Python's last value come with words for the model around them."""
_MOST_TOOLS = 64


class Consultation:
    """It leaves what the expert gave in the run's `results`, or the expert's question in its `asking`."""

    def __init__(self, stage: Stage, step: Action) -> None:
        name = step.tool.partition(".")[0]
        # Its name stays out of the message: an expert that is closed to someone is invisible to them.
        if not (expert := next((each for each in stage.team.experts if each.name == name), None)):
            raise Halt("it needs a source that is not open to you here")
        self._expert, self._stage, self._step = expert, stage, step
        self._briefings = Briefings([expert])
        self.found = ""
        """The results as the model is shown them."""

    async def begin(self) -> Doing:
        stage, step = self._stage, self._step
        await self._wait_until_usable()
        if step.disable_inference:
            preparing = self._prepare_as_written()
        elif isinstance(self._expert, Delegate | Leader):  # It reads words itself.
            words = f"{stage.run.objective}\n\n{stage.render(step)}".strip()
            stage.run.calls, preparing = [self._call_with(words)], None
        else:
            preparing = self._prepare_by_model()
        if preparing:
            async with aclosing(preparing) as events:
                async for event in events:
                    yield event
        if stage.run.calls:
            toolbox = self._toolbox()
            async with aclosing(toolbox.call(stage.run.calls)) as calling:
                async for event in calling:
                    yield event
            for notice in self._gather(toolbox, stage.run.calls):
                yield notice

    async def resume(self, reply: str) -> Doing:
        toolbox, call = self._toolbox(), next(each for each in self._stage.run.calls if each.asked)
        assert call.asked
        async with aclosing(toolbox.resume(call, call.asked, reply)) as events:
            async for event in events:
                yield event
        for notice in self._gather(toolbox, [call]):
            yield notice

    async def _wait_until_usable(self) -> None:
        """Until then, it may not know its own tools."""
        try:
            await asyncio.wait_for(self._expert.usable.wait(), self._stage.team.settings.limits.tool_seconds)
        except TimeoutError as error:
            raise Halt(explain_fault(self._expert, error)) from None
        if self._expert.name in self._stage.team.faults:
            raise Halt(f"{self._expert.name} could not open its source")

    def _turn(self, question: str = "") -> Turn:
        turn, run = self._stage.turn, self._stage.run
        typed = "\n".join([turn.original or turn.question or "(no question)", *(reply for _, reply in run.chat)])
        return replace(turn, question=question or run.objective, original=typed, named=frozenset())

    def _toolbox(self) -> Toolbox:
        team, turn = self._stage.team, self._turn()
        offer = Offer([self._expert], turn, team.ranker, most=_MOST_TOOLS)
        return Toolbox(team, offer, turn, self._stage.draft)

    def _only_tool(self) -> Tool:
        return only_tool(self._step, self._expert, self._turn())

    def _parameter(self) -> str:
        """The one that plain text goes to."""
        schema = self._only_tool().parameters
        names = schema.get("required") or list(schema.get("properties", {}))
        return names[0] if len(names) == 1 else ""

    def _call_with(self, text: str) -> OpenCall:
        tool, parameter = self._only_tool(), self._parameter()
        if not parameter and tool.parameters.get("required"):
            raise Halt(f"{tool.name} takes several arguments, so the prompt must be a JSON object")
        return OpenCall(id="call_0", tool=tool.name, arguments={parameter: text} if parameter else {})

    async def _brief(self, turn: Turn) -> Doing:
        team = self._stage.team
        async with aclosing(self._briefings.gather(turn, team.settings.limits, team.faults)) as events:
            async for event in events:
                yield event
        if why := self._briefings.failed.get(self._expert.name):
            raise Halt(why)
        if notice := self._briefings.found[self._expert.name].notice:
            yield notice

    async def _prepare_by_model(self) -> Doing:
        stage, tools = self._stage, tools_of(self._step, self._expert, self._turn())
        async with aclosing(self._brief(self._turn(f"{stage.run.objective}\n{stage.render(self._step)}"))) as events:
            async for event in events:
                yield event
        inference = Inference(stage, self._step, "expert")
        briefing = self._briefings.found[self._expert.name].text
        async with aclosing(inference.run(tools=[tool.schema for tool in tools], briefing=briefing)) as thinking:
            async for event in thinking:
                yield event
        if not inference.calls:
            raise Halt(clip(inference.text, 300))
        if any(call.tool not in {tool.name for tool in tools} for call in inference.calls):
            raise Halt("the language model asked for a tool that this step does not have")
        stage.run.calls = inference.calls

    async def _prepare_as_written(self) -> Doing:
        stage, step, parameter = self._stage, self._step, self._parameter()
        # The owner's own words tell what the prompt is: neither a value nor a {% tag %} before them has a say.
        own = stage.render(step, lambda *_: "x")
        if _JSON.match(own):
            stage.run.calls = [OpenCall(id="call_0", tool=self._only_tool().name, arguments=self._arguments())]
        elif parameter == "sql" and _SQL.match(own):
            stage.run.calls = [self._call_with(stage.render(step, templates.as_sql))]
        elif parameter == "code":
            stage.run.calls = [self._call_with(stage.render(step, templates.as_python))]
        elif type(self._expert).quote is Expert.quote:
            stage.run.calls = [self._call_with(stage.render(step))]
        else:
            turn = replace(self._turn(stage.render(step)), earlier=(), named=frozenset([self._expert.name]))
            async with aclosing(self._brief(turn)) as events:
                async for event in events:
                    yield event
            await self._quote(turn)

    def _arguments(self) -> dict[str, Any]:
        if self._parameter() == "sql" and templates.check(self._step.prompt):
            raise Halt("values go into SQL safely only if the prompt is the query itself, not JSON")
        try:
            return dict(json.loads(self._stage.render(self._step, templates.as_json), strict=False))
        except ValueError as error:
            raise Halt(f"its prompt is not valid JSON: {error}") from None

    async def _quote(self, turn: Turn) -> None:
        """As the expert answers when there is no model: a saved query's result, or a quotation, or nothing."""
        expert, draft = self._expert, self._stage.draft
        briefing = self._briefings.found[expert.name]
        try:
            reply = briefing.reply or await expert.quote(turn, briefing)
        except Exception as error:
            raise Halt(explain_fault(expert, error)) from None
        if not reply or reply.unanswered:  # Its words are for an asker, and would pass for a result.
            reply = Reply("")
        draft.experts.append(expert.name)
        draft.links.allow_from(reply.passages)
        self._keep(reply)
        words = as_data(f"{self._stage.run.results[-1].data}\n{reply.detail}")
        self.found = f"{words}\n{show_passages(draft.notes, draft.notes.number(reply.passages))}".strip()

    def _gather(self, toolbox: Toolbox, made: list[OpenCall]) -> list[Notice]:
        """A step's value cannot say that it is only a first page, so the asker is told."""
        run = self._stage.run
        for outcome in toolbox.outcomes.values():
            if outcome == CANCELLED:
                raise Cancelled
            self._keep(outcome)
        for call in made:
            if call.id not in toolbox.outcomes and not call.asked:
                raise Halt(clip(call.result.removeprefix("Error: "), 400))
        run.asking = next((call.asked for call in run.calls if call.asked), None)
        self.found = "\n".join(
            f"{as_data(json.dumps(it.arguments, ensure_ascii=False))}\n{it.result}" for it in run.calls
        )
        if any((found := _LABELLED.fullmatch(each.text)) and found[2] for each in toolbox.outcomes.values()):
            return [Notice(f"*{escape(self._expert.name)} replied in pages, so I may have read only a part.*")]
        return []

    def _keep(self, outcome: Result | Reply) -> None:
        run, draft = self._stage.run, self._stage.draft
        run.results.append(self._value(outcome))
        run.tables += outcome.tables
        run.addresses += [each for each in re.findall(ADDRESS, unescape(outcome.text)) if each in draft.links]

    def _value(self, outcome: Result | Reply) -> Value:
        notes, tables = self._stage.draft.notes, list(outcome.tables)
        if isinstance(outcome, Reply) or isinstance(self._expert, Delegate):
            return Value(data=notes.adopt(outcome.text, outcome.passages), is_markdown=True, tables=tables)
        if outcome.passages or tables:
            numbered = zip(notes.number(outcome.passages), outcome.passages, strict=True)
            quotes = [f"{escape(it.quote or clip(it.text, 600))} [{number}]" for number, it in numbered]
            return Value(data="\n\n".join(quotes), is_markdown=True, tables=tables)
        text = found[1] if (found := _LABELLED.fullmatch(outcome.text)) else outcome.text
        with suppress(ValueError, RecursionError):
            if isinstance(data := json.loads(text), dict | list) or json.dumps(data) == text:
                return Value(data=data)
        return Value(data=text)
