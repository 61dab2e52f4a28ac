"""An operation in a few lines, which cost a model far fewer tokens than its schemas."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from askdesk.markdown import clip
from experts.openapi.document import Document, Json
from experts.openapi.operations import Operation


@dataclass(frozen=True)
class Signatures:
    document: Document
    hidden: Collection[str]

    def of(self, operation: Operation, most: int) -> str:
        """In as much detail as fits `most` characters."""
        text = self._lines(operation, 1, 0)
        # From shallow to deep: where schemas refer to each other, each level is many times the size of the last.
        for depth, words in ((2, 0), (2, 80), (3, 80), (3, 160), (4, 160), (5, 160)):
            if len(text) > most or len(fuller := self._lines(operation, depth, words)) > most:
                break
            text = fuller
        return clip(text, most)

    def _lines(self, operation: Operation, depth: int, words: int) -> str:
        headline = f"- {operation.name} ({operation.method} {operation.path}) {operation.summary}".strip()
        lines = [f"{headline} {clip(operation.description, words * 2 or 80)}".strip()]
        fields = [
            self._field(name, each.schema, each.required, each.description, depth, words)
            for name, each in operation.parameters.items()
            if each.name not in self.hidden
        ]
        if fields:
            lines.append(f"  parameters: {{{', '.join(fields)}}}")
        if operation.body is not None:
            lines.append(f"  body: {self._type(operation.body, depth, words)}")
        return "\n".join(lines)

    def _field(self, name: str, schema: Any, required: bool, description: Any, depth: int, words: int) -> str:
        note = f" /* {clip(' '.join(str(description).split()), words)} */" if words and description else ""
        return f"{name}{'' if required else '?'}: {self._type(schema, depth - 1, words)}{note}"

    def _type(self, schema: Any, depth: int, words: int) -> str:
        variants = self.document.variants(schema)
        if values := [value for each in variants for value in _values(each)]:
            return "|".join(values[:20]) + ("|…" if len(values) > 20 else "")
        if properties := self.document.properties(schema):
            return self._object(schema, properties, depth, words) if depth > 0 else "object"
        if items := next((each["items"] for each in variants if "items" in each), None):
            return f"[{self._type(items, depth, words) if self._ends(items) else '…'}]"
        kinds = [_kind(each) for each in variants]
        return "|".join(dict.fromkeys(filter(None, kinds))) or "any"

    def _ends(self, items: Any, depth: int = 5) -> bool:
        """A list can be made of itself."""
        inner = next((each["items"] for each in self.document.variants(items) if "items" in each), None)
        return inner is None or (depth > 0 and self._ends(inner, depth - 1))

    def _object(self, schema: Any, properties: Json, depth: int, words: int) -> str:
        whole = self.document.follow(schema)
        choices = [each for each in map(self.document.follow, whole.get("anyOf", ())) if each.get("type") != "null"]
        certain = [whole, *map(self.document.follow, whole.get("allOf", ())), *(choices if len(choices) == 1 else ())]
        required = {name for each in certain for name in each.get("required") or ()}
        fields = [
            self._field(name, each, name in required, each.get("description"), depth, words)
            for name, each in zip(properties, map(self.document.follow, properties.values()), strict=True)
            if name not in self.hidden and not each.get("readOnly")
        ]
        return f"{{{', '.join(fields)}}}"


def _values(schema: Json) -> list[str]:
    if "const" in schema:
        return [json.dumps(schema["const"]) + (f" ({schema['title']})" if "title" in schema else "")]
    return [json.dumps(value, ensure_ascii=False) for value in schema.get("enum", ())]


def _kind(schema: Json) -> str:
    kinds = schema.get("type") or []
    kind = "|".join(each for each in ([kinds] if isinstance(kinds, str) else kinds) if each != "null")
    return f"{kind} ({schema['format']})" if kind == "string" and "format" in schema else kind
