"""Prompts as sandboxed Jinja templates. A value that is written into Markdown, JSON, SQL or Python stays one."""

import json
import re
from collections.abc import Callable, ItemsView, Iterator, KeysView, Mapping, ValuesView
from functools import cache, lru_cache
from typing import Any, Self
from urllib.parse import quote

from jinja2 import ChainableUndefined, Template, TemplateError, Undefined, meta, nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from askdesk.errors import AskdeskError
from askdesk.figures import format_cell
from askdesk.markdown import escape
from askdesk.programs.numbers import LEAD, read_number

MOST_CHARACTERS = 50_000
# What is left out can make a string of any size, or call code by its name.
_FILTERS = "abs capitalize count d default first float int join last length list lower max min reject rejectattr "
_FILTERS += "replace reverse round select selectattr sort string sum title trim truncate unique upper map items"
_METHODS = {"get", "items", "keys", "values", "lower", "upper", "strip", "split", "startswith", "endswith"}
_STATEMENTS = (nodes.Output, nodes.If, nodes.For, nodes.Assign)
_LAZY = (Iterator, KeysView, ValuesView, ItemsView)
"""What filters and methods give in place of a list."""
_SLOT = re.compile(r"\0(\d+)\0")
_CLOSED_IN_SQL = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*\n|/\*.*?\*/""", re.DOTALL)
_CLOSED_IN_PYTHON = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|#[^\n]*\n""", re.DOTALL)
_NUMBER = re.compile(rf"{LEAD}\d(?:\d|[.,'’\s](?=\d))*")


class TemplateFault(AskdeskError):
    pass


class Words(str):
    """Text that has parts too: `{{ city }}` is the reply, and so is `{{ city.answer }}`."""

    is_markdown = False

    @classmethod
    def of(cls, text: str, parts: Mapping[str, Any], *, is_markdown: bool) -> Self:
        words = cls(text)
        vars(words).update(parts, is_markdown=is_markdown)
        return words


class _Json(str):
    """What `tojson` gives. Where a value is written as JSON anyway, it must not be encoded again."""

    @classmethod
    def of(cls, value: object, indent: int | None = None) -> Self:
        if isinstance(value, cls):
            return value
        return cls(json.dumps(value, ensure_ascii=False, default=_encodable, indent=indent))


def _encodable(value: object) -> list[object] | str:
    return list(value) if isinstance(value, _LAZY) else str(value)


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(["*", "**", "%"])

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "**" or not all(isinstance(each, int | float) for each in (left, right)):
            raise SecurityError("** is not allowed, and * and % take numbers only")
        return super().call_binop(context, operator, left, right)

    def getattr(self, obj: Any, attribute: str) -> Any:
        """In a result such as {"items": [...]}, `.items` is the data and not the method."""
        return obj[attribute] if isinstance(obj, dict) and attribute in obj else super().getattr(obj, attribute)

    def is_safe_callable(self, obj: Any) -> bool:
        return getattr(obj, "__name__", "") in _METHODS

    def unsafe_undefined(self, obj: Any, attribute: str) -> Undefined:
        raise SecurityError(f'"{attribute}" is not allowed')


@pass_context
def _set_aside(context: Context, value: object) -> str:
    """How to write a value depends on what stands around it, so it is put in afterwards."""
    values = context[" values"]
    value = list(value) if isinstance(value, _LAZY) else value
    values.append("" if isinstance(value, Undefined) else value)
    return f"\0{len(values) - 1}\0"


@pass_context
def _number(context: Context, value: object, *beside: str) -> int | float | None:
    """The one number in a reply such as "EUR 1,200.50". None if there is none, or there are several, or it is "5k".

    If words are given, no others may stand beside it, so that an amount in another unit is not taken.
    """
    if isinstance(value, int | float):
        return value
    found = _NUMBER.findall(text := str(value))
    if len(found) != 1 or re.search(r"\d\s*(k|m|mn|bn|hundred|thousand|million|billion)s?\b", text, re.IGNORECASE):
        return None
    rest = text.replace(found[0], " ") + " ".join(re.findall("[€$£]", found[0]))
    if beside and not set(re.findall(r"\w+|[^\s.,!?]", rest.lower())) <= set(map(str.lower, beside)):
        return None
    return read_number(found[0], context[" locale"])


@pass_context
def _figure(context: Context, value: Any) -> str:
    return format_cell(value, "", context[" locale"])


@cache
def _sandbox() -> _Sandbox:
    sandbox = _Sandbox(undefined=ChainableUndefined, finalize=_set_aside, optimized=False)
    sandbox.globals.clear()
    sandbox.filters = {name: sandbox.filters[name] for name in _FILTERS.split()}
    sandbox.filters |= {"number": _number, "figure": _figure, "tojson": _Json.of}
    return sandbox


@lru_cache(1000)
def _compile(source: str) -> tuple[Template, frozenset[str]]:
    try:
        tree = _sandbox().parse(source.replace("\0", ""))
        for statement in tree.find_all(nodes.Stmt):
            if not isinstance(statement, _STATEMENTS):
                raise TemplateFault("of the statements, only if, for and set NAME = VALUE are allowed")
        return _sandbox().from_string(tree), frozenset(meta.find_undeclared_variables(tree))
    except TemplateError as error:
        raise TemplateFault(str(error.message)) from None
    except (RecursionError, SyntaxError, ValueError, MemoryError):
        raise TemplateFault("it is too deeply nested, or holds a number that is too long") from None


def check(source: str) -> frozenset[str]:
    """The variables that it reads."""
    return _compile(source)[1]


Writer = Callable[[object, str], str]
"""Writes a value, given the template's own text before it."""


def as_text(value: object, _before: str = "") -> str:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if value is None else str(value)


def as_markdown(value: object, before: str) -> str:
    if isinstance(value, Words) and value.is_markdown:
        return value
    if re.search(r"https?://[^\s)]*\Z", before[-2000:]):
        return quote(as_text(value), safe="")
    return escape(as_text(value))


def as_json(value: object, before: str) -> str:
    if re.sub(r"\\.", "", before).count('"') % 2:
        return json.dumps(as_text(value))[1:-1]
    return _Json.of(value)


def as_python(value: object, before: str) -> str:
    if re.search("['\"]", _CLOSED_IN_PYTHON.sub(" ", before)):  # Braces too, as the string may be an f-string.
        return re.sub(r"[^\w ]", lambda found: f"\\U{ord(found[0]):08x}", as_text(value))
    literal = repr(json.loads(_Json.of(value)))
    return f"({literal})" if literal.startswith("-") else literal  # -3 ** 2 is -9.


def as_sql(value: object, before: str) -> str:
    text = as_text(value).replace("'", "''")
    if "\\" in text:  # It is an escape in some databases and not in others.
        raise TemplateFault("a value with a backslash cannot go into SQL")
    still_open = re.search(r"""['"`]|--|/\*""", _CLOSED_IN_SQL.sub(" ", before))
    if still_open and still_open[0] != "'":
        raise TemplateFault("in SQL a value cannot be a name, or stand in a comment: put text in single quotes")
    if still_open:
        return text
    if value is None:
        return "NULL"
    # With a space, so that a minus before a negative number does not start a comment.
    return f" {text}" if isinstance(value, int | float) else f"'{text}'"


def render(source: str, variables: Mapping[str, object], locale: str, write: Writer = as_text) -> str:
    values: list[object] = []
    own, whole, size = "", [], 0
    try:
        for piece in _compile(source)[0].generate({**variables, " values": values, " locale": locale}):
            if slot := _SLOT.fullmatch(piece):
                piece = write(values[int(slot[1])], own)
            else:
                own += piece
            whole.append(piece)
            if (size := size + max(1, len(piece))) > MOST_CHARACTERS:
                raise TemplateFault(f"it comes to more than {MOST_CHARACTERS:,} characters")
    except (TemplateError, TypeError, ValueError, ArithmeticError, LookupError, AttributeError) as error:
        raise TemplateFault(str(error)) from None
    return "".join(whole).strip()
