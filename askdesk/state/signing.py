"""The bot's own key, and the tokens and links that it signs."""

import hmac
import secrets
import time
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import jwt

from askdesk.state.records import Records, Stored


class SigningKey(Stored):
    kind: ClassVar[str] = "key"

    secret: str = ""


class Expired(Exception):
    """The token is ours, but too old."""


class Forged(Exception):
    """The token is not ours, or was made for another purpose."""


class Signer:
    def __init__(self, secret: str) -> None:
        self._secret = secret
        self._key = jwt.Key.from_secret(secret, "HS256")

    @classmethod
    async def open(cls, records: Records) -> Self:
        def create(key: SigningKey) -> None:
            key.secret = key.secret or secrets.token_urlsafe(48)

        return cls((await records.update(SigningKey, "signing", create)).secret)

    def sign(self, purpose: str, claims: Mapping[str, Any], seconds: float) -> str:
        return jwt.encode({**claims, "aud": purpose, "exp": int(time.time() + seconds)}, self._key, "HS256")

    def verify(self, purpose: str, token: str) -> dict[str, Any]:
        try:
            return jwt.decode(token, self._key, ["HS256"], audience=purpose)
        except jwt.ExpiredSignatureError:
            raise Expired from None
        except (jwt.InvalidTokenError, UnicodeError):
            raise Forged from None

    def digest(self, *parts: str) -> str:
        """A stable name for `parts`, from which they cannot be worked out."""
        return hmac.new(self._secret.encode(), repr(parts).encode(), "sha256").hexdigest()[:32]
