"""Azure AI Search over HTTP, with the rules that its documentation states. It ranks by shared words."""

import json
import math
import re
from collections import Counter
from functools import cache

from aiohttp import web
from jsonschema import Draft202012Validator

from tests.fakes.server import FakeServer
from tests.needs import ROOT

ADMIN_KEY, QUERY_KEY, TOKEN = "admin-key-1234", "query-key-5678", "entra-token"
SCHEMA = ROOT.parent / "shared" / "data" / "schemas" / "search_2026-10-01.schema.json"
_TYPES = {"Edm.String": str, "Edm.Int32": int, "Edm.Boolean": bool, "Collection(Edm.Single)": list}


@cache
def _validator(shape):
    return Draft202012Validator(json.loads(SCHEMA.read_bytes()) | {"$ref": f"#/$defs/{shape}"})


class Broken(Exception):
    """The client broke one of the service's rules."""


def need(condition, rule):
    if not condition:
        raise Broken(rule)


def _words(text):
    return set(re.findall(r"\w{4,}", text.lower())) - {"what", "does", "many", "much"}


class FakeSearch(FakeServer):
    def __init__(self, ssl=None):
        super().__init__(ssl)
        self.definitions, self.records = {}, {}
        self.searches, self.written, self.returned = [], [], []
        self.statuses = []
        """The statuses with which the next requests are refused."""
        self.item_status = lambda record: 200
        self.reranks = True
        self.free_reranks = math.inf
        """What is left of the semantic ranker's free plan."""
        self.page_size = 1000
        """The service may end a page sooner, and says how to get the next."""
        self.largest_request = 16_000_000
        self.page = ""
        """A web page that is served in the service's place."""
        self.app.router.add_route("*", "/indexes('{name}'){rest:.*}", self._handle)

    @property
    def environment(self):
        return {"AZURE_SEARCH_ENDPOINT": self.url, "AZURE_SEARCH_KEY": ADMIN_KEY}

    def add_index(self, name, records, *, vector="chunkVector", semantic="my-semantic-config", vectorizer=True):
        """One that somebody else made. Its vectors can be retrieved, as the accelerator's can."""
        kinds = {field: type(value) for record in records for field, value in record.items()} | {"id": str}
        fields = [
            {"name": field, "type": next(edm for edm, it in _TYPES.items() if it is kind), "key": field == "id"}
            for field, kind in kinds.items()
        ]
        fields.append({"name": vector, "type": "Collection(Edm.Single)", "dimensions": 256, "vectorSearchProfile": "p"})
        self.definitions[name] = {
            "name": name,
            "fields": fields,
            "vectorSearch": {"profiles": [{"name": "p", "algorithm": "h", "vectorizer": "v" if vectorizer else None}]},
            "semantic": {"configurations": [{"name": semantic}]},
        }
        self.records[name] = {str(n): {"id": str(n), vector: [0.1] * 256, **each} for n, each in enumerate(records)}

    def sources(self, index):
        return {record["name"] for record in self.records[index].values()}

    def check(self, shape, body):
        if SCHEMA.exists():
            self.violations += [f"{shape}: {error.message[:300]}" for error in _validator(shape).iter_errors(body)]
        return body

    async def _handle(self, request):
        name, rest = request.match_info["name"], request.match_info["rest"]
        if self.page:
            return web.Response(text=self.page, content_type="text/html")
        key = request.headers.get("api-key")
        searching = rest == "/docs/search.post.search"
        if not (
            key == ADMIN_KEY or (key == QUERY_KEY and searching) or TOKEN in request.headers.get("Authorization", "")
        ):
            return _error(403, f"The key {key} is not valid")
        if self.statuses:
            return _error(self.statuses.pop(0), "Try again later")
        if request.method != "PUT" and name not in self.definitions:
            return _error(404, f"The index '{name}' was not found")
        try:
            need("api-version" in request.query, "no api-version")
            if request.method == "GET":
                return web.json_response(self.definitions[name])
            if request.content_length > self.largest_request:
                return _error(413, "The request is too large")
            handle = self._define if request.method == "PUT" else self._search if searching else self._write
            return handle(name, await request.json())
        except Broken as broken:
            self.violations.append(str(broken))
            return _error(400, str(broken))

    def _fields(self, name):
        return {field["name"]: field for field in self.definitions[name]["fields"]}

    def _define(self, name, body):
        fields = {field["name"]: field for field in self.check("SearchIndex", body)["fields"]}
        need(re.fullmatch(r"(?!.*(--|__))[a-z0-9][a-z0-9_-]{1,127}", name), f"the index name {name}")
        need(len(fields) == len(body["fields"]), "two fields of one name")
        need(sum(bool(field.get("key")) for field in fields.values()) == 1, "not exactly one key")
        profiles = [each["name"] for each in body.get("vectorSearch", {}).get("profiles", [])]
        for field in fields.values():
            need(re.fullmatch(r"(?!azureSearch)[A-Za-z]\w*", field["name"]), f"the name of {field}")
            if "dimensions" in field:
                need(field["vectorSearchProfile"] in profiles and field["searchable"], f"the profile of {field}")
                need(not any(map(field.get, ("filterable", "sortable", "facetable"))), f"the attributes of {field}")
        for configuration in body.get("semantic", {}).get("configurations", []):
            for used in re.findall(r'"fieldName": "(\w+)"', json.dumps(configuration)):
                need(fields[used]["type"] == "Edm.String" and fields[used]["searchable"], f"semantic ranking of {used}")
        existed = name in self.definitions
        for old in self.definitions[name]["fields"] if existed else ():
            need(fields.get(old["name"]) == old, f"the field {old['name']} was changed or removed")
        self.definitions[name] = body
        self.records.setdefault(name, {})
        return web.json_response(body, status=200 if existed else 201)

    def _write(self, name, body):
        fields, results = self._fields(name), []
        need(0 < len(self.check("IndexDocumentsBatch", body)["value"]) <= 1000, "a batch of 0 or over 1000")
        key_field = next(each for each, field in fields.items() if field.get("key"))
        for record in body["value"]:
            action, key = record.pop("@search.action"), record[key_field]
            need(re.fullmatch(r"(?!_)[A-Za-z0-9_=-]{1,1024}", key), f"the key {key}")
            for each, value in record.items():
                need(each in fields and isinstance(value, _TYPES[fields[each]["type"]] | None), f"the field {each}")
                need(not isinstance(value, list) or len(value) == fields[each]["dimensions"], "a vector's size")
            if (status := self.item_status(record)) == 200:
                self.written.append((action, record))
                self.records[name].pop(key, None)
                self.records[name] |= {} if action == "delete" else {key: record}
            message = None if status == 200 else "The document was refused"
            results.append({"key": key, "status": status == 200, "statusCode": status, "errorMessage": message})
        reply = self.check("IndexDocumentsResult", {"value": results})
        return web.json_response(reply, status=200 if all(each["status"] for each in results) else 207)

    def _search(self, name, body):
        self.searches.append((name, self.check("SearchRequest", body)))
        fields, records = self._fields(name), self._filtered(name, body.get("filter"))
        self._check_query(name, body)
        retrievable = [each for each, field in fields.items() if field.get("retrievable", True)]
        select = body["select"].split(",") if "select" in body else retrievable
        need(set(select) <= set(retrievable), f"selects {select}")
        wanted, semantic, hits = _words(body["search"]), body.get("queryType") == "semantic", []
        self.free_reranks -= semantic
        if semantic and self.free_reranks < 0:
            return _error(402, "Free Query Semantic Usage exceeded for the month.")
        for record in records:
            share = len(wanted & _words(" ".join(map(str, record.values())))) / (len(wanted) or 1)
            # Some vector is always the nearest, however far off.
            if share or body["search"] == "*" or body.get("vectorQueries"):
                scores = {"@search.score": 0.03} | (
                    {"@search.rerankerScore": 3 * share} if semantic and self.reranks else {}
                )
                hits.append((share, scores | {each: record.get(each) for each in select}))
        skip, top = body.get("skip", 0), body.get("top", 50)
        ranked = [hit for _, hit in sorted(hits, key=lambda each: -each[0])][skip : skip + top]
        reply = {"value": ranked[: self.page_size]}
        if len(ranked) > self.page_size:
            reply["@search.nextPageParameters"] = body | {"skip": skip + self.page_size, "top": top - self.page_size}
        for facet in body.get("facets", ()):
            field, _, count = facet.partition(",count:")
            need(fields.get(field, {}).get("facetable"), f"facets on {field}")
            counts = Counter(record[field] for record in records).most_common(int(count or 10))
            reply["@search.facets"] = {field: [{"value": value, "count": count} for value, count in counts]}
        self.returned = reply["value"]
        status = 206 if semantic and not self.reranks else 200
        return web.json_response(self.check("SearchDocumentsResult", reply), status=status)

    def _filtered(self, name, expression):
        if not expression:
            return list(self.records[name].values())
        parsed = re.fullmatch(r"search\.in\((\w+), '([^']*)', '(.)'\)", expression)
        need(parsed and self._fields(name).get(parsed[1], {}).get("filterable"), f"the filter {expression}")
        return [each for each in self.records[name].values() if each[parsed[1]] in parsed[2].split(parsed[3])]

    def _check_query(self, name, body):
        definition = self.definitions[name]
        if body.get("queryType") == "semantic":
            known = [each["name"] for each in definition.get("semantic", {}).get("configurations", [])]
            need(body["semanticConfiguration"] in known, "an unknown semantic configuration")
        for query in body.get("vectorQueries", ()):
            dimensions = self._fields(name).get(query["fields"], {}).get("dimensions")
            need(dimensions, f"{query['fields']} is no vector field")
            if query["kind"] == "text":
                need(
                    definition["vectorSearch"]["profiles"][0].get("vectorizer"), "text for an index with no vectorizer"
                )
            else:
                need(len(query["vector"]) == dimensions, "a query vector's size")


def _error(status, message):
    return web.json_response({"error": {"code": "", "message": message}}, status=status)
