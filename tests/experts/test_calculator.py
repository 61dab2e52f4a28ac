from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from operator import add, mul, sub, truediv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from askdesk.errors import Feedback
from askdesk.markdown import unescape
from experts.calculator.arithmetic import calculate
from experts.calculator.spotting import find_sum
from tests.desk import ADA
from tests.fakes.model import call

CONFIG = '[experts.calculator]\nkind = "calculator"'


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("10% of 400", "40"),
        ("500*3+6-13/2", "1499.5"),
        ("0.1 + 0.2", "0.3"),
        ("1/3*3", "1"),
        ("400 + 10%", "440"),
        ("10% + 5%", "0.15"),
        ("17 % 5", "2"),
        ("-2^2", "-4"),
        ("2**3**2", "512"),
        ("2^-2", "0.25"),
        ("2^100", str(2**100)),
        ("1,234,567.5 × 2", "2469135"),
        ("max(1,200)", "200"),
        ("round(2.675, 2)", "2.68"),
        ("round(-2.5)", "-3"),
        ("avg(1, 2)", "1.5"),
        ("the square root of 2.25", "1.5"),
        ("20!", "2432902008176640000"),
        ("7 divided by 2 plus 1e3", "1003.5"),
    ],
)
def test_exact_answers(expression, value):
    answer = calculate(expression)
    assert (answer.value, answer.exact) == (Decimal(value), True)


@pytest.mark.parametrize(
    ("expression", "value"),
    [("2/3", "0.666666666667"), ("sqrt(2)", "1.41421356237"), ("sin(pi)", "0"), ("cos(10^20 * pi)", "1")],
)
def test_a_rounded_answer_is_marked(expression, value):
    answer = calculate(expression)
    assert (answer.value, answer.exact) == (Decimal(value), False)


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("9**9**9", "more than 1,000 digits"),
        ("0.1^99999999", "more than 1,000 digits"),
        ("999999999!", "more than 1,000 digits"),
        ("1e999999999", "more than 1,000 digits"),
        ("round(1, 999999999)", "more than 1,000 digits"),
        ("(" * 99 + "1" + ")" * 99, "nested more than 50 deep"),
        ("1+" * 1000 + "1", "longer than 2,000 characters"),
        ("1/0", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("sqrt(-1)", "no answer among the real numbers"),
        ("ln(0)", "no answer among the real numbers"),
        ("tan(pi/2)", "no answer among the real numbers"),
        ("sin(10^40)", "an angle of more than"),
        ("round(1,234.5)", "whole number of places"),
        ("2 +", "ends too soon"),
        ("__import__('os').getpid()", "does not belong there"),
    ],
    ids=lambda text: text[:20],
)
def test_a_refusal_names_its_reason(expression, reason):
    with pytest.raises(Feedback, match=reason):
        calculate(expression)


def combined(parts):
    (left, first), sign, (right, second) = parts
    if sign == "/" and not second:
        return left, first
    return f"({left} {sign} {right})", {"+": add, "-": sub, "*": mul, "/": truediv}[sign](first, second)


NUMBERS = st.decimals(-1000, 1000, places=3).map(lambda number: (str(number), Fraction(number)))


@given(st.recursive(NUMBERS, lambda sums: st.tuples(sums, st.sampled_from("+-*/"), sums).map(combined), max_leaves=8))
def test_it_agrees_with_fractions(case):
    text, value = case
    answer = calculate(text)
    assert abs(Fraction(answer.value) - value) <= (0 if answer.exact else abs(value) / 10**11)


@given(st.lists(st.sampled_from([*"0912.,+-*/^%!() e√²", "999", "pi", "of", "sqrt(", "log(", "tan(", "exp(", "٣"])))
def test_any_text_gives_an_answer_or_a_reason(pieces):
    try:
        assert calculate("".join(pieces)).value.is_finite()
    except Feedback as reason:
        assert str(reason).startswith(("it ", '"', "sqrt", "log", "tan", "exp"))


@pytest.mark.parametrize(
    "message", ["2024-01-31", "31/01/2024", "+47 22 33 44 55", "555-1234", "2023-2024", "10-15", "24/7", "42", "50%"]
)
def test_what_only_looks_like_a_sum_is_left_alone(message):
    assert find_sum(message, "en-US") is None


async def test_a_bare_sum_costs_no_model_call(desk):
    await desk.open(CONFIG)
    for message, locale, text in [
        ("What is 10% of 400?", "en-US", "10% of 400 = **40**"),
        ("500*3+6-13/2", "en-US", "500×3+6-13/2 = **1,499.5**"),
        ("1.000,5 * 2", "de-DE", "1000,5 × 2 = **2.001**"),
        ("calculator, 10-15", "en-US", "10-15 = **-5**"),
        (
            "9**9**9",
            "en-US",
            "I cannot work that out: it takes a number of more than 1,000 digits, which is the limit.",
        ),
    ]:
        done = await desk.ask(message, replace(ADA, locale=locale))
        assert (unescape(done.text), done.model_calls) == (text, 0)


async def test_the_model_gets_the_answer_or_the_reason(desk, model):
    await desk.open(CONFIG)
    model.will(call("calculator", expression="12 eggs * 3"), call("calculator", expression="12 * 3"), "36 eggs.")
    assert (await desk.ask("How many eggs are in 3 boxes of 12?")).text == "36 eggs."
    assert "does not belong there" in model.requests[1].last
    assert "12 * 3 = 36" in model.requests[2].last
