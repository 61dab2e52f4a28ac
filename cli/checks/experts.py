"""Each expert opens its source. Where that calls nobody, it is given something harmless to do."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

from askdesk.brain.panel import AnyExpert, Panel
from askdesk.errors import ConfigError, ExpertError, Feedback
from askdesk.expert import Turn
from askdesk.settings import Settings
from cli.checks.finding import PATIENCE, Finding
from cli.options import terminal_asker
from experts.kinds import create_experts
from experts.opening import open_brain
from experts.outside import OutsideSearch

_QUERY = "library"
_FIXES = {
    "credentials": "check the key, or the headers, under [experts.{name}]",
    "rate limit": "wait, or raise the quota",
    "certificate": "add its authority to this machine's, or name a file that holds it in SSL_CERT_FILE",
    "did not start": "run the command of [experts.{name}] by hand, to see what it prints",
    "not answer": "check the address under [experts.{name}] and the firewall, or raise its timeout",
}
_OTHERWISE = "check the keys of [experts.{name}], and that this machine can reach its source"


async def open_panel(settings: Settings, stack: AsyncExitStack) -> tuple[Panel, list[Finding]]:
    """The experts whose tables are right, and a finding for each of the others."""
    right, mistakes = {}, []
    if not settings.experts:
        mistakes.append(Finding("warn", "there are none", "add an [experts.NAME] table", part="experts"))
    for name, table in settings.experts.items():
        try:
            create_experts(settings.model_copy(update={"experts": {name: table}}))
            right[name] = table
        except ConfigError as error:
            mistakes.append(Finding("fail", str(error), part=f"experts.{name}"))
    for name, table in list(right.items()):
        # Or it would be told to add an expert that is there.
        if lost := [each.part for each in mistakes if each.part.partition(".")[2] in table.get("experts", ())]:
            mistakes.append(Finding("warn", "was not tried", f"mend {lost[0]} first", part=f"experts.{name}"))
            del right[name]
    try:
        opening = open_brain(settings.model_copy(update={"experts": right}), with_model=False)
        return (await stack.enter_async_context(opening)).panel, mistakes
    except ConfigError as error:
        return Panel([]), [*mistakes, Finding("fail", str(error), part="experts")]


async def check(expert: AnyExpert) -> Finding:
    try:
        refreshed = await expert.refresh(lambda *_: None)
        expert.usable.set()
        async with asyncio.timeout(PATIENCE):
            tried = await _exercise(expert)
    except (ExpertError, Feedback) as error:
        fix = next((fix for words, fix in _FIXES.items() if words in str(error)), _OTHERWISE)
        return Finding("fail", str(error), fix.format(name=expert.name))
    text = "; ".join(filter(None, [refreshed.summary, tried])) or "is ready"
    if expert.settings.kind in ("agent", "python") and not _has_model(expert):
        return Finding("warn", f"{text}, but only a model can use it", "add [model]")
    return Finding("ok", text, notes=tuple(refreshed.problems))


def _has_model(expert: AnyExpert) -> bool:
    return bool(expert.workplace.settings.model or getattr(expert, "own_model", None))


async def _exercise(expert: AnyExpert) -> str:
    turn = Turn(_QUERY, terminal_asker(), named=frozenset([expert.name]))
    if isinstance(expert, OutsideSearch):
        return f'a search for "{_QUERY}" found {len(await expert.search(_QUERY))}'
    match expert.settings.kind:
        case "documents":
            await _call(expert, turn, {"query": _QUERY})
            return "it can be searched"
        case "sql" | "table":
            await _call(expert, turn, {"sql": "SELECT 1 AS one"})
            return "a query ran"
        case "python":
            await _call(expert, turn, {"code": "1 + 1"})
            return "the sandbox runs code"
        case "openapi":
            return await _call_api(expert, turn)
        case "function":
            return "it was loaded, and not called"
    return ""


async def _call_api(api: Any, turn: Turn) -> str:
    """Only what the model, too, may call with no confirmation."""
    for operation in api.operations.values():
        if operation.method == "GET" and not any(
            each.required or each.name in api.settings.bind for each in operation.parameters.values()
        ):
            try:
                await _call(api, turn, {"operation": operation.name})
            except Feedback as error:  # The rest of it is the API's own words.
                raise ExpertError(f"GET {operation.path} gave {str(error).splitlines()[0]}") from None
            return f"GET {operation.path} answers"
    return "none was called, as each needs arguments or changes something"


async def _call(expert: AnyExpert, turn: Turn, arguments: Mapping[str, Any]) -> None:
    async for _ in expert.call(turn, expert.name, arguments):
        pass
