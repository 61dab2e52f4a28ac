"""Messages as Teams takes them: citation chips, the AI label, thumbs, and buttons."""

import json
from dataclasses import replace
from pathlib import PurePosixPath

from askdesk.channels.incoming import Incoming
from askdesk.channels.line import Wire
from askdesk.channels.rendering.cards import buttons_card, passage_card
from askdesk.channels.rendering.renderer import ADAPTIVE_CARD, Card, Pace, Part, Renderer, Source, message_entity
from askdesk.channels.rendering.teams_markdown import for_teams
from askdesk.markdown import clip
from askdesk.settings.tables import TeamsSettings

_MOST_SUGGESTED = 3
_HERO_CARD = "application/vnd.microsoft.card.hero"
_ICONS = {
    ".pdf": "PDF",
    ".docx": "Microsoft Word",
    ".xlsx": "Microsoft Excel",
    ".csv": "Microsoft Excel",
    ".pptx": "Microsoft PowerPoint",
}


class TeamsRenderer(Renderer):
    def __init__(self, settings: TeamsSettings, incoming: Incoming) -> None:
        self._settings = settings
        self._asker = incoming.sender.id
        self._playground = incoming.via == "local" and incoming.service_url.endswith("/_connector")
        if settings.streaming == "everywhere" or (settings.streaming == "personal" and not incoming.shared):
            # A status takes the one slot of its second, so it is sent only for a wait that is already long.
            self.pace = Pace(interval=1, status_after=2, seconds=settings.stream_seconds, most_characters=10_000)

    def text(self, markdown: str, *, finished: bool = True, shown: str = "") -> str:
        return for_teams(markdown, finished=finished, shown=shown)

    def body(self, part: Part) -> str:
        return part.text

    def message(self, part: Part) -> Wire:
        # Teams shows three suggested actions, and none beside a card.
        if part.buttons and (part.cards or len(part.buttons) > _MOST_SUGGESTED) and not self._playground:
            part = replace(part, cards=(*part.cards, Card(buttons_card(part.buttons), "")), buttons=())
        activity = super().message(part)
        if part.buttons and self._playground:
            # The Agents Playground shows text beside suggested actions as raw Markdown, and ignores Action.Submit.
            hero = {"contentType": _HERO_CARD, "content": {"buttons": activity.pop("suggestedActions")["actions"]}}
            activity.setdefault("attachments", []).append(hero)
        elif part.buttons:
            activity["suggestedActions"]["to"] = [self._asker]
        if part.answer_id:
            entity = message_entity([_claim(source, len(part.sources)) for source in part.sources])
            if label := self._settings.sensitivity_label:
                description = self._settings.sensitivity_description
                entity["usageInfo"] = {"@type": "CreativeWork", "name": label, "description": description}
            activity |= {"entities": [entity], "channelData": {"feedbackLoop": {"type": "default"}}}
        return activity


def _claim(source: Source, sharing: int) -> Wire:
    icon = _ICONS.get(PurePosixPath(source.passage.source).suffix.lower(), "Text")
    appearance: Wire = {
        "@type": "DigitalDocument",
        "name": _clip_utf16(source.label, 80),
        "abstract": _clip_utf16(source.excerpt or source.label, 160),
        "image": {"@type": "ImageObject", "name": icon},
    }
    if source.url:
        appearance["url"] = source.url
    else:
        card = passage_card(source.passage, most=8000 // max(sharing, 4))
        appearance |= {"text": json.dumps(card, ensure_ascii=False), "encodingFormat": ADAPTIVE_CARD}
    return {"@type": "Claim", "position": source.number, "appearance": appearance}


def _clip_utf16(text: str, most: int) -> str:
    """Teams counts an emoji as two, and refuses the whole message for one too many."""
    text = clip(text, most)
    while len(text.encode("utf-16-le", errors="replace")) > 2 * most:
        text = clip(text, len(text) - 1)
    return text
