"""Tool calls as ReAct text, for a model that has no tool calling. The loop sees the same messages either way."""

import ast
import json
import re
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing, suppress
from importlib.resources import files
from string import Template
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage, merge_message_runs
from langchain_core.messages.tool import invalid_tool_call, tool_call

from askdesk.models.chat import ChatModel, Completion

_PROTOCOL = Template((files("askdesk.models") / "text_tools.md").read_text(encoding="utf-8"))
_MARKER = re.compile(
    r"^[ \t*#>`]*(thought|action input|action|observation|final answer)\**:(?:\*\*)?|<(observation)",
    re.IGNORECASE | re.MULTILINE,
)
_NO_ACTION = ("", "none", "n/a", "no action", "final answer")
_UNREADABLE = 'write "Action:" with a tool\'s name and "Action Input:" with one JSON object, or else "Final Answer:"'


class TextToolsModel(ChatModel):
    async def _call(
        self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]] = (), *, may_call: bool = True
    ) -> AsyncGenerator[str | Completion]:
        schemas = {tool["function"]["name"]: tool["function"] for tool in tools}
        prompt = merge_message_runs(list(_as_text(messages, schemas)))
        written, answering, completion = "", not tools, Completion(AIMessage(""), cut=False)
        async with aclosing(super()._call(prompt)) as stream:
            async for piece in stream:
                if isinstance(piece, Completion):
                    completion = piece
                elif answering:
                    yield piece
                else:
                    written += piece
                    steps = _steps(written)
                    if steps and steps[-1][0] == "final answer" and steps[-1][1].strip("* \n") and not _acts(steps):
                        answering = True
                        yield steps[-1][1].lstrip()
                    elif _acts(steps) and any(kind in ("observation", "final answer") for kind, _ in steps):
                        break  # It has gone on to invent the result.
        message = AIMessage("", usage_metadata=completion.message.usage_metadata)
        if not answering and (plain := _read(written, schemas, message)):
            yield plain
        yield Completion(message, completion.cut)


def _as_text(messages: Sequence[BaseMessage], schemas: Mapping[str, Any]) -> Iterator[BaseMessage]:
    for message in messages:
        if not schemas and isinstance(message, AIMessage | ToolMessage):  # Earlier calls would only be imitated.
            yield from [message] if isinstance(message, AIMessage) and not message.tool_calls else []
        elif schemas and isinstance(message, SystemMessage):
            lines = [f"- {n}: {it['description']} Arguments: {_json(it['parameters'])}" for n, it in schemas.items()]
            yield SystemMessage(message.text + "\n\n" + _PROTOCOL.substitute(tools="\n".join(lines)))
        elif isinstance(message, ToolMessage):
            yield HumanMessage(f"<observation>\n{message.text}\n</observation>")
        elif isinstance(message, AIMessage):
            actions = [f"Action: {each['name']}\nAction Input: {_json(each['args'])}" for each in message.tool_calls]
            yield AIMessage("\n".join(actions) or f"Final Answer: {message.text}")
        else:
            yield message


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _steps(written: str) -> list[tuple[str, str]]:
    """Each marker with the text after it. All that follows a final answer's marker is the answer."""
    markers = list(_MARKER.finditer(written))
    steps: list[tuple[str, str]] = []
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        kind = (marker[1] or marker[2]).lower()
        if kind == "final answer":
            return [*steps, (kind, written[marker.end() :])]
        steps.append((kind, written[marker.end() : following.start() if following else None]))
    return steps


def _acts(steps: Sequence[tuple[str, str]]) -> bool:
    return any(kind == "action" and _name(text).lower() not in _NO_ACTION for kind, text in steps)


def _name(action: str) -> str:
    return action.strip().partition("\n")[0].strip(" `*\"'[].")


def _read(written: str, schemas: Mapping[str, Any], message: AIMessage) -> str:
    """Put the calls into `message`. Text that ignores the protocol altogether is returned, as the answer."""
    if not (steps := _steps(written) or _as_trained(written, schemas)):
        return written
    for (kind, text), (next_kind, given) in zip(steps, [*steps[1:], ("", "")], strict=True):
        if kind in ("observation", "final answer"):
            break
        if _acts([(kind, text)]):
            name = re.sub(r"[^\w-].*", "", _name(text), flags=re.ASCII)[:64] or "unknown"
            inline = "".join(re.findall(r"(?s)\{.*\}", text))  # As in: calculator({"expression": "1 + 1"})
            arguments = _arguments(given if next_kind == "action input" else inline, schemas.get(name, {}))
            if arguments is None:
                message.invalid_tool_calls.append(invalid_tool_call(name=name, error=_UNREADABLE))
            else:
                message.tool_calls.append(tool_call(name=name, args=arguments, id=None))
    if not message.tool_calls and not message.invalid_tool_calls:
        message.invalid_tool_calls.append(invalid_tool_call(error=_UNREADABLE))
    return ""


def _as_trained(written: str, schemas: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The steps of a call that is written as one JSON object, as many models have learnt to."""
    call = _arguments(re.sub(r"</?tool_call>", "", written), {}) or {}
    name = call.get("name") or call.get("action")
    if not isinstance(name, str) or name not in schemas:
        return []
    given: object = next((call[key] for key in ("arguments", "parameters", "action_input") if key in call), {})
    return [("action", name), ("action input", given if isinstance(given, str) else _json(given))]


def _arguments(given: str, schema: Mapping[str, Any]) -> dict[str, Any] | None:
    text = re.sub(r"\A`+(?:\w+\n)?|`+\Z", "", given.strip()).strip()
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            return dict(json.JSONDecoder(strict=False).raw_decode(text)[0])
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):  # Python's quotes.
            return dict(json.loads(json.dumps(ast.literal_eval(text))))
        return None
    required = schema.get("parameters", {}).get("required", [])
    if text and len(required) == 1:  # The original ReAct gives a tool one bare string.
        return {required[0]: text[1:-1] if text[0] == text[-1] == '"' else text}
    return None if required else {}
