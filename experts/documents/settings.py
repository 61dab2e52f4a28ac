"""The keys of a `documents` expert."""

import re
from collections.abc import Mapping
from typing import Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from askdesk.errors import ConfigError
from askdesk.expert import ExpertSettings
from askdesk.models.endpoints import PROVIDERS
from askdesk.search.azure.settings import AzureSettings, IndexName, check_index_name
from askdesk.search.shelf import Rule
from askdesk.settings import Folder
from askdesk.settings.tables import WebAddress

INDEX_ROLE = "ASKDESK_INDEX"


class DocumentsSettings(ExpertSettings):
    path: Folder | None = None
    exclude: tuple[str, ...] = ()
    access: tuple[Rule, ...] = ()
    base_url: WebAddress | None = None
    top: int = Field(6, ge=1, le=50)
    min_score: float | None = Field(None, ge=0, le=1)
    briefing_tokens: int | None = Field(None, ge=200)
    refresh_seconds: PositiveFloat = 30
    embeddings: str = "local"
    embeddings_path: Folder | None = None
    embeddings_url: WebAddress | None = None
    file_megabytes: PositiveFloat = 200
    read_seconds: PositiveFloat = 120
    read_megabytes: PositiveFloat = 2000
    indexes: tuple[IndexName, ...] = ()
    azure: AzureSettings = Field(default_factory=AzureSettings)

    @field_validator("embeddings")
    @classmethod
    def _names_a_model(cls, name: str) -> str:
        if not re.fullmatch(rf"none|local|(local|{'|'.join(PROVIDERS)}):\S+", name):
            raise ValueError(
                'should be "local", "none", "local:MODEL", "azure:DEPLOYMENT", "openai:NAME" or "ollama:NAME"'
            )
        return name

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.path and not self.indexes:
            raise ValueError('names no documents: add path = "FOLDER", or indexes = ["NAME"] for Azure AI Search')
        if self.access and self.path and len(self.indexes) > 1:
            raise ValueError(
                "access holds only in the index that askdesk fills from path: "
                "give the other indexes an expert of their own, limited by users or groups"
            )
        return self

    def deployed(self, name: str, environment: Mapping[str, str]) -> Self:
        """Where one job indexes for all instances, the same config keeps its folder in Azure AI Search."""
        if environment.get(INDEX_ROLE, "") not in ("", "fill", "read"):
            raise ConfigError(f'{INDEX_ROLE}: should be "fill" or "read", or not be set')
        if self.indexes or not environment.get(INDEX_ROLE):
            return self
        try:
            index = check_index_name(f"{name.lower()}-askdesk")
        except ValueError:
            raise ConfigError(f"experts.{name}: makes no name that Azure allows an index: set indexes") from None
        return self.model_copy(update={"indexes": (index,), "briefing_tokens": self.tokens})

    @property
    def tokens(self) -> int:
        """The briefing's budget. The indexes that others fill have chunks four times the size of ours."""
        return self.briefing_tokens or (8000 if self.indexes else 3000)

    def groups_named(self) -> frozenset[str]:
        return self.groups.union(*(rule.groups for rule in self.access))
