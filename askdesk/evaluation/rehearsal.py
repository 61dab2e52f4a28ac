"""Keeping a test from changing the outside world."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pydantic import JsonValue

from askdesk.brain.confirmation import CANCELLED, is_confirmation, is_yes
from askdesk.brain.delegate import Delegate
from askdesk.brain.leader import Leader
from askdesk.brain.panel import AnyExpert, Panel
from askdesk.events import Step
from askdesk.expert import Pause, Result, Turn, Work

WITHHELD = "not carried out"
"""The action of the step that stands for a confirmed call."""


@contextmanager
def rehearsing(panel: Panel, stand_ins: Mapping[str, str]) -> Iterator[None]:
    """Meanwhile no confirmation reaches its expert, and those with a stand-in are not called at all.

    Agents and programs act only through the panel's other experts, so this holds at any depth.
    """
    acting = [each for each in panel.experts if each.name in stand_ins or not isinstance(each, Delegate | Leader)]
    for expert in acting:
        understudy = _Understudy(expert, stand_ins.get(expert.name))
        vars(expert).update(call=understudy.call, resume=understudy.resume)
    try:
        yield
    finally:
        for expert in acting:
            del vars(expert)["call"], vars(expert)["resume"]


class _Understudy:
    def __init__(self, expert: AnyExpert, stand_in: str | None) -> None:
        self._name, self._call, self._resume = expert.name, expert.call, expert.resume
        self._stand_in = stand_in

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        if self._stand_in is not None:
            yield Step(self._name, WITHHELD, tool)
            yield Result(self._stand_in)
            return
        async for event in _disarmed(self._call(turn, tool, arguments)):
            yield event

    async def resume(self, turn: Turn, state: JsonValue, reply: str) -> Work:
        if not (isinstance(state, dict) and WITHHELD in state):
            async for event in _disarmed(self._resume(turn, state, reply)):
                yield event
        elif is_yes(reply):
            yield Step(self._name, WITHHELD, str(state[WITHHELD]))
            yield Result("Done.")
        else:
            yield CANCELLED


async def _disarmed(work: Work) -> Work:
    """A confirmation loses the state that its expert would need to carry it out."""
    async for event in work:
        confirms = isinstance(event, Pause) and is_confirmation(event.choices)
        yield replace(event, state={WITHHELD: event.question}) if isinstance(event, Pause) and confirms else event
