"""Leaving a failing provider alone for a while, so that askers do not each wait for it to fail."""

from time import monotonic

from askdesk.errors import ModelFailure
from askdesk.models.failures import NotCalled

_TOLERATED = 3
_FIRST_SECONDS = 2
_LONGEST_SECONDS = 60


class Backoff:
    def __init__(self) -> None:
        self._failures = 0
        self._pause = self._until = 0.0
        self._reason = ""

    def check(self) -> None:
        if self._failures >= _TOLERATED and monotonic() < self._until:
            raise NotCalled(self._reason)

    def succeeded(self) -> None:
        self._failures, self._pause, self._until = 0, 0, 0

    def failed(self, failure: ModelFailure) -> None:
        self._failures, self._reason = self._failures + 1, str(failure)
        # Calls that were already under way do not make the pause grow.
        if self._failures >= _TOLERATED and monotonic() >= self._until:
            self._pause = min(self._pause * 2 or _FIRST_SECONDS, _LONGEST_SECONDS)
            self._until = monotonic() + self._pause
