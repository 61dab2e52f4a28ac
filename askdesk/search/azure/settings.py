"""The `azure` table of a documents expert."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from askdesk.settings import Section
from askdesk.settings.tables import WebAddress


def _index_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{1,127}", name):
        raise ValueError(f'"{name}" cannot name an index: use 2 to 128 lower-case letters, digits, - and _')
    return name


IndexName = Annotated[str, AfterValidator(_index_name)]


class Fields(Section):
    """What an index calls its fields. The defaults are those of Microsoft's GPT Smart Search accelerator."""

    key: str = "id"
    text: str = "chunk"
    vector: str = "chunkVector"
    title: str = "title"
    source: str = "name"
    url: str = "location"
    page: str = "page_num"
    date: str = "date"
    deleted: str = "isDeleted"


class AzureSettings(Section):
    endpoint: WebAddress | None = None
    key: SecretStr | None = None
    semantic_configuration: str = "my-semantic-config"
    """Empty for a service that has no semantic ranker."""
    min_reranker_score: float = Field(1.5, ge=0, le=4)
    fields: Fields = Field(default_factory=Fields)
