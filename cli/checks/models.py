"""Each language model: it answers, calls a tool, and takes the tool's result."""

from collections.abc import Awaitable, Iterator
from typing import TYPE_CHECKING

from askdesk.brain.panel import Panel
from askdesk.errors import ModelFailure
from askdesk.settings import ModelSettings, Settings
from cli.checks.finding import Finding
from experts.agent import Agent

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage, BaseMessage

    from askdesk.models.chat import ChatModel

_SHELF = {"type": "object", "properties": {"shelf": {"type": "string"}}, "required": ["shelf"]}
_TOOL = {"name": "count_boxes", "description": "Counts the boxes on a shelf", "parameters": _SHELF}
_FIXES = {
    "credentials": "check its key, or give the identity the role Cognitive Services OpenAI User",
    "Entra ID": "run az login, assign a managed identity and set AZURE_CLIENT_ID, or set AZURE_OPENAI_API_KEY",
    "not found": "check {table}.name: on Azure it is the deployment's name, and Ollama needs ollama pull first",
    "rate limit": "wait a minute, or raise the quota",
    "reached": "check {table}.base_url or AZURE_OPENAI_ENDPOINT, the proxy, and that the server is running",
    "in time": "raise {table}.timeout, or choose a faster model",
    "refused the request": 'remove {table}.temperature and max_tokens, or change api to "responses" or "chat"',
}
_TOOLS_FIX = 'choose a model that calls tools, or set tools = "text" under [{table}]'


def checks(settings: Settings, panel: Panel) -> Iterator[tuple[str, Awaitable[Finding]]]:
    if not settings.model:
        yield "model", _none()
    agents = {f"experts.{each.name}.model": each.own_model for each in panel.experts if isinstance(each, Agent)}
    for table, model in {"model": settings.model, **agents}.items():
        while model:
            # Each by itself, or its fallback would answer for it.
            yield table, _check(model.model_copy(update={"fallback": None}), table, settings)
            table, model = f"{table}.fallback", model.fallback


async def _none() -> Finding:
    return Finding("off", "none is set, so answers are quoted from the sources")


async def _check(own: ModelSettings, table: str, settings: Settings) -> Finding:
    from langchain_core.messages import HumanMessage

    from askdesk.models.failures import Outage
    from askdesk.models.providers import open_chat_model

    async with open_chat_model(own, settings, table=table) as model:
        try:
            await _reply(model, [HumanMessage("Say OK.")], tools=False)
        except ModelFailure as failure:
            return Finding("fail", f"{own.name} {failure}", _fix_for(failure).format(table=table))
        try:
            if await _calls_tools(model):
                return Finding("ok", f"{own.name} answers, and calls tools")
            problem, fix = "did not call the tool that it was told to", _TOOLS_FIX
        except ModelFailure as failure:
            problem = f"{failure} when it was offered a tool"
            fix = f'set api = "responses" for a reasoning model; else {_TOOLS_FIX}'
            fix = _fix_for(failure) if isinstance(failure, Outage) else fix
        return Finding("fail", f"{own.name} answers, but {problem}", fix.format(table=table))


def _fix_for(failure: ModelFailure) -> str:
    return next((fix for words, fix in _FIXES.items() if words in str(failure)), "try again, or ask the provider")


async def _calls_tools(model: "ChatModel") -> bool:
    from langchain_core.messages import HumanMessage, ToolMessage

    question = HumanMessage("How many boxes are on shelf B7? Use the tool count_boxes.")
    message = await _reply(model, [question], tools=True)
    if not any(call["name"] == _TOOL["name"] for call in message.tool_calls):
        return False
    for place, call in enumerate(message.tool_calls):
        call["id"] = call["id"] or f"call_{place}"
    results = [ToolMessage("42", tool_call_id=call["id"]) for call in message.tool_calls]
    await _reply(model, [question, message, *results], tools=True)
    return True


async def _reply(model: "ChatModel", messages: "list[BaseMessage]", *, tools: bool) -> "AIMessage":
    offered = [{"type": "function", "function": _TOOL}] if tools else []
    [whole] = [piece async for piece in model.stream(messages, offered) if not isinstance(piece, str)]
    return whole.message
