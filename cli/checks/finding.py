"""What a check finds, and running one so that whatever goes wrong is a finding too."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from askdesk.errors import AskdeskError
from askdesk.logs import current_turn, log_fault, turn_context

log = logging.getLogger("askdesk.doctor")

PATIENCE = 60.0


@dataclass(frozen=True)
class Finding:
    state: Literal["ok", "off", "warn", "fail"]
    text: str
    fix: str = ""
    """Empty where `text` holds it, as the bot's own errors do."""
    notes: tuple[str, ...] = ()
    part: str = ""


class Examiner(logging.Handler):
    """What the bot logs during a check, such as a provider's status code, becomes that check's notes."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._logged: defaultdict[str, list[str]] = defaultdict(list)

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith(("askdesk", "experts")):  # A library's words may hold an address with its key.
            self._logged[current_turn()].append(record.getMessage())

    @contextmanager
    def listening(self) -> Iterator[None]:
        logging.getLogger().addHandler(self)
        try:
            yield
        finally:
            logging.getLogger().removeHandler(self)

    async def run(self, part: str, check: Awaitable[Finding], seconds: float | None = PATIENCE) -> Finding:
        with turn_context(part):
            try:
                async with asyncio.timeout(seconds):
                    found = await check
            except AskdeskError as error:
                found = Finding("fail", str(error))
            except TimeoutError:
                found = Finding("fail", "gave no answer in time", "check the address, the firewall and the proxy")
            except Exception as error:
                log_fault(log, "The fault", error)
                found = Finding("fail", "ran into an unexpected fault")
        logged = [each for each in self._logged.pop(part, ()) if each not in found.text]
        notes = tuple(dict.fromkeys([*found.notes, *logged]))
        return replace(found, part=part, notes=notes, state="warn" if notes and found.state == "ok" else found.state)
