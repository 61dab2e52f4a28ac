"""The keys of an `mcp` expert."""

from typing import Any, Self

from pydantic import Field, PositiveFloat, SecretStr, field_validator, model_validator

from askdesk.expert import ExpertSettings
from askdesk.settings.tables import ExactAddress


class McpSettings(ExpertSettings):
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, SecretStr] = Field(default_factory=dict)
    url: ExactAddress | None = None
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    tools: tuple[str, ...] | None = Field(None, min_length=1)
    timeout: PositiveFloat = 60

    @field_validator("command", mode="before")
    @classmethod
    def _one_word(cls, command: Any) -> Any:
        return [command] if isinstance(command, str) else command

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('needs either command = ["PROGRAM", "ARGUMENT"] or url = "https://HOST/mcp"')
        return self
