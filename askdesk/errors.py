"""The ways things go wrong, told apart by who can put them right."""


class AskdeskError(Exception):
    """An error whose message is fit to show: it names the cause, and holds no secret."""


class ConfigError(AskdeskError):
    """The owner's mistake. The message is one line that names the key and the fix."""


class ExpertError(AskdeskError):
    """An expert's source failed. The model and the asker are both told, so that it is not taken for "not found"."""


class Feedback(AskdeskError):
    """The model's mistake in a tool call. It gets the message and may try again."""


class Refused(AskdeskError):
    """What the asker sent cannot be taken, or is past a limit. The message is for them."""


class ModelFailure(AskdeskError):
    """The model gave no whole answer. The message completes "The language model ..."."""

    would_recur = False
    """The question itself is the cause, so in the history it would make each later turn fail too."""

    @property
    def sentence(self) -> str:
        """With no full stop."""
        return f"The language model {self}"


class StoreError(AskdeskError):
    """Stored state cannot be read or written."""


def how_to_install(extra: str) -> str:
    return f'''in askdesk's clone, run pip install -e ".[{extra}]"'''
