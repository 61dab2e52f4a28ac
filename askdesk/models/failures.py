"""Turning whatever a provider raised into a reason that the asker can be told."""

import logging
import re

from aiohttp import ClientConnectorError
from langchain_core import exceptions

from askdesk.errors import ModelFailure

log = logging.getLogger(__name__)


class Outage(ModelFailure):
    """The provider is the cause, not the request, so another model may do better."""


class NotCalled(Outage):
    """No request went out."""


class Resting(NotCalled):
    @property
    def sentence(self) -> str:
        return str(self).rstrip(".")


class Filtered(ModelFailure):
    would_recur = True

    def __init__(self) -> None:
        super().__init__("was stopped by the provider's content filter")


class TooLong(ModelFailure):
    would_recur = True

    def __init__(self) -> None:
        super().__init__("cannot take a question this long")


_REASONS: list[tuple[type[Exception] | tuple[type[Exception], ...], str]] = [
    ((TimeoutError, exceptions.ModelTimeoutError), "did not answer in time"),
    (exceptions.ModelRateLimitError, "is over its rate limit or quota"),
    (exceptions.ModelAuthenticationError, "refused this bot's credentials"),
    (exceptions.ModelPermissionDeniedError, "refused this bot's credentials"),
    (exceptions.ModelNotFoundError, "was not found under its configured name and address"),
    (exceptions.IncompleteStreamError, "broke off before it had finished"),
    (exceptions.ModelConnectionError, "could not be reached"),
]


def explain(error: Exception, *, log_detail: bool) -> ModelFailure:
    """The provider's own message can quote the key or the question, so it is logged only if the owner wants that."""
    code = str(getattr(error, "code", None) or "")
    log.warning(
        "The model failed: %s, status %s, code %s, parameter %s%s",
        type(error).__name__,
        getattr(error, "status_code", None),
        code or None,
        getattr(error, "param", None),
        f": {error}" if log_detail and not isinstance(error, exceptions.ModelAuthenticationError) else "",
    )
    if "content_filter" in code or (isinstance(error, ValueError) and "content_filter" in str(error)):
        return Filtered()
    if isinstance(error, exceptions.ContextOverflowError) or re.search(
        r"context[ _](size|length|window)", f"{code} {error}"
    ):
        return TooLong()
    if type(error).__module__.startswith("azure."):
        return Outage("could not be signed in to with Entra ID")
    if _never_connected(error):
        return Outage("could not be reached")
    if re.search(r"not support (tool|function)|tools? (param|choice)\W.*requires", str(error), re.IGNORECASE):
        return ModelFailure('cannot call tools (its settings need tools = "text")')
    if isinstance(error, exceptions.ModelNotFoundError):
        log.warning("Check the model's name, and its base_url, which for most servers ends in /v1")
    elif isinstance(error, exceptions.ModelInvalidRequestError):
        return ModelFailure("refused the request")
    return Outage(next((reason for kind, reason in _REASONS if isinstance(error, kind)), "is having a fault"))


def _never_connected(error: BaseException | None) -> bool:
    """The SDK's aiohttp transport reports a refused connection, or an unknown host, as a time-out."""
    return error is not None and (isinstance(error, ClientConnectorError) or _never_connected(error.__cause__))
