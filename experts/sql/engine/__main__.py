"""A worker: it does the jobs that arrive on standard input, until that closes."""

import logging
import os
import pickle
import signal
import sys
from contextlib import suppress

from askdesk.errors import AskdeskError, ExpertError
from askdesk.logs import log_fault
from experts.sql.engine.session import Session
from experts.sql.jobs import LENGTH


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the bot, which then ends its workers.
    logging.getLogger("sqlglot").disabled = True  # It logs the text of queries.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # So that a library that prints cannot garble an answer.

    def receive() -> bytes:
        header = sys.stdin.buffer.read(LENGTH.size)
        return header and sys.stdin.buffer.read(*LENGTH.unpack(header))

    def send(answer: object) -> None:
        message = pickle.dumps(answer)
        answers.write(LENGTH.pack(len(message)) + message)
        answers.flush()

    if not (opening := receive()):
        return
    session = Session(*pickle.loads(opening))
    send(os.getpid())
    while job := receive():
        try:
            answer = session.do(pickle.loads(job))
        except AskdeskError as error:
            answer = error
        except Exception as error:
            log_fault(logging.getLogger(__package__), "A query worker failed", error)
            answer = ExpertError("it ran into an unexpected fault")
        send(answer)


with suppress(BrokenPipeError):
    main()
