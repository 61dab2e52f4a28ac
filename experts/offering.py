"""Someone else's tools, in the form that providers take. One tool that they refuse fails the whole request."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any
from zlib import crc32

from askdesk.markdown import clip
from experts.arguments import is_pattern

_COMBINING = ("allOf", "anyOf", "oneOf")
_BY_NAME = ("properties", "$defs", "definitions")


def tool_name(name: str) -> str:
    """In the form that providers hold a tool's name to."""
    return re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_")[:64]


def tool_names(expert: str, names: Iterable[str]) -> list[str]:
    """Each is EXPERT_NAME. Where that loses what told two apart, a checksum of the name does."""
    whole = [f"{expert}_{name}" for name in names]
    plain = [tool_name(each) for each in whole]
    uses = Counter(plain)
    return [
        short if uses[short] == 1 or short == full else f"{short[:55]}_{crc32(full.encode()):08x}"
        for full, short in zip(whole, plain, strict=True)
    ]


def offered(schema: Mapping[str, Any]) -> dict[str, Any]:
    """OpenAI wants one plain object, with `properties`. It may allow more than `schema`, which is what is checked."""
    whole: dict[str, Any] = _mended(dict(schema))
    parts = [part for key in _COMBINING for part in whole.get(key, ()) if isinstance(part, dict)]
    properties = {name: each for part in [*parts, whole] for name, each in part.get("properties", {}).items()}
    kept = {key: value for key, value in whole.items() if key not in (*_COMBINING, "enum", "not")}
    return kept | {"type": "object", "properties": properties}


def fault_in(schema: Mapping[str, Any]) -> str:
    """Where a schema is not valid, and why. Empty if it can be offered."""
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(_mended(dict(schema)))
    except SchemaError as error:
        return f"{'.'.join(map(str, error.path))}: {clip(error.message, 200)}"
    return ""


def _mended(schema: Any) -> Any:
    """With one schema for each list's `items`, and no pattern in JavaScript's own syntax."""
    if isinstance(schema, list):
        return [_mended(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    mended = dict(schema)
    for key, value in schema.items():
        if key in _BY_NAME and isinstance(value, dict):
            mended[key] = {name: _mended(each) for name, each in value.items()}
        elif key in (*_COMBINING, "items", "prefixItems", "additionalProperties"):
            mended[key] = _mended(value)
    if isinstance(items := mended.get("items"), list):
        mended["items"] = {"anyOf": items} if items else {}
    if "array" in str(schema.get("type")):
        mended.setdefault("items", {})
    if not is_pattern(schema.get("pattern", "")):
        del mended["pattern"]
    return mended
