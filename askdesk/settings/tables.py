"""The tables of `askdesk.toml`. Each kind of expert has its own model, beside its code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, SecretStr, field_validator

from askdesk.errors import Refused
from askdesk.settings.section import Section

_SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CONNECTION_STRING|HEADERS?)$")


def _web_address(address: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+(/\S*)?", address):
        raise ValueError("should be an address that starts with https:// or http://")
    _ = urlsplit(address).port  # It raises on one that is no number.
    return address


def _origin(origin: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d+)?/?", origin, re.ASCII | re.IGNORECASE):
        raise ValueError('should be an origin with no path or wildcard, such as "https://intranet.example.com"')
    return origin.rstrip("/").lower()


def _embeddings(name: str) -> str:
    if not re.fullmatch(r"none|local|(local|azure|openai|ollama):\S+", name):
        raise ValueError('should be "local", "none", "local:MODEL", "azure:DEPLOYMENT", "openai:NAME" or "ollama:NAME"')
    return name


ExactAddress = Annotated[str, AfterValidator(_web_address)]
WebAddress = Annotated[ExactAddress, AfterValidator(lambda address: address.rstrip("/"))]
"""One that paths are added to."""
Embeddings = Annotated[str, AfterValidator(_embeddings)]


class BotSettings(Section):
    name: str = Field("Jarvis", min_length=1, max_length=30)
    instructions: str = ""
    welcome: str = ""
    mode: Literal["compose", "direct"] = "compose"
    program: str = ""
    clarify: bool = True
    embeddings: Embeddings = "local"


class ModelSettings(Section):
    name: str
    base_url: WebAddress | None = None
    api: Literal["responses", "chat"] | None = None
    api_key: SecretStr | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: PositiveInt | None = None
    timeout: PositiveFloat = 60
    history_tokens: PositiveInt = 4000
    context_tokens: PositiveInt = 100_000
    vision: bool = True
    tools: Literal["native", "text"] = "native"
    fallback: "ModelSettings | None" = None

    @field_validator("name")
    @classmethod
    def _has_provider(cls, name: str) -> str:
        if not re.fullmatch(r"\w+:\S+", name):
            raise ValueError(f'"{name}" names no provider: write azure:DEPLOYMENT, openai:NAME or ollama:NAME')
        return name


class ServerSettings(Section):
    messages: bool = True
    public_url: WebAddress | None = None
    log_messages: bool = False


class TeamsSettings(Section):
    streaming: Literal["personal", "everywhere", "off"] = "personal"
    stream_seconds: PositiveFloat = 110
    sensitivity_label: str = ""
    sensitivity_description: str = ""


class WebChatSettings(Section):
    enabled: bool = True
    origins: tuple[Annotated[str, AfterValidator(_origin)], ...] = ()
    user_token_secret: SecretStr | None = None
    direct_line_secret: SecretStr | None = None
    direct_line_url: WebAddress = "https://directline.botframework.com/v3/directline"

    @field_validator("user_token_secret")
    @classmethod
    def _long_enough(cls, secret: SecretStr) -> SecretStr:
        if len(secret.get_secret_value()) < 32:
            raise ValueError("is short enough to guess: use at least 32 random characters")
        return secret


class CloudSettings(Section):
    """Where Microsoft's services are. The defaults are the public cloud's."""

    authority: WebAddress = "https://login.microsoftonline.com"
    bot_framework: WebAddress = "https://api.botframework.com"
    openid_metadata: WebAddress = "https://login.botframework.com/v1/.well-known/openidconfiguration"
    graph: WebAddress = "https://graph.microsoft.com"
    file_hosts: tuple[str, ...] = ("*.sharepoint.com", "*.botframework.com", "*.asm.skype.com")


class StoreSettings(Section):
    retention_days: PositiveFloat | None = None


class Limits(Section):
    message_characters: PositiveInt = 20_000
    messages_per_minute: PositiveInt = 120
    visitor_messages_per_minute: PositiveInt = 600
    waiting_messages: PositiveInt = 50
    turns: PositiveInt = 400
    waiting_turns: PositiveInt = 2000
    daily_tokens: PositiveInt | None = None
    upload_megabytes: PositiveFloat = 25
    uploads: PositiveInt = 10
    upload_hours: PositiveFloat = 24
    link_minutes: PositiveFloat = 60
    model_calls: int = Field(6, ge=2)
    tools_offered: int = Field(10, ge=4, le=64)
    expert_calls: PositiveInt = 100
    briefing_seconds: PositiveFloat = 15
    tool_seconds: PositiveFloat = 120
    turn_seconds: PositiveFloat = 300
    pause_hours: PositiveFloat = 24

    @property
    def upload_bytes(self) -> int:
        return int(self.upload_megabytes * 1_000_000)

    def check_message(self, text: str) -> None:
        if len(text) > self.message_characters:
            raise Refused(f"That message has {len(text):,} characters, and the limit is {self.message_characters:,}.")


class Settings(Section):
    bot: BotSettings = Field(default_factory=BotSettings)
    model: ModelSettings | None = None
    experts: dict[str, dict[str, Any]] = Field(default_factory=dict, repr=False)
    server: ServerSettings = Field(default_factory=ServerSettings)
    teams: TeamsSettings = Field(default_factory=TeamsSettings)
    webchat: WebChatSettings = Field(default_factory=WebChatSettings)
    cloud: CloudSettings = Field(default_factory=CloudSettings)
    store: StoreSettings = Field(default_factory=StoreSettings)
    limits: Limits = Field(default_factory=Limits)

    # Where the settings came from. These are not keys of the file.
    origin: str = Field("askdesk.toml", exclude=True)
    base: Path = Field(Path(), exclude=True)
    data: Path = Field(Path(".askdesk"), exclude=True)
    environment: Mapping[str, str] = Field(default_factory=dict, exclude=True, repr=False)
    referenced: frozenset[str] = Field(frozenset(), exclude=True)
    """The variables that the file reads with `${NAME}`."""

    @field_validator("experts", mode="before")
    @classmethod
    def _each_is_named(cls, experts: object) -> object:
        if isinstance(experts, list) or (isinstance(experts, dict) and isinstance(experts.get("kind"), str)):
            raise ValueError("give each expert a heading with its name, such as [experts.handbook]")
        return experts

    def secrets(self) -> Iterator[str]:
        """With those of the environment. Each expert's settings have their own."""
        yield from super().secrets()
        for name, value in self.environment.items():
            if name in self.referenced or _SECRET_VARIABLE.search(name):
                yield value
