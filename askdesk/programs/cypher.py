"""The text form of a program: one Cypher CREATE statement, whose properties are JSON5."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from askdesk.markdown import clip
from askdesk.programs.steps import Action, AnyStep, Control, Decision, Edge, Program, ProgramError
from askdesk.settings import did_you_mean

_WORD = r"\w+(?:-\w+)*"
_GRAMMAR = rf"""
start: "CREATE"i path ("," path)* ","? ";"?
path: node ("-" "[" ":" NAME "]" "->" node)*
node: "(" NAME ")" | "(" [NAME] ":" NAME "{{" (pair ("," pair)* ","?)? "}}" ")"
pair: (NAME | TEXT) ":" (NAME | TEXT | list)
list: "[" (TEXT ("," TEXT)* ","?)? "]"
NAME: /{_WORD}/ | /`(?:[^`\n]|``)++`/
TEXT: /"(?:[^"\\]|\\.)*+"/s | /'(?:[^'\\]|\\.)*+'/s
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
"""
_KINDS: dict[str, type[AnyStep]] = {kind.__name__: kind for kind in (Control, Action, Decision, Program)}
_CONSTANTS = {"true": True, "false": False, "null": None}
_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v", "0": "\0"}
_ESCAPES |= dict.fromkeys("\n\u2028\u2029", "")
_ESCAPE = re.compile(r"\\(?:u([\da-fA-F]{4})|x([\da-fA-F]{2})|(?:[ \t]+(?=\n))?(.))", re.DOTALL)
_DESCRIPTION = re.compile(r"^[ \t]*//[ \t]*@desc:(.*)", re.MULTILINE)
_BLANK = re.compile(r"(?<!\{)\{(\w+)\}")
_SYMBOLS = {"NAME": "a name", "TEXT": "text in quotes", "$END": "the end of the file"}


class Misread(Exception):
    def __init__(self, line: int | None, problem: str) -> None:
        super().__init__(problem)
        self.line = line or 1


@dataclass(frozen=True)
class Source:
    """What a text declares, each with its line."""

    description: str
    steps: list[tuple[int, AnyStep]] = field(default_factory=list)
    edges: list[tuple[int, Edge]] = field(default_factory=list)


def write(description: str, steps: Iterable[AnyStep], edges: Iterable[Edge]) -> str:
    heading = [f"// @desc: {line}".rstrip() for line in description.split("\n")]
    nodes = [f"{_write_step(step)}," for step in steps]
    links = ",\n".join(f"({_quoted(it.source)})-[:{_quoted(it.label)}]->({_quoted(it.target)})" for it in edges)
    return "\n".join([*heading, "CREATE", "// Nodes declaration", *nodes, "// Structure declaration", links])


def _write_step(step: AnyStep) -> str:
    given = step.model_dump(exclude_defaults=True)
    pairs = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in given.items()]
    body = pairs[0] if isinstance(step, Control) else "\n  " + ",\n  ".join(pairs) + "\n"
    return f"({_quoted(step.id)}:{type(step).__name__} {{{body}}})"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else f"`{name.replace('`', '``')}`"


def read(text: str) -> Source:
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    paths: list[Any] = _parse(text).children
    heading = text[: paths[0].meta.start_pos]
    source = Source("\n".join(_DESCRIPTION.findall(heading)))
    aliases: dict[str, str] = {}
    declared: dict[int, str] = {}
    for node in (node for path in paths for node in path.children[::2] if len(node.children) > 1):
        step = _read_step(node)
        source.steps.append((node.meta.line, step))
        declared[id(node)] = step.id
        if node.children[0]:
            aliases[_value(node.children[0])] = step.id
    aliases |= {step: step for step in declared.values()}

    def step_at(node: Tree[Token]) -> str:
        return declared.get(id(node)) or aliases.get(name := _value(node.children[0]), name)

    for path in paths:
        parts = path.children
        for here, label, there in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            source.edges.append((label.line, Edge(step_at(here), step_at(there), _value(label))))
    return source


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


def _parse(text: str) -> Tree[Token]:
    try:
        return _parser().parse(text)
    except UnexpectedCharacters as error:
        line, found, expected = error.line, error.char, error.allowed
        if found in "\"'`":
            raise Misread(line, f"the quote {found} that opens here is never closed") from None
    except UnexpectedToken as error:
        line, found, expected = error.line, str(error.token), error.accepts or error.expected
    wanted = sorted(_SYMBOLS.get(it) or f'"{_parser().get_terminal(it).pattern.value}"' for it in expected)
    shown = repr(clip(found, 30)) if found else _SYMBOLS["$END"]
    hint = ": use straight quotes" if found in ("“", "”", "‘", "’") else ""
    raise Misread(line, f"expected {' or '.join(wanted)}, but found {shown}{hint}")


def _read_step(node: Any) -> AnyStep:
    alias, kind, *pairs = node.children
    if kind not in _KINDS:
        known = did_you_mean(kind, _KINDS) or f": use {', '.join(_KINDS)}"
        raise Misread(kind.line, f'there is no kind of step "{kind}"{known}')
    properties: dict[str, Any] = {}
    for key, value in (pair.children for pair in pairs):
        if _value(key) in properties:
            raise Misread(key.line, f"{_value(key)} is given twice")
        if isinstance(value, Token) and value.type == "NAME" and value.lower() not in _CONSTANTS:
            raise Misread(value.line, f'write {value} in quotes: "{value}"')
        properties[_value(key)] = _CONSTANTS.get(str(value).lower(), _value(value))
    if "id" not in properties and "name" in properties:
        properties = _modernised(properties, kind, _value(alias or ""))
    try:
        return _KINDS[kind](**properties)
    except ProgramError as error:
        raise Misread(node.meta.line, str(error)) from None


def _modernised(old: dict[str, Any], kind: str, alias: str) -> dict[str, Any]:
    """From the dialect of spring 2024, which has no ids, `inputs` and `output`, and {name} in its prompts."""
    name = str(old.pop("name"))
    new = {{"inputs": "var_in", "output": "var_out"}.get(key, key): value for key, value in old.items()}
    if isinstance(inputs := old.get("inputs"), list):
        for key in new.keys() & {"prompt", "question"}:
            new[key] = _BLANK.sub(lambda it: f"{{{it[0]}}}" if it[1] in inputs else it[0], str(new[key]))
    return new | ({"id": name.lower()} if kind == "Control" else {"id": alias, "purpose": name})


def _value(written: Any) -> Any:
    if isinstance(written, Tree):
        return [_value(each) for each in written.children]
    if written[:1] == "`":
        return written[1:-1].replace("``", "`")
    if written[:1] not in ('"', "'"):
        return str(written)
    text = _ESCAPE.sub(lambda it: _ESCAPES.get(it[3], it[3]) if it[3] else chr(int(it[1] or it[2], 16)), written[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # An emoji is escaped as two halves.
