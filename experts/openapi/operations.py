"""The operations of a description, the same for Swagger 2.0 and OpenAPI 3."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from askdesk.brain.ranker import as_words
from askdesk.markdown import clip
from experts.openapi.document import Document, Json

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options")
_OUR_HEADERS = {"authorization", "accept", "content-type", "content-length", "host", "x-http-method-override"}
_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    """path, query, header, cookie or formData."""
    required: bool
    schema: Json
    description: str
    style: str
    explode: bool


@dataclass(frozen=True)
class Operation:
    name: str
    method: str
    path: str
    summary: str
    description: str
    parameters: dict[str, Parameter]
    """By the name that the model uses: its own, or PLACE.NAME where two share one."""
    body: Json | None
    body_required: bool
    media_type: str
    styled: dict[str, Parameter]
    """The fields of a form that are written as query parameters are, by name."""

    @property
    def about(self) -> str:
        """What a question is compared with."""
        path = as_words(re.sub(r"\{[^}]*\}", "", self.path))
        return f"{as_words(self.name)}. {self.summary} {clip(self.description, 300)} ({path})"


def operations_of(document: Document, supplied: Collection[str]) -> dict[str, Operation]:
    """`supplied` names, in lower case, the headers and query parameters that code adds."""
    operations: dict[str, Operation] = {}
    for path, entry in document.root["paths"].items():
        entry = document.follow(entry)
        for method in (each for each in _METHODS if each in entry and path.startswith("/")):
            node = entry[method]
            listed = map(document.follow, [*(entry.get("parameters") or ()), *(node.get("parameters") or ())])
            given = list({(each["in"], each["name"]): each for each in listed if "name" in each}.values())
            name = str(node.get("operationId") or "")
            name = name if name and name not in operations else f"{method.upper()} {path}"
            summary, description = (" ".join(str(node.get(key) or "").split()) for key in ("summary", "description"))
            parameters = _parameters(given, path, supplied)
            body = (None, False, "") if method == "get" else _body(document, node, given)
            styled = _styled(document, node, given, body[2])
            operations[name] = Operation(name, method.upper(), path, summary, description, parameters, *body, styled)
    return operations


def _parameters(given: list[Json], path: str, supplied: Collection[str]) -> dict[str, Parameter]:
    declared = {each["name"] for each in given if each["in"] == "path"}
    given = given + [{"name": name, "in": "path"} for name in re.findall(r"\{([^}]+)\}", path) if name not in declared]
    parameters: dict[str, Parameter] = {}
    for each in given:
        name, place = each["name"], each["in"]
        ours = name.lower() in supplied or (place == "header" and name.lower() in _OUR_HEADERS)
        if place in ("body", "formData") or (ours and place != "path"):
            continue
        parameters[f"{place}.{name}" if name in parameters else name] = _parameter(each)
    return parameters


def _parameter(given: Json) -> Parameter:
    place = given["in"]
    style = given.get("style") or ("simple" if place in ("path", "header") else "form")
    explode = given.get("explode", style == "form")
    if "content" in given:
        style, given = "json", given | next(iter(given["content"].values()))
    elif "schema" not in given:  # In Swagger 2.0, a parameter is its own schema.
        collection = given.get("collectionFormat", "csv")
        style, explode = _STYLES.get(collection, style), collection == "multi"
    required, schema = place == "path" or bool(given.get("required")), given.get("schema") or _own_schema(given)
    return Parameter(given["name"], place, required, schema, given.get("description") or "", style, explode)


def _own_schema(parameter: Json) -> Json:
    return {key: value for key, value in parameter.items() if key not in ("name", "in", "required")}


def _body(document: Document, node: Json, given: list[Json]) -> tuple[Json | None, bool, str]:
    body = document.follow(node.get("requestBody"))
    if content := body.get("content"):
        media_type = min(content, key=_preference)
        schema = (content[media_type] or {}).get("schema", {})
        return schema, bool(body.get("required")), "application/json" if "*" in media_type else media_type
    consumes = node.get("consumes") or document.root.get("consumes") or ["application/json"]
    if whole := next((each for each in given if each["in"] == "body"), None):
        return whole.get("schema", {}), bool(whole.get("required")), min(consumes, key=_preference)
    if fields := [each for each in given if each["in"] == "formData"]:
        required = [each["name"] for each in fields if each.get("required")]
        schema = {"type": "object", "properties": {it["name"]: _own_schema(it) for it in fields}, "required": required}
        return schema, bool(required), MULTIPART if MULTIPART in consumes and FORM not in consumes else FORM
    return None, False, ""


def _styled(document: Document, node: Json, given: list[Json], media_type: str) -> dict[str, Parameter]:
    content = document.follow(node.get("requestBody")).get("content") or {}
    encoding = (content.get(FORM) or {}).get("encoding", {}) if media_type == FORM else {}
    fields = [each for each in given if each["in"] == "formData" and each.get("type") == "array"]
    for name, how in encoding.items():
        if how.keys() & {"style", "explode"}:
            fields.append(how | {"name": name, "in": "formData", "schema": {}})
    return {each["name"]: _parameter(each) for each in fields}


def _preference(media_type: str) -> tuple[bool, ...]:
    return media_type != "application/json", "json" not in media_type, media_type != FORM, media_type != MULTIPART
