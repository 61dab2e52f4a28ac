"""Taking a program's steps, until it ends, asks the asker, or cannot go on."""

import re
import time
from collections.abc import Iterator
from contextlib import aclosing
from typing import Any

from askdesk.brain.confirmation import is_confirmation, is_yes
from askdesk.brain.history import without_citations
from askdesk.brain.notes import Asked
from askdesk.brain.quoting import NOT_FOUND
from askdesk.events import OUTAGE, Step, Table, Text, since
from askdesk.markdown import ADDRESS, clip, escape, unescape
from askdesk.programs import asking, templates
from askdesk.programs.consulting import Consultation
from askdesk.programs.deciding import label_in
from askdesk.programs.inference import Inference
from askdesk.programs.library import ASK_USER, SPEAK, UPDATE_OBJECTIVE, Library
from askdesk.programs.run import FINISH, STEP, Cancelled, Entry, Frame, Halt, Taken, Value
from askdesk.programs.stage import Doing, Stage
from askdesk.programs.steps import START, Action, AnyStep, Control, Decision, Program, as_label

# The prompt file of each tool that only thinks, and the key of its output.
_THINKING = {
    UPDATE_OBJECTIVE: ("update_objective", "new_objective"),
    "Predict": ("predict", "answer"),
    "ChainOfThought": ("chain_of_thought", "answer"),
}
_LONGEST_FOUND = 16_000


class Interpreter:
    """All that changes is in the stage's run, so any number of askers can share a library."""

    def __init__(self, library: Library, stage: Stage, *, max_steps: int, history: int) -> None:
        self._library = library
        self._stage = stage
        self._run = stage.run
        self._max_steps = max_steps
        self._history = history
        self._started = time.monotonic()
        self._said: list[str] = []

    async def go(self, reply: str = "") -> Doing:
        """Afterwards the run's `asking` tells whether it has paused. `reply` answers what it asked before."""
        run, draft = self._run, self._stage.draft
        draft.links.allow(*run.addresses, *(answer for _, answer in run.chat), reply)
        draft.links.allow(*(each.prompt for _, each in self._library.steps() if isinstance(each, Action)))
        if not run.stack:
            yield self._enter(self._library.entry.name, run.objective)
        reason, message = "finished", ""
        try:
            while run.stack and run.taken <= self._max_steps:
                async with aclosing(self._take(self._current(), reply)) as events:
                    async for event in events:
                        yield event
                if run.asking:
                    return
            if run.stack:
                reason = "max_iters"
                message = f"I stopped before the end: this procedure reached its limit of {self._max_steps} steps."
        except Cancelled:
            reason, message = "cancelled", "Cancelled. I went no further."
        except (Halt, templates.TemplateFault) as fault:
            step = self._current()
            where = escape(getattr(step, "purpose", "") or step.id)
            reason, message = "error", f"I had to stop at the step “{where}”: {escape(str(fault).rstrip('.'))}."
        if message and run.carried_out:  # Or the asker would start again, and have it done twice.
            message += f" Before that, this was carried out: {escape('; '.join(run.carried_out))}."
        run.asking = None
        if not message and not draft.answer:
            message = NOT_FOUND if draft.unanswered else "That was the last step."
        for text in draft.say(message):
            yield text
        yield Step(self._stage.expert, FINISH, reason, failed=reason in ("max_iters", "error"))

    def _current(self) -> AnyStep:
        frame = self._run.stack[-1]
        return self._library.programs[frame.program].steps[frame.step]

    @property
    def _exits(self) -> dict[str, str]:
        frame = self._run.stack[-1]
        return self._library.programs[frame.program].exits[frame.step]

    def _advance(self, label: str = "") -> None:
        self._run.stack[-1].step = self._exits[label or next(iter(self._exits))]

    def _enter(self, program: str, purpose: str, step: str = "") -> Taken:
        self._run.stack.append(Frame(program=program, step=START))
        self._advance()
        return self._record(kind="call", name=program, step=step, purpose=purpose)

    def _record(self, **facts: Any) -> Taken:
        run, entry = self._run, Entry(number=self._run.taken, **facts)
        run.taken += 1
        if entry.kind in ("call", "action"):
            run.recent = [*run.recent, entry][-self._history :]
        elapsed, self._started = since(self._started), time.monotonic()
        return Taken(self._stage.expert, STEP, str(entry), elapsed, entry=entry)

    def _finish(self, step: Action, output: dict[str, Any], value: Value, found: str = "") -> Taken:
        if step.var_out:
            self._run.variables[step.var_out] = value
        self._advance()
        return self._record(
            kind="action", name=step.tool, step=step.id, purpose=step.purpose, output=output, found=found
        )

    def _take(self, step: AnyStep, reply: str) -> Doing:
        if isinstance(step, Control | Program):
            return self._cross(step)
        if isinstance(step, Decision):
            return self._decide(step)
        if step.tool == SPEAK:
            return self._speak(step)
        if step.tool == ASK_USER:
            return self._hear(step, reply) if self._run.asking else self._ask(step)
        return self._think(step) if step.tool in _THINKING else self._consult(step, reply)

    async def _cross(self, step: Control | Program) -> Doing:
        if isinstance(step, Program):
            self._advance()
            yield self._enter(step.program, step.purpose, step.id)
        else:
            yield self._record(kind="end", name=self._run.stack.pop().program)

    async def _decide(self, step: Decision) -> Doing:
        labels, question = list(self._exits), self._stage.render(step)
        label: str | None = as_label(question) if step.disable_inference else labels[0]
        if not step.disable_inference and len(labels) > 1:
            inference = Inference(self._stage, step, "decision", labels=", ".join(labels))
            async with aclosing(inference.run()) as events:
                async for event in events:
                    yield event
            label = label_in(inference.text, labels)
        if not label or label not in labels:
            who = f"“{clip(question, 80)}” is" if step.disable_inference else "the language model chose"
            raise Halt(f"{who} none of {', '.join(labels)}")
        self._advance(label)
        yield self._record(kind="decision", name=label, step=step.id, purpose=step.purpose, question=question)

    async def _speak(self, step: Action) -> Doing:
        draft, run = self._stage.draft, self._run
        if step.disable_inference:
            message, tables = self._as_written(step)
            texts: Iterator[Text] = draft.say(message)
        else:
            inference = Inference(self._stage, step, "speak")
            try:
                async with aclosing(inference.run(aloud=True)) as events:
                    async for event in events:
                        yield event
            except Halt:  # Half a message, or one that the provider's filter has stopped, must not stay.
                for text in [*draft.withdraw(), *(text for said in self._said for text in draft.say(said))]:
                    yield text
                raise
            message, tables, texts = inference.text, run.tables, draft.end_paragraph()
        for text in texts:
            yield text
        self._said.append(message)
        draft.tables += tuple(tables)
        run.tables = [each for each in run.tables if each not in tables]
        yield self._finish(step, {"message": message}, Value(data=message, is_markdown=True))

    def _as_written(self, step: Action) -> tuple[str, list[Table]]:
        """The prompt as Markdown, and the tables of the results that it shows."""
        tables: list[Table] = []

        def write(value: object, before: str) -> str:
            tables.extend(getattr(value, "tables", ()))
            return templates.as_markdown(value, before)

        message = self._stage.render(step, write)
        # An address that a value completes is still the owner's, if they wrote its host.
        hosts = tuple(re.findall(r"https?://[\w.:-]+/", step.prompt))
        self._stage.draft.links.allow(*(each for each in re.findall(ADDRESS, message) if each.startswith(hosts)))
        return message, tables

    async def _ask(self, step: Action) -> Doing:
        if step.disable_inference:
            question, tables = self._as_written(step)
            self._stage.draft.tables += tuple(tables)
        else:
            choices = f" They will answer with one of these buttons: {', '.join(step.choices)}." if step.choices else ""
            inference = Inference(self._stage, step, "ask_user", choices=choices)
            async with aclosing(inference.run()) as events:
                async for event in events:
                    yield event
            question = inference.text
        if not question:
            raise Halt("its question is empty")
        self._run.asking = Asked(expert=self._stage.expert, question=question, choices=step.choices, state=question)

    async def _hear(self, step: Action, reply: str) -> Doing:
        run = self._run
        assert run.asking
        if asking.cancels(reply):
            raise Cancelled
        question = str(run.asking.state)
        if not (answer := asking.chosen(reply, step.choices) if step.choices else reply.strip()):
            wanted = f"choose one of {', '.join(map(escape, step.choices))}" if step.choices else "answer in words"
            run.asking.question = f"Please {wanted}, or say **cancel**.\n\n{question}"
            return
        run.asking, output = None, {"question": unescape(without_citations(question)), "answer": answer}
        run.chat.append((output["question"], answer))
        yield self._finish(step, output, Value(data=answer, parts=dict(output)))

    async def _think(self, step: Action) -> Doing:
        task, key = _THINKING[step.tool]
        if step.disable_inference:
            result = self._stage.render(step)
        else:
            inference = Inference(self._stage, step, task)
            async with aclosing(inference.run()) as events:
                async for event in events:
                    yield event
            result = inference.text
            if step.tool == "ChainOfThought":
                result = re.split(r"(?im)(?:^|(?<=[.!?] ))[*#\s]{0,6}answer\**:\**", result)[-1].strip()
        if step.tool == UPDATE_OBJECTIVE:
            self._run.objective = result
        yield self._finish(step, {key: result}, Value(data=result, is_markdown=not step.disable_inference))

    async def _consult(self, step: Action, reply: str) -> Doing:
        run, consultation = self._run, Consultation(self._stage, step)
        ending, confirming = None, bool(run.asking and is_confirmation(run.asking.choices))
        async with aclosing(consultation.resume(reply) if run.asking else consultation.begin()) as events:
            async for event in events:
                ending = event if isinstance(event, Step) and event.action in (FINISH, OUTAGE) else ending
                yield event
        if confirming and is_yes(reply) and step.purpose not in run.carried_out and not ending:
            run.carried_out.append(step.purpose)
        if run.asking:
            return
        # A program or an agent that could not finish still gives words, which must not pass for a result.
        if ending and ending.failed:
            raise Halt(clip(unescape(str(_merged(run.results).data)), 400))
        if ending and (ending.action, ending.detail) == (FINISH, "cancelled"):
            raise Cancelled
        value, run.calls, run.results = _merged(run.results), [], []
        output = value.data if isinstance(value.data, dict) else {"result": value.data}
        if len(output) == 1:
            value = value.model_copy(update={"data": next(iter(output.values()))})
        rows = {"rows": [list(row) for table in value.tables for row in table.rows[:20]]} if value.tables else {}
        yield self._finish(step, output | rows, value, clip(consultation.found, _LONGEST_FOUND))


def _merged(values: list[Value]) -> Value:
    """Several calls of one step give their texts one after the other, or else a list."""
    if len(values) == 1:
        return values[0]
    tables = [table for value in values for table in value.tables]
    if all(value.is_markdown for value in values):
        return Value(data="\n\n".join(str(value.data) for value in values), is_markdown=True, tables=tables)
    return Value(data=[value.data for value in values], tables=tables)
