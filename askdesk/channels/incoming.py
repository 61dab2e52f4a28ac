"""An activity, reduced to what askdesk uses. It is stored in this form until its turn has ended."""

from hashlib import sha256
from typing import Literal

from pydantic import BaseModel

from askdesk.state.webchat import PageUser

TEAMS = "msteams"
WEB_CHAT = ("webchat", "directline")


class Account(BaseModel, frozen=True):
    id: str = ""
    name: str = ""


class Dropped(BaseModel, frozen=True):
    """A file that came with a message: still at the channel's `url`, or already in our `blob`."""

    name: str
    content_type: str = ""
    url: str = ""
    blob: str = ""


class Thumb(BaseModel, frozen=True):
    verdict: Literal["like", "dislike"]
    comment: str = ""
    answer: str = ""
    """The id of the rated message. Not every client gives one."""


class Incoming(BaseModel, frozen=True):
    via: Literal["local", "channel", "page"]
    """From this machine with no token, from the Bot Framework with a verified one, or from our own Direct Line."""
    type: str
    id: str = ""
    channel: str
    service_url: str = ""
    conversation: str
    conversation_type: str = ""
    team: str = ""
    tenant: str = ""
    shared: bool = False
    sender: Account = Account()
    recipient: Account = Account()
    added: tuple[str, ...] = ()
    text: str = ""
    quoted: str = ""
    files: tuple[Dropped, ...] = ()
    thumb: Thumb | None = None
    locale: str = ""
    timezone: str = ""
    expects_replies: bool = False
    page_user: PageUser | None = None
    origin: str = ""
    """The address at which the asker's browser reaches the bot, where that is known."""

    @property
    def key(self) -> str:
        """Of the conversation's record."""
        return sha256(repr((self.via, self.channel, self.conversation)).encode()).hexdigest()[:32]

    @property
    def user(self) -> str:
        """The key of the sender's records."""
        if self.page_user:
            return self.page_user.key
        if self.via == "local" or self.channel == TEAMS:
            return f"{self.via}:{self.channel}:{self.sender.id}"
        # A Direct Line client can claim any id, and must not get that person's preferences for it.
        return f"{self.key}:{self.sender.id}"

    @property
    def anonymous(self) -> bool:
        return self.channel in WEB_CHAT and not (self.page_user and self.page_user.subject)

    @property
    def command(self) -> str:
        """The text as a command is spelt, so that "/Help" and "help!" are "help"."""
        return " ".join(self.text[:200].lower().split()).removeprefix("/").rstrip(".!?")

    @property
    def says_stop(self) -> bool:
        return self.type == "message" and self.command in ("stop", "cancel")
