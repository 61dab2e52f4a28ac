"""The experts of a bot: who may use which, and keeping them up to date."""

import asyncio
import logging
import re
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any

from askdesk.asker import Asker
from askdesk.errors import AskdeskError, ConfigError
from askdesk.expert import Expert, Progress, Refreshed
from askdesk.logs import log_fault

log = logging.getLogger(__name__)

AnyExpert = Expert[Any]
_RETRY_SECONDS = 30
_NAME = re.compile(r"\s*(@?)([A-Za-z][\w-]*)(\s*[,:，]|\s+|$)")


def split_names(message: str, experts: Sequence[AnyExpert]) -> tuple[frozenset[str], str]:
    """The experts that a message starts with ("docsearch,bing, ...", "@bing ..."), and the rest of it."""
    names = {expert.name.lower(): expert.name for expert in experts}
    named: set[str] = set()
    at = 0
    while (found := _NAME.match(message, at)) and found[2].lower() in names:
        # "Calculator prices?" starts with a word, not a name; "docsearch,bing what is CLP?" has two names.
        listed = message[at - 1 : at] == "," and not message[at].isspace()
        if not (found[1] or found[3].strip() or listed or found.end() == len(message)):
            break
        named.add(names[found[2].lower()])
        at = found.end()
    return frozenset(named), message[at:].strip()


def examples(experts: Sequence[AnyExpert], asker: Asker) -> tuple[str, ...]:
    """Each expert's first example, then each one's second, and so on."""
    return tuple(filter(None, chain(*zip_longest(*(expert.examples(asker) for expert in experts)))))


class Panel:
    def __init__(self, experts: Sequence[AnyExpert]) -> None:
        self.experts = tuple(experts)
        self.faults: dict[str, str] = {}
        """Why an expert could not open its source, for as long as it cannot."""
        self._refreshed: set[str] = set()

    @property
    def current(self) -> bool:
        """Whether every expert has brought its index up to date since the start."""
        return len(self._refreshed) == len(self.experts)

    def open_to(self, asker: Asker) -> list[AnyExpert]:
        return [expert for expert in self.experts if expert.settings.admits(asker)]

    def groups_named(self) -> frozenset[str]:
        return frozenset().union(*(expert.settings.groups_named() for expert in self.experts))

    async def refresh(self, expert: AnyExpert, progress: Progress) -> Refreshed:
        """A source that is down is noted in `faults`, and the other experts go on. A mistake in the config raises."""
        try:
            refreshed = await expert.refresh(progress)
        except Exception as error:
            if isinstance(error, ConfigError) and expert.name not in self._refreshed:
                raise
            if not isinstance(error, AskdeskError):
                log_fault(log, f"{expert.name} failed to refresh", error)
            fault = str(error) if isinstance(error, AskdeskError) else "an unexpected fault, which is in the log"
            if not expert.usable.is_set():
                self.faults[expert.name] = fault
            refreshed = Refreshed("failed", [fault])
        else:
            self.faults.pop(expert.name, None)
            self._refreshed.add(expert.name)
        expert.usable.set()
        return refreshed

    async def keep_fresh(self, expert: AnyExpert, reported: Refreshed) -> None:
        """Refresh it for as long as the bot runs, logging each problem when it appears."""
        while wait := (expert.refresh_seconds if expert.name in self._refreshed else _RETRY_SECONDS):
            await asyncio.sleep(wait)
            known, reported = set(reported.problems), await self.refresh(expert, lambda *_: None)
            for problem in reported.problems:
                if problem not in known:
                    log.warning("%s: %s", expert.name, problem)

    async def close(self) -> None:
        await asyncio.gather(*(expert.close() for expert in self.experts))
