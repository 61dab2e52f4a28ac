"""From the model's arguments to the request that goes out: bound, checked and encoded."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

from aiohttp import FormData
from pydantic import BaseModel

from askdesk.asker import Asker
from askdesk.errors import Feedback
from experts.arguments import bound_value, check_arguments
from experts.openapi.document import Document, Json
from experts.openapi.operations import FORM, MULTIPART, Operation, Parameter
from experts.openapi.settings import ApiSettings

_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
Pair = tuple[str, str | list[str]]
"""A list goes out with commas between its items, and only a comma inside one is encoded."""


class Request(BaseModel):
    """All of it but the credentials."""

    method: str
    url: str
    """Encoded, and without its query."""
    query: list[Pair]
    headers: dict[str, str]
    body: Any = None
    media_type: str = ""

    def address(self, credentials: Mapping[str, str]) -> str:
        query = "&".join(f"{_encoded(name)}={_encoded(value)}" for name, value in [*self.query, *credentials.items()])
        return f"{self.url}?{query}" if query else self.url

    def shown(self) -> dict[str, object]:
        """Each value under a name, as the asker is to see it."""
        values: dict[str, object] = {}
        headers = [(f"{name} (header)", value) for name, value in self.headers.items()]
        for name, value in [*self.query, *headers, *(() if self.body is None else _leaves("", self.body))]:
            while name in values:
                name += " (also)"
            values[name] = value
        return values

    def content(self) -> tuple[Any, dict[str, str]]:
        """The body for aiohttp, and its header."""
        body, header = self.body, {"Content-Type": self.media_type}
        if body is None:
            return None, {}
        if self.media_type in (FORM, MULTIPART) and isinstance(body, dict):
            fields = _exploded(body)
            if self.media_type == MULTIPART:
                return FormData(fields, default_to_multipart=True), {}
            return urlencode(fields).encode(), header
        return (json.dumps(body) if "json" in self.media_type else _text(body)).encode(), header


def prepare(document: Document, operation: Operation, given: Json, own: ApiSettings, asker: Asker) -> Request:
    """`given` holds the model's `parameters`, and perhaps a `body`."""
    _refuse_among(_keys(given), own.bind)
    arguments = _bound(document, operation, given, own.bind, asker)
    check_arguments(_schema(document, operation), arguments)
    values, body = arguments["parameters"], arguments.get("body")
    if isinstance(body, dict):
        for name in sorted(operation.styled.keys() & body.keys()):
            body.update(_fields(operation.styled[name], body.pop(name)))
    path, headers = operation.path, {}
    query: list[Pair] = []
    cookies: list[Pair] = []
    for key, value in values.items():
        parameter = operation.parameters[key]
        if parameter.place == "path":
            path = path.replace(f"{{{parameter.name}}}", _segment(parameter, value))
        elif parameter.place == "header":
            headers[parameter.name] = _SEPARATORS.get(parameter.style, ",").join(_items(parameter, value))
        else:
            (query if parameter.place == "query" else cookies).extend(_pairs(parameter, value))
    _refuse_among((name for name, _ in query), own.query)  # The keys of an object become parameters of their own.
    if cookies:
        headers["Cookie"] = "; ".join(f"{_encoded(name)}={_encoded(value)}" for name, value in cookies)
    if not all(map(str.isprintable, headers.values())):
        raise Feedback("a header cannot hold a line break or a control character")
    # Descriptions tell operations on one path apart with a query, or with a fragment that is not sent.
    path, _, fixed = path.partition("#")[0].partition("?")
    query[:0] = parse_qsl(fixed, keep_blank_values=True)
    url = quote(own.base_url + path, safe="/:%@,;=$&+!*'()[]")
    return Request(
        method=operation.method, url=url, query=query, headers=headers, body=body, media_type=operation.media_type
    )


def _refuse_among(given: Iterable[str], ours: Iterable[str]) -> None:
    if forged := set(map(str.lower, given)) & set(map(str.lower, ours)):
        raise Feedback(f"{', '.join(sorted(forged))} is filled in for you: leave it out")


def _bound(document: Document, operation: Operation, given: Json, bind: Mapping[str, str], asker: Asker) -> Json:
    values = {name: value for name, value in given["parameters"].items() if value is not None}
    body = given.get("body")
    for key, parameter in operation.parameters.items():
        if parameter.name in bind:
            values[key] = bound_value(bind[parameter.name], asker)
    if body is None and bind.keys() & document.properties(operation.body).keys():
        body = {}
    _check_shape(document, operation, body)
    has_body = bool(body) if operation.body is None else body is not None
    schema = _schema(document, operation)
    arguments: Json = _bind(
        document, {"parameters": values} | ({"body": body} if has_body else {}), schema, bind, asker
    )
    if operation.method in ("PUT", "PATCH"):  # An object added to their body would change what nobody asked to change.
        schema = {"properties": {"parameters": schema["properties"]["parameters"]}}
    for name in bind:
        if name not in _keys(arguments) and (roomy := _with_room(document, arguments, schema, name)):
            arguments = _bind(document, roomy, schema, bind, asker)
    return arguments


def _with_room(document: Document, value: Any, schema: Any, name: str, depth: int = 3) -> Json | None:
    """With the object that holds the field `name`. A filter that is left out would find everyone's data."""
    properties, value = document.properties(schema), {} if value is None else value
    if not isinstance(value, dict) or document.follow(schema).get("readOnly"):
        return None
    if name in properties:
        return value
    for key, each in properties.items() if depth else ():
        if (inner := _with_room(document, value.get(key), each, name, depth - 1)) is not None:
            return value | {key: inner}
    return None


def _check_shape(document: Document, operation: Operation, body: Any) -> None:
    """A schema may list fields and never say "object". Text in their place would get past every check and binding."""
    takes_lists = any("items" in each for each in document.variants(operation.body))
    if (isinstance(body, str) or (isinstance(body, list) and not takes_lists)) and document.properties(operation.body):
        raise Feedback("body should be an object")
    if isinstance(body, dict | list) and not re.search(f"json|{FORM}|{MULTIPART}|^$", operation.media_type):
        raise Feedback(f"this operation takes {operation.media_type}, which can only be sent as text")


def _schema(document: Document, operation: Operation) -> Json:
    parameters = {
        "properties": {name: each.schema for name, each in operation.parameters.items()},
        "required": [name for name, each in operation.parameters.items() if each.required],
        "additionalProperties": False,
    }
    properties = {"parameters": parameters} | ({} if operation.body is None else {"body": operation.body})
    own = {"properties": properties, "required": ["body"] * operation.body_required, "additionalProperties": False}
    return {key: value for key, value in document.root.items() if key[0] != "$"} | own  # What its $refs point into.


def _keys(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _keys(each)


def _bind(document: Document, value: Any, schema: Any, bind: Mapping[str, str], asker: Asker) -> Any:
    if isinstance(value, list):
        items: Json = next((each["items"] for each in document.variants(schema) if "items" in each), {})
        return [_bind(document, each, items, bind, asker) for each in value]
    if not isinstance(value, dict):
        return value
    properties = document.properties(schema)
    bound = {name: bound_value(binding, asker) for name, binding in bind.items() if name in properties}
    return {name: _bind(document, each, properties.get(name), bind, asker) for name, each in value.items()} | bound


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # 42.0 passes for an integer, but not in a server's eyes.
        return str(int(value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _encoded(value: str | list[str]) -> str:
    return quote(value, safe="") if isinstance(value, str) else ",".join(map(_encoded, value))


def _items(parameter: Parameter, value: Any) -> list[str]:
    if parameter.style == "json":
        return [json.dumps(value)]
    if isinstance(value, dict) and parameter.explode:
        return [f"{key}={_text(each)}" for key, each in value.items()]
    if isinstance(value, dict):
        return [_text(each) for pair in value.items() for each in pair]
    return [_text(each) for each in (value if isinstance(value, list) else [value])]


def _pairs(parameter: Parameter, value: Any) -> list[Pair]:
    name, style, items = parameter.name, parameter.style, _items(parameter, value)
    if isinstance(value, dict) and style == "deepObject":
        return [(key, _text(each)) for key, each in _bracketed(name, value)]
    if isinstance(value, dict) and parameter.explode and style != "json":
        return [*_exploded(value)]
    if parameter.explode or len(items) == 1:
        return [(name, each) for each in items]
    return [(name, _SEPARATORS[style].join(items) if style in _SEPARATORS else items)]


def _exploded(fields: Json) -> list[tuple[str, str]]:
    """A list's name is repeated for each item, and a null is left out."""
    listed = ((name, value if isinstance(value, list) else [value]) for name, value in fields.items())
    return [(name, _text(each)) for name, values in listed for each in values if each is not None]


def _fields(field: Parameter, value: Any) -> Json:
    """What takes the place of a form's field."""
    if field.style == "deepObject":
        return dict(_bracketed(field.name, value))
    if not isinstance(value, dict | list):
        return {field.name: value}
    if field.explode:
        return value if isinstance(value, dict) else {field.name: value}
    return {field.name: _SEPARATORS.get(field.style, ",").join(_items(field, value))}


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _bracketed(f"{name}[{key}]", each)
    else:
        yield name, value


def _segment(parameter: Parameter, value: Any) -> str:
    named = isinstance(value, dict) and parameter.explode
    prefix = {"label": ".", "matrix": ";" if named else f";{parameter.name}="}.get(parameter.style, "")
    items = [quote(each, safe="=" if named else "") for each in _items(parameter, value)]
    text = ((parameter.explode and prefix) or _SEPARATORS.get(parameter.style, ",")).join(items)
    # Some servers decode a slash, or drop what follows a semicolon, before they resolve the dots.
    pieces = [piece.partition(";")[0] for each in (text, prefix + text) for piece in re.split(r"[/\\]", unquote(each))]
    if not pieces[0] or "." in pieces or ".." in pieces:
        raise Feedback(f'{parameter.name} cannot be empty, or step out of its path with "." or ".."')
    return prefix + text


def _leaves(name: str, value: Any) -> Iterator[tuple[str, object]]:
    if isinstance(value, list) and any(isinstance(each, dict) for each in value):
        value = {str(number): each for number, each in enumerate(value, 1)}
    if isinstance(value, dict) and value:
        for key, each in value.items():
            yield from _leaves(f"{name} › {key}" if name else key, each)
    else:
        yield name or "body", value
