"""The loop: call the model, run the tools that it asks for, and repeat until there is an answer."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing

from langchain_core.messages import AIMessage, HumanMessage

from askdesk.brain.calling import Toolbox
from askdesk.brain.draft import Draft
from askdesk.brain.model_call import ModelCall
from askdesk.brain.notes import OpenCall, Round
from askdesk.brain.prompt import Prompt, template
from askdesk.errors import ModelFailure
from askdesk.events import Status, Step, Text
from askdesk.expert import Notice, Reply
from askdesk.models.chat import ChatModel, Completion
from askdesk.models.failures import TooLong

_MOST_SQUEEZE = 2
_NOT_JSON = "the arguments were not a JSON object. Call the tool again."


class Loop:
    def __init__(self, model: ChatModel, prompt: Prompt, toolbox: Toolbox, draft: Draft, *, most_calls: int) -> None:
        self._model = model
        self._prompt = prompt
        self._toolbox = toolbox
        self._draft = draft
        self._most_calls = most_calls
        self._squeeze = 0

    async def run(self) -> AsyncGenerator[Status | Step | Notice | Text]:
        """Write the answer into the draft, going on from wherever its notes stand."""
        notes, toolbox = self._draft.notes, self._toolbox
        while True:
            if notes.rounds:
                held = notes.held_up()
                work = toolbox.resume(held, held.asked, notes.reply) if held and held.asked else None
                async with aclosing(work or toolbox.call(notes.rounds[-1].calls)) as events:
                    async for event in events:
                        yield event
                if (ending := self._ending()) is not None:
                    for text in ending:
                        yield text
                    return
            rounds = len(notes.rounds)
            async with aclosing(self._ask_model(may_call=rounds < self._most_calls - 1)) as words:
                async for word in words:
                    yield word
            if len(notes.rounds) == rounds:
                return

    def _ending(self) -> list[Text] | None:
        """The rest of the answer, if the round's experts have paused or ended the turn."""
        draft = self._draft
        if (held := draft.notes.held_up()) and held.asked:
            return draft.ask(held.asked.expert, held.asked)
        calls = draft.notes.rounds[-1].calls
        outcomes = [(call.expert, self._toolbox.outcomes.get(call.id, call.reply)) for call in calls]
        replies = [(expert, outcome) for expert, outcome in outcomes if isinstance(outcome, Reply)]
        if len(replies) == len(outcomes):
            draft.tables, draft.unanswered = (), all(reply.unanswered for _, reply in replies)
            return [text for expert, reply in replies for text in draft.reply(expert, reply)]
        draft.tables = tuple(table for _, each in outcomes if each for table in each.tables) or draft.tables
        return None

    async def _ask_model(self, *, may_call: bool) -> AsyncGenerator[Step | Text]:
        draft, tools = self._draft, self._toolbox.offer.schemas
        call, written, rounds = ModelCall(self._model), len(draft.text), len(draft.notes.rounds)
        while True:
            messages = self._prompt.messages(draft.notes, tools, squeeze=self._squeeze)
            if not may_call:
                messages.append(HumanMessage(template("last_call").substitute(question=draft.notes.question)))
            try:
                async with aclosing(self._model.stream(messages, tools, may_call=may_call)) as stream:
                    async for piece in stream:
                        if isinstance(piece, str):
                            call.heard_text()
                        for event in (
                            draft.write(piece) if isinstance(piece, str) else self._take(piece, call, may_call)
                        ):
                            yield event
                break
            except ModelFailure as failure:
                for step in call.failed(failure):
                    yield step
                if not isinstance(failure, TooLong) or self._squeeze == _MOST_SQUEEZE:
                    raise
                self._squeeze += 1
        cut = isinstance(piece, Completion) and piece.cut
        if len(draft.text) == written and len(draft.notes.rounds) == rounds and not draft.unanswered:
            raise ModelFailure(
                "reached its length limit (max_tokens) before it had an answer" if cut else "gave no answer"
            )

    def _take(self, completion: Completion, model_call: ModelCall, may_call: bool) -> Iterator[Step | Text]:
        draft, message = self._draft, completion.message
        yield from draft.end_paragraph()
        # LangChain mends arguments that were cut off, and half a query can run and give a wrong figure.
        calls = _calls_of(message, len(draft.notes.rounds)) if may_call and not completion.cut else []
        if calls:
            intact = [call.id for call in calls] == [call["id"] for call in message.tool_calls]
            draft.notes.rounds.append(Round(calls=calls, message=message if intact else None))
        elif completion.cut and draft.answer:
            yield from draft.say("*The answer was cut short: it reached the model's length limit.*")
        yield from model_call.ended(completion, ", ".join(call.tool for call in calls) or "answer")


def _calls_of(message: AIMessage, round_number: int) -> list[OpenCall]:
    calls = [OpenCall(id=each["id"] or "", tool=each["name"], arguments=each["args"]) for each in message.tool_calls]
    calls += [
        OpenCall(id=each["id"] or "", tool=each["name"] or "unknown", arguments={}, result=f"Error: {problem}")
        for each in message.invalid_tool_calls
        for problem in [each.get("error") or _NOT_JSON]
    ]
    if len({call.id for call in calls} - {""}) < len(calls):  # Some local servers give no ids, or one for all.
        for place, call in enumerate(calls):
            call.id = f"call_{round_number}_{place}"
    return calls
