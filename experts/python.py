"""Model-written Python, run by pydantic-monty in a worker process with no files, network or environment."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from typing import Any

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt

from askdesk.errors import ExpertError, Feedback
from askdesk.expert import Expert, ExpertSettings, Notice, Progress, Refreshed, Result, Tool, Turn, Work, Workplace
from experts.results import MOST_CHARACTERS, as_text

_ABOUT = """Runs Python, and returns what it printed and its last value. Each call starts afresh.
`rows` is the result of this turn's latest query, as a list of dicts; `tables` is a list of all of its results.
There are no files, network or environment, and no numpy or pandas. It can import only math, statistics, decimal, \
random, re, json, datetime, time, collections, itertools, functools, bisect, csv, dataclasses, copy, base64, hashlib \
and unicodedata. It has no yield, del, method decorators or Exception subclasses."""
_NO_ROWS = "\nNo query has given a result in this turn. Run the query first, and this code after it."


class PythonSettings(ExpertSettings):
    seconds: PositiveFloat = 5
    megabytes: PositiveInt = 128


class _Arguments(BaseModel):
    code: str = Field(max_length=50_000)


class Python(Expert[PythonSettings]):
    settings_model = PythonSettings
    default_description = "Runs Python to sort, count and work things out"

    def __init__(self, name: str, settings: PythonSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self._stack = AsyncExitStack()

    async def refresh(self, progress: Progress) -> Refreshed:
        from pydantic_monty import AsyncMonty

        # The pool's own time-out kills a worker that is stuck where the interpreter does not look at its clock.
        self._pool = await self._stack.enter_async_context(AsyncMonty(request_timeout=self.settings.seconds * 2 + 5))
        return Refreshed()

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [self._tool]

    @cached_property
    def _tool(self) -> Tool:
        return Tool.of(self.name, f"{self.settings.description}\n{_ABOUT}".strip(), _Arguments)

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        code = _Arguments.model_validate(arguments).code
        tables = [[dict(zip(table.columns, row, strict=True)) for row in table.rows] for table in turn.tables]
        # With no query, an empty list would make a total of 0 look like an answer.
        printed, value = await self._run(code, {"tables": tables, "rows": tables[-1]} if tables else {})
        parts = [as_text(printed.rstrip()), "" if value is None else await asyncio.to_thread(_last_value, value)]
        for table in turn.tables if "tables" in code else turn.tables[-1:] if "rows" in code else ():
            if table.truncated:
                parts.append(warning := f"The code had only the first {len(table.rows):,} rows of a longer result.")
                yield Notice(f"*{warning}*")
        yield Result("\n".join(filter(None, parts)) or "It ran, printed nothing and had no last value.", computed=True)

    async def _run(self, code: str, inputs: dict[str, Any]) -> tuple[str, object]:
        import pydantic_monty as monty

        own, printed = self.settings, monty.CollectString(max_bytes=100 * MOST_CHARACTERS)
        limits = monty.ResourceLimits(
            max_feed_duration_secs=own.seconds, max_memory=own.megabytes * 1_000_000, max_total_sleep_secs=0.5
        )
        try:
            async with self._pool.checkout(limits=limits) as session:
                value = await session.feed_run(code, inputs=inputs, print_callback=printed)
        except (monty.MontySyntaxError, monty.MontyRuntimeError) as error:
            problem = as_text(error.display(), 2000)
            hint = _NO_ROWS if re.search("name '(rows|tables)' is not defined", problem) and not inputs else ""
            raise Feedback(f"{as_text(printed.output, 2000)}{problem}{hint}") from None
        except monty.MontyError:
            raise ExpertError(f"the sandbox stopped: its limits are {own.seconds:g} s and {own.megabytes} MB") from None
        return printed.output, value

    async def close(self) -> None:
        await self._stack.aclose()


def _last_value(value: object) -> str:
    try:
        return f"Last value: {as_text(value)}"
    except (ValueError, TypeError, RecursionError):
        raise Feedback("the last value is too large or too tangled to show: print what you need of it") from None
