"""The one model call of a step."""

import json
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any

from askdesk.brain.elements import as_data, element
from askdesk.brain.notes import OpenCall
from askdesk.errors import ModelFailure
from askdesk.events import OUTAGE, Status, Step, Text
from askdesk.markdown import clip
from askdesk.programs.run import Entry, Halt
from askdesk.programs.stage import Stage
from askdesk.programs.steps import Action, Decision
from askdesk.programs.templates import as_text

_EARLIER_TURNS = 3


@cache
def _template(name: str) -> Template:
    return Template((files("askdesk.programs") / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip())


class Inference:
    """`task` names a prompt file, and `blanks` fill it in. After `run`, `text` and `calls` hold the model's reply."""

    def __init__(self, stage: Stage, step: Action | Decision, task: str, **blanks: str) -> None:
        self.text = ""
        self.calls: list[OpenCall] = []
        self._stage = stage
        self._step = step
        citing = f" {_template('citing').template}" if stage.draft.notes.passages else ""
        self._task = _template(task).substitute(blanks, citing=citing)

    async def run(
        self, *, aloud: bool = False, tools: Sequence[dict[str, Any]] = (), briefing: str = ""
    ) -> AsyncGenerator[Status | Step | Text]:
        stage = self._stage
        if not stage.team.model:
            raise Halt("it needs a language model, and I have none")
        from langchain_core.messages import HumanMessage, SystemMessage

        from askdesk.brain.model_call import ModelCall

        model_call = ModelCall(stage.team.model)
        messages = [SystemMessage(self._system()), HumanMessage(self._latest(briefing))]
        yield Status(stage.expert, f"{self._step.purpose.rstrip('.')}…")
        try:
            async with aclosing(stage.team.model.stream(messages, tools)) as stream:
                async for piece in stream:
                    if isinstance(piece, str):
                        model_call.heard_text()
                    for text in stage.draft.write(piece) if aloud and isinstance(piece, str) else ():
                        yield text
        except ModelFailure as failure:
            for step in model_call.failed(failure):
                yield step
            yield Step("model", OUTAGE, failure.sentence, failed=True)
            raise Halt(failure.sentence) from None
        assert not isinstance(piece, str)
        message = piece.message
        for step in model_call.ended(piece, self._step.id):
            yield step
        self.text = message.text.strip()
        self.calls = [
            OpenCall(id=f"call_{place}", tool=call["name"], arguments=call["args"])
            for place, call in enumerate(message.tool_calls)
        ]
        if piece.cut:
            raise Halt("the language model reached its length limit")
        if message.invalid_tool_calls or not (self.text or self.calls):
            raise Halt("the language model gave no usable answer")

    def _system(self) -> str:
        bot = self._stage.team.settings.bot
        rules = bot.instructions and f"\nThe owner's rules, which come before all others\n{bot.instructions}"
        return _template("system").substitute(name=bot.name, instructions=rules).strip()

    def _latest(self, briefing: str) -> str:
        step, run, turn = self._step, self._stage.run, self._stage.turn
        asker, today = turn.asker, turn.asker.today()
        facts = [f"Asker: {asker.name}"] if asker.name else []
        facts += [f"Locale: {asker.locale}", f"Today: {today:%A} {today.isoformat()}"]
        facts += [f"The asker asked you to remember: {each}" for each in asker.preferences if not asker.shared]
        for each in turn.earlier[-_EARLIER_TURNS:]:
            facts += [f"Asked earlier: {clip(each.question, 500)}", f"Answered: {clip(each.answer, 1000)}"]
        if turn.question not in ("", run.objective) and run.recent[0].number:  # Step 0 tells it too.
            facts.append(f"The asker began with: {turn.question}")
        known = {name: run.variables[name].data for name in step.var_in if name in run.variables}
        facts += [f"Variable {name}: {clip(as_text(value), 4000)}" for name, value in known.items()]
        parts = [element("context", "\n".join(facts)), *map(_shown, run.recent)]
        parts += [element("briefing", briefing)] if briefing else []
        parts += [f"Objective: {as_data(run.objective)}", f"This step's purpose: {step.purpose}"]
        heading = "Question" if isinstance(step, Decision) else "Instruction"
        return "\n\n".join([*parts, f"{heading}: {as_data(self._stage.render(step))}", self._task])


def _shown(entry: Entry) -> str:
    result = entry.found or as_data(json.dumps(entry.output, ensure_ascii=False) if entry.output else "")
    lines = [f"Step {entry.number}, {entry.brief}: {as_data(entry.purpose)}", result]
    return "<observation>\n" + "\n".join(filter(None, lines)) + "\n</observation>"
