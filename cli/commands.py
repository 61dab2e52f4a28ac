"""The table of commands."""

import typer

from cli import ask, chat, doctor, feedback, index, init, search, serve, teams_package

commands = typer.Typer(
    help="A company's assistant for Microsoft Teams, Web Chat and the Bot Framework Emulator.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
commands.command()(serve.serve)
commands.command()(ask.ask)
commands.command()(chat.chat)
commands.command()(index.index)
commands.command()(search.search)
commands.command()(init.init)
commands.command()(doctor.doctor)
commands.command()(feedback.feedback)
commands.command()(teams_package.teams_package)
