"""The steps that tell of one call of a model: its times, its tokens, and any failure."""

import time
from collections.abc import Iterator
from dataclasses import replace

from askdesk.errors import ModelFailure
from askdesk.events import MODEL_CALL, Step, since
from askdesk.models.chat import ChatModel, Completion
from askdesk.models.failures import NotCalled


class ModelCall:
    def __init__(self, model: ChatModel) -> None:
        self._step = Step("model", MODEL_CALL, model=model.settings.name)
        self._started = time.monotonic()

    def heard_text(self) -> None:
        if self._step.first_text_ms is None:
            self._step = replace(self._step, first_text_ms=since(self._started))

    def failed(self, failure: ModelFailure) -> Iterator[Step]:
        if not isinstance(failure, NotCalled):
            yield self._failure(str(failure), since(self._started))

    def ended(self, completion: Completion, detail: str) -> Iterator[Step]:
        step = self._step
        if completion.outage:
            yield replace(self._failure(completion.outage, completion.lost_ms), first_text_ms=None)
        if usage := completion.message.usage_metadata:
            step = replace(step, input_tokens=usage["input_tokens"], output_tokens=usage["output_tokens"])
        yield replace(step, detail=detail, elapsed_ms=since(self._started) - completion.lost_ms, model=completion.model)

    def _failure(self, why: str, elapsed_ms: int) -> Step:
        return replace(self._step, detail=why, error=why, elapsed_ms=elapsed_ms, failed=True)
