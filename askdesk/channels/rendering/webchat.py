"""Messages as Web Chat takes them. It shows a citation only if the text ends with a Markdown definition of it."""

import math
import re

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Wire
from askdesk.channels.rendering.renderer import Pace, Part, Renderer, Source, message_entity
from askdesk.markdown import clip, escape


class WebChatRenderer(Renderer):
    most_characters = 60_000

    def __init__(self, incoming: Incoming) -> None:
        interval = 0.06 if incoming.via == "page" else 0.25
        self.pace = Pace(
            interval=interval, status_after=0.5, seconds=math.inf, most_characters=20_000, append_only=False
        )

    def body(self, part: Part) -> str:
        return "\n".join([part.text, "", *map(_definition, part.sources)]) if part.sources else part.text

    def message(self, part: Part) -> Wire:
        activity = super().message(part)
        if part.answer_id:
            # A click sends back the action and nothing that names the message, so the action does.
            thumbs = [
                {"@type": kind, "@id": part.answer_id, "actionStatus": "PotentialActionStatus"}
                for kind in ("LikeAction", "DislikeAction")
            ]
            activity["entities"] = [message_entity(list(map(_claim, part.sources))) | {"potentialAction": thumbs}]
        return activity


def _address(source: Source) -> str:
    return source.markdown_url or f"cite:{source.number}"


def _definition(source: Source) -> str:
    title = re.sub(r'["\\&]', r"\\\g<0>", clip(source.label, 200))
    return f'[{source.number}]: {_address(source)} "{title}"'


def _claim(source: Source) -> Wire:
    appearance: Wire = {"@type": "DigitalDocument", "name": clip(source.label, 200)}
    appearance |= {"url": _address(source)} if source.url else {"text": escape(clip(source.passage.text, 3000))}
    return {"@type": "Claim", "@id": _address(source), "position": str(source.number), "appearance": appearance}
