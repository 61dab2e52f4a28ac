"""Logging a fault without what anyone wrote."""

import logging
import traceback

message_log = logging.getLogger("askdesk.messages")
"""Questions, answers and the text of exceptions. Silent unless the owner sets `log_messages`."""
message_log.setLevel(logging.CRITICAL)


def log_fault(log: logging.Logger, what: str, error: BaseException) -> None:
    """The type and the stack, but not the message: an exception often quotes the input that caused it."""
    log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    message_log.info("%s: %s", type(error).__name__, error)


def start_logging(*, messages: bool = False, level: int = logging.INFO) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S", level=logging.WARNING)
    for package in ("askdesk", "experts", "dialogs"):
        logging.getLogger(package).setLevel(level)
    message_log.setLevel(logging.INFO if messages else logging.CRITICAL)
