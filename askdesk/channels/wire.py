"""Reading an activity off the wire.

botbuilder's own parser drops every field of an entity but its type, and answers 500 to JSON of the wrong shape.
"""

import html
import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from askdesk.channels.incoming import TEAMS, Account, Dropped, Incoming, Thumb
from askdesk.channels.teams_html import REPLY, emoji_in, quotes_in, with_addresses
from askdesk.markdown import clip

MOST_BYTES = 1_000_000
_TEAMS_FILE = "application/vnd.microsoft.teams.file.download.info"
_TEAMS_EMOJI = re.compile(r"https://statics\.(\w+\.)?teams\.")
"""Each emoji of a message comes as an attached image from there."""
_MOST_QUOTED = 4000

Short = Annotated[str, Field(max_length=1000)]
Needed = Annotated[str, Field(min_length=1, max_length=1000)]


class Malformed(Exception):
    """The body is no activity. The message names the field."""


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, part: Any) -> Any:
        return {key: value for key, value in part.items() if value is not None} if isinstance(part, dict) else part


class _Account(_Part):
    id: Short = ""
    name: Short = ""


class _Conversation(_Part):
    id: Needed
    conversation_type: Short = ""
    is_group: bool = False
    tenant_id: Short = ""


class _Attachment(_Part):
    content_type: Short = ""
    content_url: str = ""
    name: Short = ""
    content: Any = None


class Content(_Part):
    """The fields that are the sender's to choose. Nothing else is read from what a browser posts."""

    type: Needed
    text: str = ""
    name: Short = ""
    value: Any = None
    locale: Short = ""
    local_timezone: Short = ""
    entities: list[dict[str, Any]] = Field(default_factory=list)
    channel_data: Any = None

    def entity(self, kind: str) -> list[dict[str, Any]]:
        return [each for each in self.entities if kind in (each.get("type"), each.get("@type"))]

    def thumb(self, reply_to: str = "") -> Thumb | None:
        if self.type == "invoke" and self.name == "message/submitAction":
            reaction = text_at(self.value, "actionValue", "reaction")
            if text_at(self.value, "actionName") == "feedback" and reaction in ("like", "dislike"):
                comment = _comment(text_at(self.value, "actionValue", "feedback"))
                return Thumb(verdict="like" if reaction == "like" else "dislike", comment=comment, answer=reply_to)
        if self.type == "event" and self.name == "webchat:activity-status/feedback":
            for action in self.entity("LikeAction"):
                return Thumb(verdict="like", answer=text_at(action, "@id"))
            for action in self.entity("DislikeAction"):
                return Thumb(verdict="dislike", answer=text_at(action, "@id"))
        return None


class _Activity(Content):
    id: Short = ""
    channel_id: Needed
    service_url: Short = ""
    conversation: _Conversation
    sender: _Account = Field(alias="from")
    recipient: _Account = Field(default_factory=_Account)
    reply_to_id: Short = ""
    members_added: list[_Account] = Field(default_factory=list)
    attachments: list[_Attachment] = Field(default_factory=list)
    delivery_mode: Short = ""

    def html_copy(self) -> str:
        copies = (each.content for each in self.attachments if each.content_type == "text/html")
        return next((each for each in copies if isinstance(each, str)), "")


def read_content(body: bytes) -> Content:
    try:
        return Content.model_validate_json(body)
    except ValidationError as error:
        raise malformed(error) from None


def read_activity(body: bytes, via: Literal["local", "channel"]) -> Incoming:
    try:
        activity = _Activity.model_validate_json(body)
    except ValidationError as error:
        raise malformed(error) from None
    if activity.type == "message" and not activity.sender.id:
        raise Malformed("from.id: Field required")
    place, client = activity.conversation, next(iter(activity.entity("clientInfo")), None)
    teams = activity.channel_id == TEAMS
    # Older Teams activities say that a chat is shared only by the form of its id.
    shared = place.conversation_type != "personal" if place.conversation_type else teams and place.id.startswith("19:")
    return Incoming(
        via=via,
        type=activity.type,
        id=activity.id,
        channel=activity.channel_id,
        service_url=activity.service_url,
        conversation=place.id,
        conversation_type=place.conversation_type,
        team=text_at(activity.channel_data, "team", "id"),
        tenant=(place.tenant_id or text_at(activity.channel_data, "tenant", "id")).lower(),
        shared=shared or place.is_group,
        sender=Account(id=activity.sender.id, name=activity.sender.name),
        recipient=Account(id=activity.recipient.id, name=activity.recipient.name),
        added=tuple(each.id for each in activity.members_added),
        text=(_teams_text(activity) if teams else activity.text).strip(),
        quoted=_quoted(activity) if teams else "",
        files=tuple(filter(None, map(_dropped, activity.attachments))),
        thumb=activity.thumb(activity.reply_to_id),
        locale=activity.locale or text_at(client, "locale"),
        timezone=activity.local_timezone or text_at(client, "timezone"),
        expects_replies=activity.delivery_mode == "expectReplies",
    )


def text_at(value: Any, *path: str) -> str:
    """The text at a path in JSON of any shape, or nothing."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def malformed(error: ValidationError) -> Malformed:
    first = error.errors(include_input=False)[0]
    return Malformed(f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}")


def _comment(feedback: str) -> str:
    """Teams wraps it in JSON, and the Agents Playground does not."""
    try:
        wrapped = json.loads(feedback)
    except (ValueError, RecursionError):
        wrapped = None
    comment = text_at(wrapped, "feedbackText") if isinstance(wrapped, dict) else feedback
    return clip(comment.encode(errors="replace").decode(), _MOST_QUOTED)


def _teams_text(activity: _Activity) -> str:
    """Without the mention of the bot. botbuilder's way also deletes the bot's name wherever it is a word."""
    text = activity.text
    for mention in activity.entity("mention")[:100]:
        if text_at(mention, "mentioned", "id") == activity.recipient.id and text_at(mention, "text"):
            before, _, after = text.partition(text_at(mention, "text"))
            text = before + (after if before.strip() else re.sub(r"^(\s|&nbsp;)*[,:]", "", after))
    text = re.sub(r"<at\b[^<>]{0,100}>([^<>]{0,200})</at>", r"\1", text)
    text = re.sub(r"<quoted\b[^<>]{0,200}>", "", text)
    if REPLY in text:
        before, _, rest = text.partition("<blockquote")
        text = before + rest.partition("</blockquote>")[2]
    # Teams writes these as entities even in plain text. Others, as in "?a=1&copy=2", are what the asker typed.
    text = re.sub(r"&(?:amp|lt|gt|quot|nbsp|#39|#160);", lambda found: html.unescape(found[0]), text)
    text, markup = text.replace("\xa0", " ").strip(), activity.html_copy()
    return with_addresses(text, markup) if text else emoji_in(markup)


def _quoted(activity: _Activity) -> str:
    quotes = [
        (text_at(each, "quotedReply", "senderName"), text_at(each, "quotedReply", "preview"))
        for each in activity.entity("quotedReply")
    ]
    if not any(words for _, words in quotes):
        markup = next((each for each in (activity.html_copy(), activity.text) if REPLY in each), "")
        quotes = quotes_in(markup) if markup else []
    return clip("\n".join(f"{who}: {words}" if who else words for who, words in quotes if words), _MOST_QUOTED)


def _dropped(attachment: _Attachment) -> Dropped | None:
    if attachment.content_type == _TEAMS_FILE:
        return Dropped(name=attachment.name, url=text_at(attachment.content, "downloadUrl")[:8000])
    if not attachment.content_url or attachment.content_type.startswith("application/vnd.microsoft.card"):
        return None
    if _TEAMS_EMOJI.match(attachment.content_url):
        return None
    name = attachment.name or ("image" if attachment.content_type.startswith("image/") else "file")
    return Dropped(name=name, content_type=attachment.content_type, url=attachment.content_url[:8000])
