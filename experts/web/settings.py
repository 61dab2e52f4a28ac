"""The keys of a `web` expert."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat, SecretStr, field_validator

from askdesk.expert import ExpertSettings
from askdesk.settings.tables import WebAddress


class WebSettings(ExpertSettings):
    provider: Literal["brave", "tavily", "searxng", "model", "duckduckgo"]
    top: int = Field(5, ge=1, le=20)
    api_key: SecretStr | None = None
    base_url: WebAddress | None = None
    read_pages: bool = True
    timeout: PositiveFloat | None = None

    @field_validator("provider", mode="before")
    @classmethod
    def _not_bing(cls, provider: Any) -> Any:
        if provider == "bing":
            raise ValueError('the Bing Search API is retired: on Azure OpenAI, "model" searches with Bing')
        return provider

    @property
    def seconds(self) -> float:
        return self.timeout or (60 if self.provider == "model" else 12)
