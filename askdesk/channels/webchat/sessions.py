"""Who is on the chat page. The browser holds what the server has signed, and chooses nothing of it."""

import secrets
import time
from dataclasses import dataclass

import jwt
from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from askdesk.settings.tables import WebChatSettings
from askdesk.state.signing import Expired, Forged, Signer
from askdesk.state.webchat import LIFETIME, PageUser

TOKEN_SECONDS = 1800
_TICKET_SECONDS = 60
_VOUCHED_SECONDS = 8 * 3600


class Wish(BaseModel):
    """What the page sends to start a session."""

    browser: str = Field("", max_length=1000)
    """The pass that it was given before, by which an anonymous browser is known again."""
    user_token: str = ""
    afresh: bool = False
    """Leave this user's conversation for a new one."""


class _Vouch(BaseModel):
    sub: str = Field(min_length=1, max_length=200)
    name: str = Field("", max_length=200)
    email: str = Field("", max_length=200)
    groups: list[str] = Field(default_factory=list)


@dataclass(frozen=True)
class Session:
    user: PageUser
    conversation: str


class Sessions:
    def __init__(self, settings: WebChatSettings, signer: Signer, groups: frozenset[str]) -> None:
        self._secret = settings.user_token_secret
        self._signer = signer
        self._groups = groups

    def user(self, wish: Wish) -> tuple[PageUser, str]:
        """With a renewed pass for the browser."""
        try:
            browser = str(self._signer.verify("browser", wish.browser)["b"])
        except (Expired, Forged):
            browser = secrets.token_hex(16)
        user = self._vouched(wish.user_token) if wish.user_token else PageUser(id=f"dl_{browser}")
        return user, self._signer.sign("browser", {"b": browser}, LIFETIME)

    def token(self, session: Session) -> str:
        return self._sign("directline", session, TOKEN_SECONDS)

    def ticket(self, session: Session) -> str:
        """For the WebSocket's address, which proxies log."""
        return self._sign("stream", session, _TICKET_SECONDS)

    def of(self, request: web.Request) -> Session:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise web.HTTPUnauthorized(text="Send the conversation's token.", headers={"WWW-Authenticate": "Bearer"})
        return self._verify("directline", token, request)

    def of_socket(self, request: web.Request) -> Session:
        return self._verify("stream", request.query.get("t", ""), request)

    def _sign(self, purpose: str, session: Session, seconds: float) -> str:
        # Web Chat reads "user", as it does in Azure's tokens.
        claims = {
            "user": session.user.id,
            "c": session.conversation,
            "u": session.user.model_dump(exclude_defaults=True),
        }
        return self._signer.sign(purpose, claims, seconds)

    def _verify(self, purpose: str, token: str, request: web.Request) -> Session:
        try:
            claims = self._signer.verify(purpose, token)
        except Expired:
            raise _denied("TokenExpired", "The token has expired.") from None
        except Forged:
            raise _denied("BadArgument", "The token is not valid.") from None
        session = Session(PageUser.model_validate(claims["u"]), claims["c"])
        if request.match_info.get("conversation", session.conversation) != session.conversation:
            raise _denied("BadArgument", "The token is for another conversation.")
        if session.user.subject and session.user.vouched_until <= time.time():
            raise _denied("TokenExpired", "The host site must vouch for its user again.")
        return session

    def _vouched(self, token: str) -> PageUser:
        if not self._secret:
            raise web.HTTPUnauthorized(text="A user token was sent, but webchat.user_token_secret is not set.")
        try:
            key = jwt.Key.from_secret(self._secret.get_secret_value(), "HS256")
            claims = jwt.decode(token, key, ["HS256"], audience="askdesk", leeway=30, options={"require": ["exp"]})
            vouch = _Vouch.model_validate(claims)
        except (jwt.InvalidTokenError, UnicodeError) as error:
            raise web.HTTPUnauthorized(text=f"The user token is not valid: {error}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            raise web.HTTPUnauthorized(text=f"The user token's {first['loc'][0]}: {first['msg']}.") from None
        return PageUser(
            id=f"dl_{self._signer.digest('user', vouch.sub)}",
            name=vouch.name,
            subject=vouch.sub,
            email=vouch.email,
            groups=tuple(sorted(self._groups & {group.lower() for group in vouch.groups})),
            vouched_until=time.time() + _VOUCHED_SECONDS,
        )


def _denied(code: str, message: str) -> web.HTTPForbidden:
    """In Direct Line's form, which its client reads."""
    body = web.json_response({"error": {"code": code, "message": message}}).text
    return web.HTTPForbidden(text=body, content_type="application/json")
