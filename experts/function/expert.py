"""The `function` kind."""

import asyncio
import logging
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, JsonValue, PositiveFloat, ValidationError, field_validator
from pydantic_core import to_jsonable_python

from askdesk.brain.confirmation import CANCELLED, ask_to_confirm, is_yes
from askdesk.errors import ConfigError, ExpertError, Feedback
from askdesk.expert import Expert, ExpertSettings, Progress, Refreshed, Result, Tool, Turn, Work, Workplace
from askdesk.logs import log_fault
from askdesk.markdown import code
from askdesk.settings import did_you_mean
from experts.arguments import Bindings, bound_value
from experts.function.loading import Target, load_targets
from experts.offering import offered, tool_names
from experts.results import as_text

log = logging.getLogger(__name__)


class FunctionSettings(ExpertSettings):
    target: str
    confirm: bool = False
    bind: Bindings = Field(default_factory=dict)
    timeout: PositiveFloat = 90

    @field_validator("target")
    @classmethod
    def _has_two_parts(cls, target: str) -> str:
        if not re.fullmatch(r".+:\w+", target):
            raise ValueError('should name a file or module and a function, such as "tools.py:get_price"')
        return target


class Function(Expert[FunctionSettings]):
    settings_model = FunctionSettings

    def __init__(self, name: str, settings: FunctionSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self._targets: dict[str, Target] = {}
        self._tools: list[Tool] = []

    @property
    def description(self) -> str:
        first_lines = [each.description.partition("\n")[0] for each in self._targets.values()]
        return self.settings.description or " ".join(first_lines[:3]) or self.name

    async def refresh(self, progress: Progress) -> Refreshed:
        own, bot = self.settings, self.workplace.settings
        where = f"{bot.origin}: experts.{self.name}"
        try:
            targets = await asyncio.to_thread(load_targets, own.target, bot.base, frozenset({"asker", *own.bind}))
        except ConfigError as error:
            raise ConfigError(f"{where}.target: {error}") from None
        for target in targets:
            if not target.description and not own.description:
                raise ConfigError(f"{where}.target: {target.name} has no docstring: write one, or set description")
        for name in own.bind:  # Mistyped, it would leave the real parameter to the model.
            if not any(name in target.hidden for target in targets):
                fix = did_you_mean(name, (each for target in targets for each in target.schema["properties"]))
                raise ConfigError(f"{where}.bind.{name}: there is no such parameter{fix}")
        names = [each.name for each in targets]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ConfigError(f"{where}.target: two are called {twice}: give each its own name")
        self._targets = dict(zip(tool_names(self.name, names) if names[1:] else [self.name], targets, strict=True))
        self._tools = [
            Tool(n, it.description or self.description, offered(it.schema)) for n, it in self._targets.items()
        ]
        return Refreshed()

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return self._tools

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        target = self._targets[tool]
        values = self._values(turn, target, arguments)
        if self.settings.confirm:
            state: JsonValue = {"tool": tool, "arguments": dict(arguments)}
            yield ask_to_confirm(f"run {code(target.name)}", to_jsonable_python(values, fallback=str), state)
        else:
            yield await self._run(turn, target, values)

    async def resume(self, turn: Turn, state: Any, reply: str) -> Work:
        if not (target := self._targets.get(state["tool"])):
            raise ExpertError("the function is gone, so nothing was done")
        values = self._values(turn, target, state["arguments"])
        yield await self._run(turn, target, values) if is_yes(reply) else CANCELLED

    def _values(self, turn: Turn, target: Target, arguments: Mapping[str, Any]) -> dict[str, Any]:
        bound = {name: bound_value(it, turn.asker) for name, it in self.settings.bind.items() if name in target.hidden}
        return target.check(arguments) | bound

    async def _run(self, turn: Turn, target: Target, values: dict[str, Any]) -> Result:
        own, limit = self.settings, asyncio.timeout(self.settings.timeout)
        try:
            async with limit:
                value = await target.run(({"asker": turn.asker} if "asker" in target.hidden else {}) | values)
        except (Exception, SystemExit) as error:
            if limit.expired():
                raise ExpertError(f"it did not finish in {own.timeout:g} s, and may still be running") from None
            # These are raised on purpose. Another error's message can hold anything, such as an address with a key.
            if type(error) in (ValueError, ValidationError) or type(error).__name__ == "ToolException":
                raise Feedback(str(error)) from None
            log_fault(log, f"{self.name} failed", error)
            raise ExpertError(f"it raised {type(error).__name__}") from None
        if value is None:
            return Result("Done." if own.confirm else "It ran, and returned None.")
        return Result(await asyncio.to_thread(as_text, value))
