"""Reading the asker's reply to an AskUser step."""

from collections.abc import Sequence

from askdesk.brain.confirmation import is_no, is_yes


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).strip(".!")


def cancels(reply: str) -> bool:
    return _bare(reply).removeprefix("/") in ("cancel", "stop")


def chosen(reply: str, choices: Sequence[str]) -> str | None:
    """The choice as the owner spelt it."""
    by_spelling = {_bare(choice): choice for choice in choices}
    meaning = "yes" if is_yes(reply) else "no" if is_no(reply) else ""
    return by_spelling.get(_bare(reply)) or by_spelling.get(meaning)
