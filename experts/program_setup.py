"""Fitting programs into a bot. A bot with none imports nothing of them."""

import re
from pathlib import Path

from askdesk.brain.brain import Brain
from askdesk.brain.leader import Leader
from askdesk.errors import ConfigError
from askdesk.settings import Settings, did_you_mean


def with_bot_program(settings: Settings) -> Settings:
    """If `[bot] program` is a file, the same settings with an expert for it."""
    wanted, where = settings.bot.program, f"{settings.origin}: bot.program"
    programs = [name for name, table in settings.experts.items() if table.get("kind") == "program"]
    if not wanted or wanted in programs:
        return settings
    if not (path := settings.base / wanted).exists():
        fix = did_you_mean(wanted, programs) or ': name an expert of kind "program", or a .cypher file'
        raise ConfigError(f'{where}: no program "{wanted}"{fix}')
    return with_program(settings, path)


def with_program(settings: Settings, path: Path, **keys: object) -> Settings:
    """Settings in which the program at `path` runs on every turn, for whoever may use any expert."""
    name = re.sub(r"[^\w-]+|^(?![A-Za-z])", "p", path.stem, flags=re.ASCII)[:40]
    while name.lower() in map(str.lower, settings.experts):
        name += "_"
    public = any(table.get("audience") == "public" for table in settings.experts.values())
    table = {"kind": "program", "path": path.resolve(), "audience": "public" if public else "members"} | keys
    bot = settings.bot.model_copy(update={"program": name})
    return settings.model_copy(update={"bot": bot, "experts": settings.experts | {name: table}})


def join_programs(brain: Brain) -> None:
    for expert in brain.panel.experts:
        if isinstance(expert, Leader):
            from experts.program import GraphExpert

            if isinstance(expert, GraphExpert):
                expert.join(brain)
