"""What the bot says about itself, in a chat as in the terminal."""

from collections.abc import Sequence

from askdesk.asker import Asker
from askdesk.brain.panel import AnyExpert
from askdesk.markdown import escape

NO_ACCESS = "I have nothing that is open to you here. Sign in with your company account, or ask the bot's owner."


def label(expert: str) -> str:
    return f"**{escape(expert)}**"


def describe_experts(experts: Sequence[AnyExpert], asker: Asker) -> str:
    if not experts:
        return NO_ACCESS
    lines = []
    for expert in experts:
        tries = " or ".join(f"“{escape(example)}”" for example in expert.examples(asker)[:2])
        about = escape(expert.description.rstrip("."))
        lines.append(f"- {label(expert.name)}: {about}." + (f" Try {tries}" if tries else ""))
    pick = f"To pick an expert yourself, start with its name: `{experts[0].name}, …`"
    return "\n".join(["Ask in your own words, and I pick the experts that know:", "", *lines, "", pick])
