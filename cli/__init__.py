"""The `askdesk` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import io
import sys


def main() -> None:
    # Imports make a million objects that stay. At the default of 700, looking them over takes a quarter of the start.
    gc.set_threshold(50_000)

    from askdesk.errors import AskdeskError
    from cli.commands import commands

    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A pipe on Windows is otherwise in the local code page, which cannot hold most answers.
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        commands(prog_name="askdesk")
    except AskdeskError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
