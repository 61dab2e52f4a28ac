"""askdesk program"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from askdesk.errors import ConfigError
from cli.options import AsEmail, AsGroups, AsUser, Config, start_with, terminal_asker

if TYPE_CHECKING:
    from askdesk.settings import Settings

program = typer.Typer(help="Check, draw or run a graph program.", no_args_is_help=True, rich_markup_mode=None)

_WHICH = "A .cypher file, a folder with main.cypher, or the name of a program in the config."
Which = Annotated[str, typer.Argument(metavar="PROGRAM", help=_WHICH)]


@program.command()
def check(
    which: Annotated[list[str] | None, typer.Argument(metavar="[PROGRAM]...", help=_WHICH)] = None,
    config: Config = None,
) -> None:
    """Validate programs and their sub-programs: by default, all of the config's. The status is 1 on a fault."""
    from askdesk.programs.library import Library
    from experts.opening import find_settings
    from experts.program_setup import with_bot_program

    settings, faulty = with_bot_program(find_settings(config)), False
    if not (names := which or list(_configured(settings))):
        raise ConfigError(f"{settings.origin}: has no program: name a .cypher file")
    for name in names:
        try:
            library = Library.load(_path(name, settings))
            slips = library.check(settings.experts.keys() - {name})
        except ConfigError as fault:
            faulty = True
            print(fault)
        else:
            steps = sum(len(each.steps) - 2 for each in library.programs.values())
            model = "a model" if library.needs_model else "no model"
            print(f"{name}: sound, {steps} step{'s' * (steps != 1)}, needs {model}")
            for slip in slips:
                print(f"  warning: {slip}")
    raise typer.Exit(int(faulty))


@program.command()
def draw(which: Which, config: Config = None) -> None:
    """Print a program and its sub-programs as a Mermaid flowchart."""
    from askdesk.programs import drawing
    from askdesk.programs.library import Library
    from experts.opening import find_settings

    path = Path(which) if Path(which).exists() else _path(which, find_settings(config))
    print(drawing.draw(Library.load(path)))


@program.command()
def run(
    which: Which,
    objective: Annotated[list[str] | None, typer.Argument(help="What the asker wants.")] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="A model answers the program's questions.")] = False,
    profile: Annotated[str, typer.Option(help="Who the simulated user is, and what they know.")] = "",
    max_steps: Annotated[int | None, typer.Option(min=1, max=1000, help="In place of the config's, or 20.")] = None,
    config: Config = None,
    user: AsUser = "",
    group: AsGroups = None,
    email: AsEmail = "",
) -> None:
    """Run a program in the terminal, with its numbered steps. The status is 1 unless it reaches its end."""
    from cli.tracing import trace
    from experts.program_setup import with_program

    settings = start_with(config)
    if profile and not simulate:
        raise ConfigError("--profile describes the simulated user: add --simulate")
    if simulate and not settings.model:
        raise ConfigError("--simulate needs a language model: set [model], or ASKDESK_MODEL")
    keys = {"max_steps": max_steps} if max_steps else {}
    if which in _configured(settings):
        bot = settings.bot.model_copy(update={"program": which})
        experts = settings.experts | {which: settings.experts[which] | keys}
        settings = settings.model_copy(update={"bot": bot, "experts": experts})
    else:
        settings = with_program(settings, _path(which, settings), **keys)
    asker = terminal_asker(user, group, email)
    raise typer.Exit(0 if trace(settings, " ".join(objective or ()), asker, profile if simulate else None) else 1)


def _configured(settings: "Settings") -> dict[str, Path]:
    programs = {name: table for name, table in settings.experts.items() if table.get("kind") == "program"}
    return {name: settings.base / Path(str(table.get("path", ""))).expanduser() for name, table in programs.items()}


def _path(which: str, settings: "Settings") -> Path:
    from askdesk.settings import did_you_mean

    configured = _configured(settings)
    if which not in configured and not Path(which).exists():
        near = did_you_mean(which, [*configured, *map(str, Path(which).parent.glob("*.cypher"))])
        raise ConfigError(f'"{which}" is no file, and no program in {settings.origin}{near}')
    return configured.get(which, Path(which))
