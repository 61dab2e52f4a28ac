"""The keys of an `openapi` expert."""

from typing import Literal

from pydantic import Field, PositiveFloat, SecretStr, ValidationInfo, field_validator

from askdesk.expert import ExpertSettings
from askdesk.settings import Section
from askdesk.settings.section import existing
from askdesk.settings.tables import ExactAddress, WebAddress
from experts.arguments import Bindings


class OAuthSettings(Section):
    token_url: ExactAddress
    client_id: str
    client_secret: SecretStr
    scope: str = ""
    send_as: Literal["form", "basic"] = "form"


class ApiSettings(ExpertSettings):
    spec: str
    base_url: WebAddress
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    query: dict[str, SecretStr] = Field(default_factory=dict)
    oauth: OAuthSettings | None = None
    operations: tuple[str, ...] = Field(("*",), min_length=1)
    bind: Bindings = Field(default_factory=dict)
    timeout: PositiveFloat = 30

    @field_validator("spec")
    @classmethod
    def _file_or_address(cls, spec: str, info: ValidationInfo) -> str:
        return spec if spec.startswith(("https://", "http://")) else str(existing(spec, info, "file"))

    @field_validator("base_url")
    @classmethod
    def _only_a_path(cls, url: str) -> str:
        if any(mark in url for mark in "?#@"):  # The asker is shown it.
            raise ValueError("should hold no query or password: put those under query or headers")
        return url
