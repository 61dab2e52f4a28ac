"""The owner's daily limit on the model's tokens, counted across all instances."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import ClassVar

from askdesk.brain.brain import Brain
from askdesk.errors import StoreError
from askdesk.state.records import Records, Stored

log = logging.getLogger(__name__)

SETTLE_SECONDS = 5.0
_SPENT = "Today's budget for the language model is spent"


class Spending(Stored):
    """Its key is the day, in UTC."""

    kind: ClassVar[str] = "spending"

    tokens: int = 0

    def expires(self) -> float:
        return time.time() + 2 * 86_400


class Budget:
    def __init__(self, brain: Brain, records: Records) -> None:
        self._brain = brain
        self._records = records
        self._limit = brain.settings.limits.daily_tokens
        self._spending = Spending()
        self._settled = 0
        """How much of this instance's own spending is in the store."""

    def check(self) -> None:
        if not self._limit:
            return
        spent = self._spending.tokens + self._brain.tokens_spent - self._settled
        resting = _SPENT if spent >= self._limit else ""
        if resting and not self._brain.resting:
            log.warning("limits.daily_tokens is reached, so answers are quoted until midnight UTC")
        self._brain.resting = resting

    async def settle(self) -> None:
        day, new = datetime.now(UTC).date().isoformat(), self._brain.tokens_spent - self._settled
        try:
            if new:
                self._spending = await self._records.update(
                    Spending, day, lambda it: setattr(it, "tokens", it.tokens + new)
                )
            else:
                self._spending = await self._records.load(Spending, day)
            self._settled += new
        except StoreError as error:
            log.warning("The day's tokens could not be counted: %s", error)
        self.check()

    async def settle_on(self) -> None:
        while True:
            await asyncio.sleep(SETTLE_SECONDS)
            await self.settle()


@asynccontextmanager
async def keep_budget(brain: Brain, records: Records) -> AsyncIterator[Budget]:
    budget = Budget(brain, records)
    if not brain.settings.limits.daily_tokens:
        yield budget
        return
    await budget.settle()
    task = asyncio.create_task(budget.settle_on())
    try:
        yield budget
    finally:
        task.cancel()
        await budget.settle()
