"""A description as plain data, whose schemas are all in one dialect of JSON Schema."""

import json
import re
from typing import Any
from urllib.parse import unquote

import yaml

from askdesk.errors import ExpertError

Json = dict[str, Any]
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


class _Loader(yaml.CSafeLoader):
    """OpenAPI is YAML 1.2, in which NO, on, 12:30 and 2024-01-01 are text."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _pattern in [
    ("bool", "[Tt]rue|[Ff]alse"),
    ("int", r"-?(0|[1-9]\d*)"),
    ("float", r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?"),
]:
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


class Document:
    def __init__(self, content: bytes) -> None:
        try:
            is_json = content.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
            # Through JSON, so that keys are text and YAML's aliases are separate copies.
            root = json.loads(content if is_json else json.dumps(yaml.load(content, _Loader), default=str))
        except (ValueError, yaml.YAMLError) as error:
            raise ExpertError(f"is neither JSON nor YAML: {' '.join(str(error).split())[:200]}") from None
        if not isinstance(root, dict) or not {"swagger", "openapi"} & set(root) or not root.get("paths"):
            raise ExpertError("is not a Swagger 2.0 or OpenAPI 3 description with paths")
        self.root: Json = root
        self.outside_references = 0
        self._modernise(root)

    def follow(self, node: Any) -> Json:
        """What a node stands for, past any $ref. One that leads nowhere, or only to itself, stands for anything."""
        for _ in range(20):
            if not isinstance(node, dict) or not isinstance(node.get("$ref"), str):
                return node if isinstance(node, dict) else {}
            beside = {key: value for key, value in node.items() if key != "$ref"}
            node = self._target(node["$ref"])
            node = node | beside if isinstance(node, dict) else None
        return {}

    def variants(self, schema: Any) -> list[Json]:
        """A schema, and those that it is combined from, each once."""
        found, waiting, seen = [], [schema], set()
        while waiting:
            node = waiting.pop()
            if (key := str(node["$ref"]) if isinstance(node, dict) and "$ref" in node else id(node)) not in seen:
                seen.add(key)
                found.append(node := self.follow(node))
                waiting += reversed([*node.get("allOf", ()), *node.get("anyOf", ())])
        return found

    def properties(self, schema: Any) -> Json:
        return {name: it for each in self.variants(schema) for name, it in each.get("properties", {}).items()}

    def property_names(self, schemas: list[Any]) -> set[str]:
        """At any depth."""
        names: set[str] = set()
        seen: set[int] = set()
        while schemas := [each for each in schemas if id(each) not in seen]:
            seen.update(map(id, schemas))
            properties = [self.properties(schema) for schema in schemas]
            names.update(*properties)
            items = [each.get("items") for schema in schemas for each in self.variants(schema)]
            schemas = items + [schema for each in properties for schema in each.values()]
        return names

    def _target(self, reference: str) -> Any:
        node: Any = self.root if reference.startswith("#/") else None
        for step in reference.split("/")[1:]:
            step = unquote(step).replace("~1", "/").replace("~0", "~")
            node = {str(place): each for place, each in enumerate(node)} if isinstance(node, list) else node
            node = node.get(step) if isinstance(node, dict) else None
        return node

    def _modernise(self, node: Any) -> None:
        if isinstance(node, list):
            for each in node:
                self._modernise(each)
        elif isinstance(node, dict):
            self._modernise(list(node.values()))
            if isinstance(node.get("$ref"), str) and self._target(node["$ref"]) is None:
                self.outside_references += 1
                del node["$ref"]
            _modernise_keywords(node)
            if isinstance(properties := node.get("properties"), dict):
                self._modernise_required(node, properties)

    def _modernise_required(self, schema: Json, properties: Json) -> None:
        for each in properties.values():
            if isinstance(each, dict) and isinstance(each.get("required"), bool):
                del each["required"]
        if isinstance(schema.get("required"), list):  # What only the server writes is not required of a request.
            schema["required"] = [n for n in schema["required"] if not self.follow(properties.get(n)).get("readOnly")]


def _modernise_keywords(schema: Json) -> None:
    if schema.get("type") == "file":
        schema["type"] = "string"
    if isinstance(schema.get("type"), str) and schema["type"] not in _TYPES:  # Such as "int". The server will check it.
        del schema["type"]
    if isinstance(schema.get("items"), list):
        schema["items"] = {"anyOf": schema["items"]} if schema["items"] else {}
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("oneOf"), list):  # Real descriptions' alternatives often overlap.
        schema.setdefault("anyOf", schema.pop("oneOf"))
