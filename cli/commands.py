"""The table of commands."""

from typing import Annotated

import typer

from cli import ask, chat, doctor, eval, feedback, index, init, program, search, serve, teams_package

commands = typer.Typer(
    help="A company's assistant for Microsoft Teams, Web Chat and the Bot Framework Emulator.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"askdesk {version('askdesk')}")
        raise typer.Exit


@commands.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    pass


commands.command()(serve.serve)
commands.command(context_settings={"ignore_unknown_options": True})(ask.ask)  # "-5+3" is a question.
commands.command()(chat.chat)
commands.command()(index.index)
commands.command()(search.search)
commands.command()(init.init)
commands.command()(doctor.doctor)
commands.command()(eval.eval)
commands.add_typer(program.program, name="program")
commands.command()(feedback.feedback)
commands.command()(teams_package.teams_package)
