"""The `mcp` kind."""

import asyncio
import json
import shutil
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from askdesk.brain.confirmation import CANCELLED, ask_to_confirm, is_yes
from askdesk.errors import ConfigError, ExpertError, Feedback
from askdesk.expert import Expert, Progress, Refreshed, Result, Tool, Turn, Work, Workplace
from askdesk.markdown import clip, code, escape
from askdesk.settings import did_you_mean
from experts.arguments import check_arguments
from experts.mcp.settings import McpSettings
from experts.offering import fault_in, offered, tool_names
from experts.results import as_text, secrets_among, without_secrets

if TYPE_CHECKING:
    from mcp import Client, types

    from experts.mcp.connection import Connection


class McpServer(Expert[McpSettings]):
    settings_model = McpSettings
    refresh_seconds = 300

    def __init__(self, name: str, settings: McpSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self._connection: Connection | None = None
        self._secrets = secrets_among(settings.env | settings.headers, workplace.settings.environment)
        self._listed: dict[str, types.Tool] = {}
        self._tools: dict[str, types.Tool] = {}
        """Those that are offered, by the name that the model uses."""
        self._offered: list[Tool] = []
        self._left_out: list[str] = []

    @property
    def description(self) -> str:
        return self.settings.description or clip(f"Tools: {', '.join(it.name for it in self._tools.values())}", 200)

    async def refresh(self, progress: Progress) -> Refreshed:
        own, bot = self.settings, self.workplace.settings
        if not self._connection:
            await asyncio.to_thread(self._check_program)
            await asyncio.to_thread(import_module, "experts.mcp.connection")
            from experts.mcp.connection import Connection

            self._connection = Connection(own, bot.base, self._secrets)
        listed = await self._connection.use(_list_tools, repeatable=True)
        if listed != self._listed:
            await self._offer([tool for name, tool in listed.items() if own.tools is None or name in own.tools])
            self._listed = listed
        absent = [name for name in own.tools or () if name not in listed]
        problems = [f'the server has no tool "{name}"{did_you_mean(name, listed)}' for name in absent]
        return Refreshed(f"{len(self._tools)} tools", [*problems, *self._left_out])

    async def _offer(self, tools: "Sequence[types.Tool]") -> None:
        faults = await asyncio.to_thread(lambda: {it.name: why for it in tools if (why := fault_in(it.input_schema))})
        self._left_out = [
            f'the tool "{name}" is left out, as its schema is not valid at {why}' for name, why in faults.items()
        ]
        sound = [tool for tool in tools if tool.name not in faults]
        self._tools = dict(zip(tool_names(self.name, (each.name for each in sound)), sound, strict=True))
        self._offered = [
            Tool(name, clip(it.description or it.name, 1000), offered(it.input_schema))
            for name, it in self._tools.items()
        ]

    def _check_program(self) -> None:
        bot = self.workplace.settings
        for program in self.settings.command[:1]:
            if not shutil.which(program) and not shutil.which(bot.base / program):
                fix = "write it as a list, one word an item" if " " in program else "install it, or give its full path"
                raise ConfigError(f'{bot.origin}: experts.{self.name}.command: no program "{program}": {fix}')

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return self._offered

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        theirs = self._find(tool)
        await asyncio.to_thread(check_arguments, theirs.input_schema, arguments)
        if theirs.annotations and theirs.annotations.read_only_hint:
            yield await self._run(theirs, arguments, repeatable=True)
        else:
            state: JsonValue = {"tool": tool, "arguments": dict(arguments)}
            yield ask_to_confirm(f"run {code(theirs.name)}, in {escape(self.name)}", arguments, state)

    async def resume(self, turn: Turn, state: Any, reply: str) -> Work:
        if not is_yes(reply):
            yield CANCELLED
            return
        # The call gets one try, so first a harmless request finds out whether the connection is still there.
        await self.refresh(lambda *_: None)
        yield await self._run(self._find(state["tool"]), state["arguments"], repeatable=False)

    def _find(self, tool: str) -> "types.Tool":
        if tool not in self._tools:
            raise ExpertError("the server no longer has that tool, so nothing was done")
        return self._tools[tool]

    async def _run(self, tool: "types.Tool", arguments: Mapping[str, Any], *, repeatable: bool) -> Result:
        assert self._connection
        result = await self._connection.use(lambda it: it.call_tool(tool.name, dict(arguments)), repeatable=repeatable)
        text = await asyncio.to_thread(_describe, result, self._secrets)
        if result.is_error:
            raise Feedback(text)
        return Result(text)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


async def _list_tools(client: "Client") -> "dict[str, types.Tool]":
    tools: dict[str, types.Tool] = {}
    seen: set[str | None] = set()
    cursor = None
    while cursor not in seen:
        seen.add(cursor)
        page = await client.list_tools(cursor=cursor)
        tools |= {each.name: each for each in page.tools}
        cursor = page.next_cursor or None
    return tools


def _describe(result: "types.CallToolResult", secrets: Sequence[str]) -> str:
    text = "\n".join(map(_words, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    return as_text(without_secrets(text, secrets)) or ("It failed, and gave no reason." if result.is_error else "Done.")


def _words(content: "types.ContentBlock") -> str:
    if content.type == "text":
        return content.text
    if content.type == "resource_link":
        return f"{content.name}: {content.uri}"
    text: str = getattr(content.resource, "text", "") if content.type == "resource" else ""
    return text or f"({content.type} content, which cannot be shown)"
