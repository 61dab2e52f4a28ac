"""What a renderer is given, and the plain renderer, for the Emulator and any channel that has none of its own."""

from dataclasses import dataclass
from urllib.parse import quote

from askdesk.channels.line import Wire
from askdesk.events import Passage
from askdesk.markdown import clip, escape

ADAPTIVE_CARD = "application/vnd.microsoft.card.adaptive"


@dataclass(frozen=True)
class Source:
    number: int
    passage: Passage
    url: str = ""
    """Without one, the passage itself is shown."""

    @property
    def label(self) -> str:
        return " ".join(self.passage.label.split())

    @property
    def excerpt(self) -> str:
        return " ".join((self.passage.quote or self.passage.text[:2000]).split())

    @property
    def markdown_url(self) -> str:
        return quote(self.url, safe="%/:=&?~#+!$,;@")


@dataclass(frozen=True)
class Card:
    content: Wire
    markdown: str
    """Sent in its place if the channel refuses the card."""


@dataclass(frozen=True)
class Part:
    """What goes into one message."""

    text: str = ""
    sources: tuple[Source, ...] = ()
    cards: tuple[Card, ...] = ()
    buttons: tuple[str, ...] = ()
    answer_id: str = ""
    """Set on the parts of an answer, which are labelled and can be rated."""


@dataclass(frozen=True)
class Pace:
    """How a channel lets a message be streamed."""

    interval: float
    """From the reply to one request until the next."""
    status_after: float
    seconds: float
    """How long a stream may stay open."""
    most_characters: int
    """The rest waits for the final message."""
    append_only: bool = True


class Renderer:
    pace: Pace | None = None
    most_characters = 20_000

    def text(self, markdown: str, *, finished: bool = True, shown: str = "") -> str:
        """Markdown as the channel can show it. It agrees with `shown`, which is what a stream has sent of it."""
        return markdown

    def message(self, part: Part) -> Wire:
        activity: Wire = {"type": "message", "textFormat": "markdown", "text": self.body(part)}
        if part.cards:
            activity["attachments"] = [attachment(card.content) for card in part.cards]
        if part.buttons:
            actions = [{"type": "imBack", "title": title, "value": title} for title in part.buttons]
            activity["suggestedActions"] = {"actions": actions}
        return activity

    def body(self, part: Part) -> str:
        return with_sources_listed(part)


def attachment(card: Wire) -> Wire:
    return {"contentType": ADAPTIVE_CARD, "content": card}


def with_sources_listed(part: Part) -> str:
    def entry(source: Source) -> str:
        label = escape(clip(source.label, 200)).replace("]", "\\]")
        if source.url:
            return f"- \\[{source.number}\\] [{label}]({source.markdown_url})"
        return f"- \\[{source.number}\\] {label}: “{escape(clip(source.excerpt, 300))}”"

    return "\n".join([part.text, "", "**Sources**", "", *map(entry, part.sources)]) if part.sources else part.text


def message_entity(claims: list[Wire]) -> Wire:
    """A message may have only one. Web Chat knows it for the message's own by its empty id."""
    entity: Wire = {"type": "https://schema.org/Message", "@type": "Message", "@context": "https://schema.org"}
    return entity | {"@id": "", "additionalType": ["AIGeneratedContent"]} | ({"citation": claims} if claims else {})
