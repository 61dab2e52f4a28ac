"""The `calculator` kind."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from babel.numbers import get_decimal_symbol
from pydantic import BaseModel, Field

from askdesk.errors import Feedback
from askdesk.expert import Briefing, Expert, ExpertSettings, Reply, Result, Tool, Turn, Work
from askdesk.figures import find_locale, format_number
from askdesk.markdown import escape
from experts.calculator.arithmetic import FUNCTIONS, NotASum, calculate
from experts.calculator.spotting import find_sum


class Arguments(BaseModel):
    expression: str = Field(description="For example 1200 * (1 + 4.5%)^3, or round(avg(3, 4.25, 8), 1)")


@cache
def _tool(name: str, description: str) -> Tool:
    manual = (
        "Use it for any arithmetic that no query does. Decimal points, no thousands separators, no units. "
        f"It has + - * / ^ mod, percentages, pi, e, sqrt, exp, {', '.join(FUNCTIONS)} (angles in radians)."
    )
    return Tool.of(name, f"{description.rstrip('.')}. {manual}", Arguments)


class Calculator(Expert[ExpertSettings]):
    default_description = "Exact arithmetic"

    async def brief(self, turn: Turn) -> Briefing | None:
        locale = turn.asker.locale
        named = self.name in turn.named
        expression = find_sum(f"{turn.question.rstrip('?. ')}=" if named else turn.question, locale)
        if expression is None:
            return None
        try:
            answer = calculate(expression)
        except NotASum:
            return None
        except Feedback as reason:
            return Briefing(score=1, reply=Reply(f"I cannot work that out: {reason}."))
        # Saying the sum back shows how its separators were read.
        read = re.sub(r"(?<=\d)\.(?=\d)", get_decimal_symbol(find_locale(locale)), expression).replace("*", "×")
        text = f"{escape(read)} {'=' if answer.exact else '≈'} **{format_number(answer.value, locale)}**"
        return Briefing(score=1, reply=Reply(text))

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [_tool(self.name, self.description)]

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        expression = Arguments.model_validate(arguments).expression
        try:
            answer = calculate(expression)
        except Feedback as reason:
            raise Feedback(f"That cannot be worked out: {reason}.") from None
        yield Result(f"{expression} {'=' if answer.exact else '≈'} {answer.value:f}")
