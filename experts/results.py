"""What someone else's code or service gave back, as text of a size that a model can take."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from askdesk.logs import SHORTEST_SECRET

MOST_CHARACTERS = 12_000
_SECRET_NAME = re.compile(r"key|token|secret|pass|pwd|auth|cookie|cred|sig|session|code|app_?id|conn|dsn|hook", re.I)
_SECRET_SHAPE = re.compile(r"(?=[\w-]*\d)(?=[\w-]*[^\W\d_])[\w-]{12}|\w{20}|:[^/]*@|=")


def as_text(value: object, most: int = MOST_CHARACTERS) -> str:
    """Lists are cut first, so that the data stays whole JSON. Each cut is stated where it was made."""
    if isinstance(value, str):
        return _cut(value, most)
    data = to_jsonable_python(value, fallback=str, bytes_mode="base64")
    text = json.dumps(data, ensure_ascii=False)
    for items in (200, 100, 50, 25, 12, 6, 3, 1):
        if len(text) <= most:
            break
        text = json.dumps(_shortened(data, items), ensure_ascii=False)
    return _cut(text, most)


def secrets_among(settings: Mapping[str, SecretStr], environment: Mapping[str, str]) -> list[str]:
    """A header or variable may also hold a version or a tenant's name, and blanking that would spoil the results."""
    values = {name: each.get_secret_value() for name, each in settings.items()}
    return [
        value
        for name, value in values.items()
        if _SECRET_NAME.search(name) or _SECRET_SHAPE.search(value) or value.rpartition(" ")[2] in environment.values()
    ]


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Services echo credentials, above all in their errors. "Bearer abc" may come back as "abc"."""
    for secret in secrets:
        token = secret.strip().rpartition(" ")[2]
        telling = token if len(token) >= SHORTEST_SECRET else secret.strip()
        if len(telling) >= SHORTEST_SECRET:
            text = re.sub("".join(map(_spellings, telling)), "(secret)", text)
    return text


def _spellings(character: str) -> str:
    """As it is, in JSON and in an address. .NET writes the + of a base64 key as \\u002B, and Java its = as \\u003d."""
    if character.isascii() and character.isalnum():
        return character
    in_address = "".join(f"%(?i:{byte:02x})" for byte in character.encode()) + r"|\+" * (character == " ")
    in_json = re.escape(json.dumps(character)[1:-1].replace("/", "\\/"))
    return rf"(?:{in_address}|\\u(?i:{ord(character):04x})|{in_json}|{re.escape(character)})"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n(Cut: only {most:,} of {len(text):,} characters are shown.)"


def _shortened(data: Any, items: int) -> Any:
    if isinstance(data, dict):
        return {key: _shortened(value, items) for key, value in data.items()}
    if isinstance(data, list):
        notice = [f"(Cut: only {items:,} of {len(data):,} items are shown.)"] if len(data) > items else []
        return [_shortened(each, items) for each in data[:items]] + notice
    return _cut(data, max(1000, items * 50)) if isinstance(data, str) else data
