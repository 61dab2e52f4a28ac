"""A scripted model over HTTP. It speaks chat completions and Responses, and enforces the providers' rules."""

import asyncio
import json
import re
from dataclasses import dataclass, field

from aiohttp import web

from tests.fakes.server import FakeServer


@dataclass
class Say:
    """One reply. A chunk that is an `asyncio.Event` holds the stream until it is set; a number, for those seconds."""

    chunks: str | list = ""
    calls: list = field(default_factory=list)
    """(tool, arguments) pairs. Arguments that are a string are sent as they are."""
    finish: str | None = "stop"
    """Or "length", "content_filter", "async_filter", or None for a stream that is cut short."""


@dataclass
class Fail:
    status: int
    code: str | None = None
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


def call(tool, **arguments):
    return Say(calls=[(tool, arguments)])


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def messages(self):
        """(role, text) pairs, the same for both protocols."""
        pairs = []
        for item in self.body.get("messages") or self.body["input"]:
            if item.get("type") == "function_call_output":
                pairs.append(("tool", item["output"]))
            elif "role" in item:
                content = item.get("content") or ""
                pairs.append(
                    (
                        item["role"],
                        content if isinstance(content, str) else "".join(part.get("text", "") for part in content),
                    )
                )
        return pairs

    @property
    def text(self):
        return "\n".join(text for _, text in self.messages)

    @property
    def last(self):
        return self.messages[-1][1]

    @property
    def tools(self):
        """Those of the experts: all but the brain's own, for asking the asker."""
        return [name for name in self.all_tools if name != "ask_user"]

    @property
    def all_tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]


class FakeModel(FakeServer):
    """Give it `Say`, `Fail`, plain text, or a function from the request to one of those."""

    def __init__(self):
        super().__init__()
        self.script = []
        self.always = None
        self.requests = []
        self.hung_up = asyncio.Event()
        self.web_search = None
        """The handler for requests that use the provider's own search."""
        self.app.router.add_post("/{path:.*}", self._handle)

    def will(self, *replies):
        self.script.extend(replies)

    async def _handle(self, http):
        request = Request(http.path, dict(http.headers), await http.json())
        if self.web_search and {"type": "web_search"} in request.body.get("tools", ()):
            return await self.web_search(http)
        self.requests.append(request)
        if problem := _broken_rule(request.body):
            self.violations.append(problem)
            return _error(Fail(400, message=problem))
        if not self.script and self.always is None:
            self.violations.append(f"a model call that was not expected: {request.last[-200:]!r}")
            return _error(Fail(400))
        reply = self.script.pop(0) if self.script else self.always
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Fail):
            return _error(reply)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        protocol = _responses if http.path.endswith("/responses") else _chat
        try:
            async for event in protocol(Say(reply) if isinstance(reply, str) else reply, len(self.requests)):
                await response.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode())
        except (asyncio.CancelledError, ConnectionError):
            self.hung_up.set()
        return response


def _error(fail):
    error = {"message": fail.message, "type": None, "param": None, "code": fail.code}
    return web.json_response({"error": error}, status=fail.status, headers=fail.headers)


def _broken_rule(body):
    if body.get("store") is not False:
        return "store must be false"
    if "tool_choice" in body and not body.get("tools"):
        return "tool_choice needs tools"
    if not all(re.fullmatch(r"[\w-]{1,64}", tool.get("function", tool)["name"]) for tool in body.get("tools", [])):
        return "a tool's name is not valid"
    if not all(_is_plain_object(tool.get("function", tool)["parameters"]) for tool in body.get("tools", [])):
        return "invalid schema for a function"
    if "input" in body and any(tool.get("strict") is not False for tool in body.get("tools", [])):
        return "Responses would make every optional argument a required one"
    unanswered = set()
    for item in body.get("messages") or body["input"]:
        if answered := item.get("tool_call_id") or (item.get("type") == "function_call_output" and item["call_id"]):
            if answered not in unanswered:
                return "a tool result has no call before it"
            unanswered.remove(answered)
        elif item.get("type") == "function_call":
            unanswered.add(item["call_id"])
        elif unanswered:
            break
        else:
            unanswered = {each["id"] for each in item.get("tool_calls", [])}
    return "a tool call has no result after it" if unanswered else None


def _is_plain_object(schema):
    combined = schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}
    return schema.get("type") == "object" and "properties" in schema and not combined and _lists_have_items(schema)


def _lists_have_items(schema):
    if isinstance(schema, list):
        return all(map(_lists_have_items, schema))
    if not isinstance(schema, dict):
        return True
    return (schema.get("type") != "array" or "items" in schema) and _lists_have_items(list(schema.values()))


async def _pieces(say):
    for chunk in re.findall(r"\s*\S+|\s+", say.chunks) if isinstance(say.chunks, str) else say.chunks:
        if isinstance(chunk, str):
            yield chunk
        else:
            await (chunk.wait() if isinstance(chunk, asyncio.Event) else asyncio.sleep(chunk))


def _calls(say, number):
    for place, (name, arguments) in enumerate(say.calls):
        yield place, f"call_{number}_{place}", name, arguments if isinstance(arguments, str) else json.dumps(arguments)


async def _chat(say, number):
    def chunk(delta, finish=None):
        head = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": "scripted"}
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield {"id": "", "object": "", "created": 0, "model": "", "choices": [], "prompt_filter_results": []}  # As Azure.
    yield chunk({"role": "assistant", "content": ""})
    async for piece in _pieces(say):
        yield chunk({"content": piece})
    for place, call_id, name, arguments in _calls(say, number):
        yield chunk({"tool_calls": [{"index": place, "id": call_id, "type": "function", "function": {"name": name}}]})
        for half in (arguments[:5], arguments[5:]):
            yield chunk({"tool_calls": [{"index": place, "function": {"arguments": half}}]})
    if say.finish == "async_filter":
        yield chunk({}, "stop")
        yield {
            "id": "",
            "object": "",
            "created": 0,
            "model": "",
            "choices": [{"index": 0, "finish_reason": "content_filter"}],
        }
    elif say.finish:
        yield chunk({}, "tool_calls" if say.calls and say.finish == "stop" else say.finish)
        yield chunk({}) | {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}
        yield "[DONE]"


async def _responses(say, number):
    response = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "scripted", "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "in_progress"}
    yield {"type": "response.created", "response": response}
    output, text = [], ""
    message = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": []}
    place = {"item_id": message["id"], "output_index": 0, "content_index": 0}
    async for piece in _pieces(say):
        if not text:
            yield {"type": "response.output_item.added", "output_index": 0, "item": message}
        text += piece
        yield {"type": "response.output_text.delta", "delta": piece, **place}
    if text:
        yield {"type": "response.output_text.done", "text": text, **place}
        output.append(message | {"content": [{"type": "output_text", "text": text, "annotations": []}]})
    for _, call_id, name, arguments in _calls(say, number):
        item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": call_id, "name": name, "arguments": ""}
        yield {"type": "response.output_item.added", "output_index": len(output), "item": item}
        yield {
            "type": "response.function_call_arguments.delta",
            "item_id": item["id"],
            "output_index": len(output),
            "delta": arguments,
        }
        output.append(item | {"arguments": arguments})
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    response |= {"output": output, "usage": usage}
    if say.finish == "stop":
        yield {"type": "response.completed", "response": response | {"status": "completed"}}
    elif say.finish:
        details = {"reason": "max_output_tokens" if say.finish == "length" else "content_filter"}
        yield {
            "type": "response.incomplete",
            "response": response | {"status": "incomplete", "incomplete_details": details},
        }
