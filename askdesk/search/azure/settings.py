"""The `azure` table of a documents expert."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from askdesk.settings import Section
from askdesk.settings.tables import WebAddress


def check_index_name(name: str) -> str:
    if not re.fullmatch(r"(?!.*(--|__))[a-z0-9][a-z0-9_-]{1,127}", name):
        raise ValueError(f'"{name}" cannot name an index: use 2 to 128 lower-case letters, digits, and single - or _')
    return name


IndexName = Annotated[str, AfterValidator(check_index_name)]


class Fields(Section):
    """What an index calls its fields. The defaults are those of Microsoft's GPT Smart Search accelerator."""

    key: str = Field("id", min_length=1)
    text: str = Field("chunk", min_length=1)
    title: str = Field("title", min_length=1)
    source: str = Field("name", min_length=1)
    vector: str = "chunkVector"
    url: str = "location"
    page: str = "page_num"
    date: str = "date"
    deleted: str = "isDeleted"

    @property
    def shown(self) -> list[str]:
        """Those that a hit is made from."""
        return [
            name for name in (self.text, self.title, self.source, self.url, self.page, self.date, self.deleted) if name
        ]


class AzureSettings(Section):
    endpoint: WebAddress | None = None
    key: SecretStr | None = None
    semantic_configuration: str = "my-semantic-config"
    """Empty for a service that has no semantic ranker."""
    min_reranker_score: float = Field(1.5, ge=0, le=4)
    vectorizer: bool = True
    """Whether an index that someone else fills embeds the question itself. If not, `embeddings` does."""
    fields: Fields = Field(default_factory=Fields)
