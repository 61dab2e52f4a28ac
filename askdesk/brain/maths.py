"""LaTeX as plain text, since no channel typesets it."""

import re

_RAISED = str.maketrans("0123456789+-n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ")
_LOWERED = str.maketrans("0123456789+-n", "₀₁₂₃₄₅₆₇₈₉₊₋ₙ")
_SCRIPT = re.compile(r"([_^])(?:\{([0-9n+-]+)\}|([0-9n]))")
_LONG_SCRIPT = re.compile(r"\^\{([^{}]{2,})\}")
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_FRACTION = re.compile(rf"\\[dt]?frac\s*{_GROUP}\s*{_GROUP}")


def plain_maths(latex: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    text = _SCRIPT.sub(lambda it: (it[2] or it[3]).translate(_RAISED if it[1] == "^" else _LOWERED), latex)
    text = _LONG_SCRIPT.sub(r"^(\1)", re.sub(r"(?<!\\)%", r"\\%", text))
    text = re.sub(r"(?<= )(\\[a-z]+) ", r"\1{} ", text)  # Or "2 \times x" would lose its second space.
    # pylatexenc writes \frac{a+b}{c} as a+b/c, which is another number.
    while _FRACTION.search(text):
        text = _FRACTION.sub(lambda it: f"{_bracketed(it[1])}/{_bracketed(it[2])}", text)
    try:
        text = LatexNodes2Text(math_mode="text", strict_latex_spaces=True).latex_to_text(text)
    except Exception:  # It raises all sorts on a macro that lacks its arguments.
        text = text.replace("\\", " ")
    return " ".join(text.replace("*", "×").split())


def _bracketed(term: str) -> str:
    return f"{{{term}}}" if re.fullmatch(r"[\d.,]+|\\?[^\W\d]+", term.strip()) else f"({term})"
