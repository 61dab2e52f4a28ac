"""The time limit of a worker process. It holds even inside a parser's C code, and with the parent gone."""

import faulthandler

_seconds: float | None = None


def limit(seconds: float | None) -> None:
    """End this process when the time is up. None lifts the limit."""
    global _seconds
    _seconds = seconds
    restart()


def restart() -> None:
    if _seconds is None:
        faulthandler.cancel_dump_traceback_later()
    else:
        faulthandler.dump_traceback_later(_seconds, exit=True)
