"""The model's own question to the asker. It pauses the turn as an expert's does."""

from pydantic import BaseModel, Field, ValidationError

from askdesk.brain.confirmation import is_button
from askdesk.brain.elements import as_data
from askdesk.brain.guard import looks_like_a_link
from askdesk.brain.notes import Asked, OpenCall
from askdesk.expert import Tool

_COMMANDS = ("/", "@", "forget ", "remember ")


class _Arguments(BaseModel):
    question: str = Field(min_length=1, max_length=1000, description="One short question, in the asker's language")
    choices: list[str] = Field([], description="Two to five short answers, if there are so few. They become buttons")


ASK = Tool.of(
    "ask_user",
    "Ask the asker what they mean, and wait for the reply. Only when the question has several readings, nothing in "
    "the conversation tells which, and one short answer cannot cover them all. Never to ask for permission.",
    _Arguments,
)


def ask(call: OpenCall) -> None:
    try:
        asked = _Arguments.model_validate(call.arguments)
    except ValidationError:
        call.result = "Error: bad arguments. Give a short question, and any choices as a list of texts."
        return
    choices = dict.fromkeys(" ".join(each.split()) for each in asked.choices)
    call.asked = Asked(expert=ASK.name, question=asked.question, choices=tuple(filter(_is_plain, choices))[:6])


def hear(call: OpenCall, reply: str) -> None:
    call.result = f"The asker replied: {as_data(reply)}\nIf that is a new question, answer it instead."


def _is_plain(choice: str) -> bool:
    """A click sends it as the asker's own words."""
    command = is_button(choice) or choice.lower().startswith(_COMMANDS) or choice.lower() in ("new", "new chat")
    return 0 < len(choice) <= 80 and not command and not looks_like_a_link(choice)
