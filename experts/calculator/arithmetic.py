"""Working out an expression, in fractions."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, DecimalException
from fractions import Fraction

from askdesk.errors import Feedback

MOST_CHARACTERS = 2000
MOST_DIGITS = 1000
MOST_DEPTH = 50
SHOWN_DIGITS = 12

_PRECISE = Context(prec=50)
_TOO_LARGE = f"it takes a number of more than {MOST_DIGITS:,} digits, which is the limit"
_BOUND = 10**MOST_DIGITS
_WIDEST_ANGLE = 10**30
_CONSTANTS = {"pi": Fraction("3.14159265358979323846264338327950288419716939937511"), "e": Fraction(_PRECISE.exp(1))}
_TURN = 2 * _CONSTANTS["pi"]
_SPELLINGS = {
    r"\*\*": "^",
    r"[×·]|\btimes\b|\bmultiplied by\b|(?<=[\d\s)])x(?=[\d\s(])": "*",
    r"÷|\bdivided by\b": "/",
    r"[−–]|\bminus\b": "-",
    r"\bplus\b": "+",
    r"\bper ?cent\b": "%",
    r"\bto the power of\b": "^",
    r"²|\bsquared\b": "^2",
    r"³|\bcubed\b": "^3",
    r"(?:√|\b(?:the )?square root of )\s*([\d.,]*\d)": r"sqrt(\1)",
    "√": "sqrt",
    "π": "pi",
}
_TOKEN = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z]+\d*|//|\S)", re.ASCII)


class NotASum(Feedback):
    """The text does not parse, as against a sum that has no answer."""


@dataclass(frozen=True)
class Answer:
    value: Decimal
    exact: bool


def calculate(expression: str) -> Answer:
    """Work out an expression that has decimal points. Raises `Feedback` with the reason if there is no answer."""
    if len(expression) > MOST_CHARACTERS:
        raise NotASum(f"it is longer than {MOST_CHARACTERS:,} characters, which is the limit")
    parser = _Parser(respell(expression.lower()))
    try:
        value = parser.whole()
    except ZeroDivisionError:
        raise Feedback("it divides by zero") from None
    except (DecimalException, ValueError, OverflowError):
        raise Feedback("it has no answer among the real numbers") from None
    full = Context(prec=2 * MOST_DIGITS)
    number = full.divide(value.numerator, value.denominator)
    if parser.exact and Fraction(number) == value:
        return Answer(number, exact=True)
    digits = max(SHOWN_DIGITS, number.adjusted() + 3)
    return Answer(Context(prec=digits if parser.exact else min(digits, 40)).normalize(number), exact=False)


def respell(text: str) -> str:
    for spelling, symbol in _SPELLINGS.items():
        text = re.sub(spelling, symbol, text)
    # In max(1,200) the comma parts two arguments.
    if not re.search(r"\b(min|max|sum|avg|round|log)\s*\(", text):
        text = re.sub(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?![\d,])", lambda found: found[0].replace(",", ""), text)
    return text


def _bounded(value: Fraction) -> Fraction:
    if abs(value.numerator) >= _BOUND or value.denominator >= _BOUND:
        raise Feedback(_TOO_LARGE)
    return value


def _decimal(value: Fraction) -> Decimal:
    return _PRECISE.divide(value.numerator, value.denominator)


def _round(value: Fraction, places: Fraction = Fraction(0)) -> Fraction:
    if abs(places) > MOST_DIGITS:
        raise Feedback(_TOO_LARGE)
    if places.denominator != 1:  # As in round(1,234.5), whose comma was meant for thousands.
        raise NotASum("round takes a whole number of places, and its numbers have no thousands separators")
    scale = Fraction(10) ** int(places)
    return (1 if value > 0 else -1) * math.floor(abs(value) * scale + Fraction(1, 2)) / scale


def _factorial(value: Fraction) -> int:
    if value > MOST_DIGITS:
        raise Feedback(_TOO_LARGE)
    if value.denominator != 1:
        raise ValueError
    return math.factorial(int(value))


def _logarithm(value: Fraction, base: Fraction = Fraction(10)) -> Decimal:
    return _PRECISE.divide(_PRECISE.ln(_decimal(value)), _PRECISE.ln(_decimal(base)))


def _trigonometric(function: Callable[[float], float]) -> Callable[[Fraction], Decimal]:
    def of(angle: Fraction) -> Decimal:
        if abs(angle) > _WIDEST_ANGLE:
            raise Feedback(f"it takes an angle of more than {_WIDEST_ANGLE:.0e}, which is the limit")
        # Whole turns go first: as a float, a large angle would lose the very digits that count.
        radians = float(angle - round(angle / _TURN) * _TURN)
        if function is math.tan and abs(math.cos(radians)) < 1e-15:
            raise ValueError
        return Decimal(f"{function(radians):.15f}")

    return of


# One that returns a Decimal is approximate.
FUNCTIONS: dict[str, Callable[..., Fraction | int | Decimal]] = {
    "abs": abs,
    "round": _round,
    "floor": math.floor,
    "ceil": math.ceil,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values),
    "avg": lambda *values: Fraction(sum(values), len(values)),
    "factorial": _factorial,
    "ln": lambda value: _PRECISE.ln(_decimal(value)),
    "log": _logarithm,
    "log10": _logarithm,
    **{function.__name__: _trigonometric(function) for function in (math.sin, math.cos, math.tan)},
}


class _Parser:
    """Recursive descent over fractions, so that 0.1 + 0.2 is 0.3 and 1/3*3 is 1."""

    def __init__(self, text: str) -> None:
        self.exact = True
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text.strip()))]
        self._depth = 0
        self._percent = False

    def whole(self) -> Fraction:
        value = self._sum()
        self._expect("")
        return value

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def _expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise self._unexpected()
        self._tokens.pop()

    def _unexpected(self) -> NotASum:
        return NotASum(f'"{self._tokens[-1]}" does not belong there' if self._tokens[-1] else "it ends too soon")

    def _sum(self) -> Fraction:
        value = self._product()
        plain = not self._percent
        while sign := self._take("+", "-"):
            term = self._product()
            if self._percent and plain:  # As on a desk calculator, 400 + 10% is 440.
                term *= value
            value = _bounded(value + term if sign == "+" else value - term)
        self._percent = self._percent and not plain
        return value

    def _product(self) -> Fraction:
        value = self._signed()
        while sign := self._take("*", "of", "/", "//", "%", "mod"):
            other = self._signed()
            if sign in ("*", "of"):
                value *= other
            elif sign == "/":
                value /= other
            else:
                value = Fraction(value // other) if sign == "//" else value % other
            value, self._percent = _bounded(value), False
        return value

    def _signed(self) -> Fraction:
        self._depth += 1
        if self._depth > MOST_DEPTH:
            raise Feedback(f"it is nested more than {MOST_DEPTH} deep, which is the limit")
        if sign := self._take("+", "-"):
            value = -self._signed() if sign == "-" else self._signed()
        else:
            value = self._suffixed()
            if self._take("^"):
                value, self._percent = self._power(value, self._signed()), False
        self._depth -= 1
        return value

    def _suffixed(self) -> Fraction:
        value = self._atom()
        if self._take("!"):
            value = _bounded(Fraction(_factorial(value)))
        # Before another number, % is the remainder.
        self._percent = self._tokens[-1] == "%" and not re.match(r"[\d.(]", self._tokens[-2])
        if self._percent:
            self._tokens.pop()
            return value / 100
        return value

    def _atom(self) -> Fraction:
        token = self._tokens[-1]
        if self._take("("):
            value = self._sum()
            self._expect(")")
            return value
        if self._take(*_CONSTANTS):
            self.exact = False
            return _CONSTANTS[token]
        if self._take(*FUNCTIONS, "sqrt", "exp"):
            return self._call(token)
        if not re.match(r"\.?[0-9]", token):
            raise self._unexpected()
        if abs(int(token.partition("e")[2] or 0)) > MOST_DIGITS:
            raise Feedback(_TOO_LARGE)
        return _bounded(Fraction(self._tokens.pop()))

    def _call(self, name: str) -> Fraction:
        self._expect("(")
        arguments = [self._sum()]
        while self._take(","):
            arguments.append(self._sum())
        self._expect(")")
        functions = FUNCTIONS | {"sqrt": lambda value: self._power(value, Fraction(1, 2)), "exp": self._exp}
        try:
            value = functions[name](*arguments)
        except TypeError:
            raise NotASum(f"{name} does not take {len(arguments)} numbers") from None
        self.exact &= not isinstance(value, Decimal)
        return _bounded(Fraction(value))

    def _exp(self, exponent: Fraction) -> Fraction:
        self.exact = False
        return self._power(_CONSTANTS["e"], exponent)

    def _power(self, base: Fraction, exponent: Fraction) -> Fraction:
        # The size is judged first: working out 9^9^9 would take hours.
        size = math.log10(max(abs(base.numerator), base.denominator))
        if exponent.denominator == 1 and Fraction(size) * abs(exponent) < MOST_DIGITS:
            return _bounded(base**exponent.numerator)
        if base and abs(Fraction(_PRECISE.log10(abs(_decimal(base)))) * exponent) >= MOST_DIGITS:
            raise Feedback(_TOO_LARGE)
        value = Fraction(_PRECISE.power(_decimal(base), _decimal(exponent)))
        root = value.limit_denominator(10**9)
        if max(abs(exponent.numerator), exponent.denominator) < 10 and (
            root and root**exponent.denominator == base**exponent.numerator
        ):
            return root
        self.exact = False
        return _bounded(value)
