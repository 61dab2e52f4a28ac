"""A chunk as a record of Azure AI Search, and back, and the index that askdesk makes for such records."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import unquote, urlsplit

import numpy as np
from azure.search.documents.indexes.models import SearchIndex

from askdesk.search.azure.service import Record, without_tokens
from askdesk.search.azure.settings import AzureSettings, Fields
from askdesk.search.catalog import Stored, parse_chunk
from askdesk.search.chunking import Chunk
from askdesk.search.collection import Hit
from askdesk.search.dates import date_in
from askdesk.search.reading.text import unwrapped
from askdesk.search.shelf import Rule

FORMAT = "1"
MARK = "askdeskFormat"
"""Only an index that askdesk made has this field. It holds the format and the embedding model."""
EDITION = "askdeskEdition"
"""Names one state of one file."""
LIMITS = "askdeskLimits"
"""Names the patterns of the access rules that match the file. Who passes a rule is in the config alone."""
PUBLIC = "public"
_HEADING, _PLACE, _NUMBER, _CSV = "askdeskHeading", "askdeskPlace", "askdeskNumber", "askdeskCsv"
OWN_FIELDS = (MARK, EDITION, LIMITS, _HEADING, _PLACE, _NUMBER, _CSV)
_VECTORS = "askdesk-vectors"


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:20]


def mark_for(model: str) -> str:
    """Without the model's folder or address, which differ between the machine that fills and the one that asks."""
    return f"{FORMAT} {model.partition(' ')[0] or 'none'}"


def limits_of(rules: Iterable[Rule]) -> str:
    return "-".join(sorted({digest(rule.pattern) for rule in rules})) or PUBLIC


def vector_field(fields: Fields, dimensions: int) -> str:
    """A field cannot change its size. So another model gets another field, and the index stays up meanwhile."""
    return f"{fields.vector}{dimensions}"


def define_index(name: str, settings: AzureSettings, dimensions: int, existing: SearchIndex | None) -> SearchIndex:
    """What is there already stays, such as an analyser or a scoring profile of the owner's."""
    fields = settings.fields
    wanted = [
        _field(fields.key, key=True),
        *(_field(each, searchable=True) for each in (fields.text, fields.title, fields.source, _HEADING)),
        *(_field(each) for each in (fields.url, fields.date, MARK, _PLACE) if each),
        *(_field(each, type="Edm.Int32") for each in (fields.page, _NUMBER) if each),
        *(_field(each, filterable=True, facetable=True) for each in (EDITION, LIMITS)),
        _field(_CSV, type="Edm.Boolean"),
    ]
    if dimensions and fields.vector:
        vector = {"type": "Collection(Edm.Single)", "dimensions": dimensions, "vectorSearchProfile": _VECTORS}
        wanted.append(_field(vector_field(fields, dimensions), searchable=True, retrievable=False, **vector))
    index: Record = existing.as_dict() if existing else {"name": name, "fields": []}
    index["vectorSearch"] = index.get("vectorSearch") or {
        "algorithms": [{"name": _VECTORS, "kind": "hnsw"}],
        "profiles": [{"name": _VECTORS, "algorithm": _VECTORS}],
    }
    _add(index, "fields", wanted)
    if settings.semantic_configuration:
        priorities = {
            "titleField": {"fieldName": fields.title},
            "prioritizedContentFields": [{"fieldName": fields.text}],
            "prioritizedKeywordsFields": [{"fieldName": _HEADING}, {"fieldName": fields.source}],
        }
        index["semantic"] = index.get("semantic") or {}
        configuration = {"name": settings.semantic_configuration, "prioritizedFields": priorities}
        _add(index["semantic"], "configurations", [configuration])
    return SearchIndex(index)


def _field(name: str, **attributes: object) -> Record:
    # The service turns on whatever is left unsaid, and a filterable text may not exceed 32 KB.
    plain = dict.fromkeys(("searchable", "filterable", "sortable", "facetable"), False)
    return {"name": name, "type": "Edm.String", "retrievable": True, **plain, **attributes}


def _add(table: Record, key: str, wanted: list[Record]) -> None:
    present = table.get(key) or []
    table[key] = present + [each for each in wanted if all(each["name"] != other["name"] for other in present)]


def to_record(stored: Stored, fields: Fields) -> Record:
    chunk = parse_chunk(stored.chunk)
    record: Record = {
        fields.text: chunk.text,
        fields.title: chunk.title,
        fields.source: stored.source,
        fields.url: chunk.url,
        fields.page: chunk.page,
        fields.date: chunk.date,
        _HEADING: chunk.heading,
        _PLACE: chunk.place,
        _NUMBER: stored.number,
        _CSV: chunk.csv,
    }
    record.pop("", None)  # The fields that the owner turned off.
    if stored.vector and fields.vector:
        vector = np.frombuffer(stored.vector, np.float32)
        record[vector_field(fields, len(vector))] = vector.astype(float).round(6).tolist()
    return record


def to_hit(record: Record, fields: Fields, index: str) -> Hit:
    """Its score is yet to be set."""

    def text(field: str) -> str:
        return without_tokens(str(record.get(field) or ""))

    url = text(fields.url) if re.match(r"https?://", text(fields.url)) else ""
    path = unquote(urlsplit(url).path)
    source = name = text(fields.source) or path.rpartition("/")[2] or text(fields.title) or index
    if MARK not in record and path.endswith(f"/{name}"):
        # Only the link has the folders, which `exclude` and dates go by. Its first is the storage container.
        source = max(name, path.lstrip("/").partition("/")[2], key=len)
    chunk = Chunk(
        text(fields.text) if MARK in record else unwrapped(text(fields.text)),
        # The accelerator calls a book's pages "<book>_page_<n>".
        title=re.sub(r"_page_\d+$", "", text(fields.title)) or name,
        heading=text(_HEADING),
        page=int(text(fields.page)) if text(fields.page).isdecimal() else None,
        place=text(_PLACE),
        date=date_in(text(fields.date) or source),
        url=url,
        csv=bool(record.get(_CSV)),
    )
    return Hit(source, record.get(_NUMBER), chunk, 0.0, restricted=record.get(LIMITS, PUBLIC) != PUBLIC)


@dataclass(frozen=True)
class Edition:
    """One state of a file. Its name gives the keys of all its records, even when the file is gone."""

    name: str

    @classmethod
    def of(cls, source: str, state: str, chunks: int) -> "Edition":
        return cls(f"{digest(source)}-{digest(state)}-{chunks}")

    @property
    def file(self) -> str:
        return self.name.partition("-")[0]

    @property
    def keys(self) -> list[str]:
        return [f"{self.name}-{number}" for number in range(int(self.name.rpartition("-")[2]))]
