"""The `mcp` kind."""

import asyncio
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
from experts.arguments import check_arguments, tool_name
from experts.mcp.settings import McpSettings
from experts.results import as_text, secrets_among, without_secrets

if TYPE_CHECKING:
    from mcp import Client, types

    from experts.mcp.connection import Connection

_MOST_PAGES = 50


class McpServer(Expert[McpSettings]):
    settings_model = McpSettings
    refresh_seconds = 300

    def __init__(self, name: str, settings: McpSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self._connection: Connection | None = None
        self._tools: dict[str, types.Tool] = {}

    @property
    def description(self) -> str:
        return self.settings.description or clip(f"Tools: {', '.join(it.name for it in self._tools.values())}", 200)

    async def refresh(self, progress: Progress) -> Refreshed:
        own, bot = self.settings, self.workplace.settings
        if not self._connection:
            await asyncio.to_thread(self._check_program)
            await asyncio.to_thread(import_module, "experts.mcp.connection")
            from experts.mcp.connection import Connection

            self._connection = Connection(own, bot.base)
        listed = {tool.name: tool for tool in await self._connection.use(_list_tools, repeatable=True)}
        allowed = [tool for name, tool in listed.items() if own.tools is None or name in own.tools]
        self._tools = {tool_name(f"{self.name}_{tool.name}"): tool for tool in allowed}
        absent = [name for name in own.tools or () if name not in listed]
        problems = [f'the server has no tool "{name}"{did_you_mean(name, listed)}' for name in absent]
        return Refreshed(f"{len(self._tools)} tools", problems)

    def _check_program(self) -> None:
        bot = self.workplace.settings
        for program in self.settings.command[:1]:
            if not shutil.which(program) and not shutil.which(bot.base / program):
                fix = "write it as a list, one word an item" if " " in program else "install it, or give its full path"
                raise ConfigError(f'{bot.origin}: experts.{self.name}.command: no program "{program}": {fix}')

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return [Tool(name, clip(it.description or it.name, 1000), it.input_schema) for name, it in self._tools.items()]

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
        text = "\n".join(map(_words, result.content)) or as_text(result.structured_content or "Done.")
        secrets = secrets_among(self.settings.env | self.settings.headers, self.workplace.settings.environment)
        text = as_text(without_secrets(text, secrets))
        if result.is_error:
            raise Feedback(text)
        return Result(text)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()


async def _list_tools(client: "Client") -> "list[types.Tool]":
    tools, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            break
    return tools


def _words(content: "types.ContentBlock") -> str:
    if content.type == "text":
        return content.text
    if content.type == "resource_link":
        return f"{content.name}: {content.uri}"
    text: str = getattr(content.resource, "text", "") if content.type == "resource" else ""
    return text or f"({content.type} content, which cannot be shown)"
