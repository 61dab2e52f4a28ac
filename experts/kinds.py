"""The table of kinds, which turns the config's `[experts]` into experts."""

import re
from collections.abc import Mapping
from hashlib import sha256
from pkgutil import resolve_name
from typing import Any

from askdesk.errors import ConfigError
from askdesk.expert import Expert, Workplace
from askdesk.settings import Settings, did_you_mean

# By name, so that a kind's libraries are loaded only where it is used.
KINDS = {
    "agent": "experts.agent:Agent",
    "calculator": "experts.calculator:Calculator",
    "documents": "experts.documents:Documents",
    "function": "experts.function:Function",
    "mcp": "experts.mcp:McpServer",
    "openapi": "experts.openapi:Api",
    "program": "experts.program:GraphExpert",
    "python": "experts.python:Python",
    "sql": "experts.sql:Database",
    "table": "experts.sql:Spreadsheet",
    "web": "experts.web:Web",
    "wikipedia": "experts.wikipedia:Wikipedia",
}


def create_experts(settings: Settings, *, attached: bool = False) -> list[Expert[Any]]:
    seen: set[str] = set()
    for name in settings.experts:
        # The name is also a tool's name, which providers hold to this form.
        if not re.fullmatch(r"[A-Za-z][\w-]{0,47}", name, re.ASCII):
            raise ConfigError(f"{settings.origin}: experts.{name}: use up to 48 letters, digits, - and _, letter first")
        if name.lower() in seen:
            raise ConfigError(f"{settings.origin}: experts.{name}: differs from another only in case: rename it")
        seen.add(name.lower())
    return [_create(name, table, settings, attached) for name, table in settings.experts.items()]


def _create(name: str, table: Mapping[str, Any], settings: Settings, attached: bool) -> Expert[Any]:
    where = f"{settings.origin}: experts.{name}."
    kind = str(table.get("kind", ""))
    if kind not in KINDS:
        problem = f'no kind "{kind}"' if kind else "is missing"
        raise ConfigError(f"{where}kind: {problem}{did_you_mean(kind, KINDS)}: the kinds are {', '.join(KINDS)}")
    expert: type[Expert[Any]] = resolve_name(KINDS[kind])
    own = expert.settings_model.read(table, where=where, base=settings.base, environment=settings.environment)
    # The sample, a served folder and a config can share a data folder and a name, but never a cache.
    source = sha256(f"{settings.base} {kind}".encode()).hexdigest()[:8]
    return expert(name, own, Workplace(settings, settings.data / "cache" / f"{name}-{source}", attached))
