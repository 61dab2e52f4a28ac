"""The log: lines of text or of JSON, each with the id of its turn, and with no secret and nobody's words."""

import json
import logging
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from urllib.parse import quote, unquote

from askdesk.errors import ConfigError

message_log = logging.getLogger("askdesk.messages")
"""Questions, answers and the text of exceptions. Silent unless the owner sets `log_messages`."""
message_log.setLevel(logging.CRITICAL)

_turn = ContextVar("turn", default="")
_BUILT_IN = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}
SHORTEST_SECRET = 6
_secrets: list[str] = []
"""Longest first, as one may hold another. They are the process's, as the log is."""


@contextmanager
def turn_context(turn_id: str) -> Iterator[None]:
    """What is logged or traced inside carries this id, in the tasks and threads that start there too."""
    token = _turn.set(turn_id)
    try:
        yield
    finally:
        _turn.reset(token)


def current_turn() -> str:
    return _turn.get()


def keep_from_log(secrets: Iterable[str]) -> None:
    """Blank these out of every later line, whoever logs it."""
    forms = {form for secret in secrets for form in _forms(secret.strip()) if len(form) >= SHORTEST_SECRET}
    _secrets[:] = sorted(forms.union(_secrets), key=len, reverse=True)


def _forms(secret: str) -> Iterator[str]:
    """Whole, as the token of "Bearer TOKEN", and as an address's password; each also as an address or repr has it."""
    inner = re.fullmatch(r"\w+ (\S+)", secret) or re.match(r"[\w+]+://[^:/]*:(.+)@", secret)
    for each in (secret, inner[1]) if inner else (secret,):
        yield from (each, unquote(each), quote(each, safe="", errors="replace"), repr(each)[1:-1])


def log_fault(log: logging.Logger, what: str, error: BaseException) -> None:
    """The type and the stack, but not the message: an exception often quotes the input that caused it."""
    log.error("%s: %s", what, _without_message(error))
    message_log.info("%s: %s", type(error).__name__, error)


def _without_message(error: BaseException) -> str:
    return f"{type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}".rstrip()


def _message(record: logging.LogRecord) -> str:
    return _blanked(_with_exception(record), record)


def _blanked(text: str, record: logging.LogRecord) -> str:
    # The audit holds only ids and names, and must keep an id that the config reads from the environment.
    for secret in _secrets if record.name != "askdesk.audit" else ():
        text = text.replace(secret, "(secret)")
    return text


def _with_exception(record: logging.LogRecord) -> str:
    """Libraries log whole exceptions, so theirs lose their message here."""
    if not record.exc_info or not (error := record.exc_info[1]):
        return record.getMessage()
    if message_log.isEnabledFor(logging.INFO):
        return f"{record.getMessage()}\n{''.join(traceback.format_exception(error)).rstrip()}"
    # asyncio's further lines show the task, with its exception's message.
    return f"{record.getMessage().partition(chr(10))[0]}: {_without_message(error)}"


class _TextLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        turn = f" [{current_turn()}]" if current_turn() else ""
        # Indented, so that nothing that a message quotes can pass for a line of the log's own.
        message = "\n  ".join(_message(record).splitlines())
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname}{turn} {message}"


class _JsonLines(logging.Formatter):
    """What a call passes as `extra` becomes fields."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _message(record),
        }
        if current_turn():
            line["turn"] = current_turn()
        extra = {key: value for key, value in vars(record).items() if key not in _BUILT_IN and key not in line}
        return json.dumps(line | {key: _field(value, record) for key, value in extra.items()}, default=str)


def _field(value: object, record: logging.LogRecord) -> object:
    """As it is, unless it holds a secret."""
    text = str(value)
    return value if (blanked := _blanked(text, record)) == text else blanked


_FORMATS = {"text": _TextLines, "json": _JsonLines}


def start_logging(*, messages: bool = False, level: int = logging.INFO, form: str | None = None) -> None:
    """`form` is the value of ASKDESK_LOG_FORMAT."""
    if (form := (form or "text").lower()) not in _FORMATS:
        raise ConfigError(f'ASKDESK_LOG_FORMAT: no format "{form}": use {" or ".join(_FORMATS)}')
    handler = logging.StreamHandler()
    handler.setFormatter(_FORMATS[form]())
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    logging.captureWarnings(form == "json")
    for package in ("askdesk", "experts", "dialogs"):
        logging.getLogger(package).setLevel(level)
    message_log.setLevel(logging.INFO if messages else logging.CRITICAL)
