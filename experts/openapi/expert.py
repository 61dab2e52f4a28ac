"""The `openapi` kind."""

import asyncio
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from askdesk.brain.confirmation import CANCELLED, ask_to_confirm, is_yes
from askdesk.brain.ranker import Ranker, as_words
from askdesk.errors import ConfigError, ExpertError, Feedback
from askdesk.expert import Briefing, Expert, Progress, Refreshed, Result, Tool, Turn, Work, Workplace
from askdesk.markdown import clip, code, escape
from askdesk.settings import did_you_mean
from experts.openapi.client import Client
from experts.openapi.document import Document
from experts.openapi.operations import Operation, operations_of
from experts.openapi.request import Request, prepare
from experts.openapi.settings import ApiSettings
from experts.openapi.signature import Signatures

_SIGNATURE_BYTES = 7500
_IN_DETAIL = 15
_BY_NAME = 30
_SPEC_BYTES = 50_000_000


class _Call(BaseModel):
    model_config = ConfigDict(extra="forbid")

    operation: str = Field(description="Its name, from the briefing.")
    parameters: dict[str, Any] = Field({}, description="Its parameters, by name.")
    body: dict[str, Any] | list[object] | str | None = None


class _Search(BaseModel):
    query: str = Field(description="What the operation should do, or its name.")


class Api(Expert[ApiSettings]):
    settings_model = ApiSettings

    def __init__(self, name: str, settings: ApiSettings, workplace: Workplace) -> None:
        super().__init__(name, settings, workplace)
        self.operations: dict[str, Operation] = {}
        self._title = ""
        self._client = Client(settings, workplace.settings.environment)
        self._ranker = Ranker(workplace.settings)
        self._where = f"{workplace.settings.origin}: experts.{name}"

    @property
    def description(self) -> str:
        return self.settings.description or self._title or "An API"

    async def refresh(self, progress: Progress) -> Refreshed:
        spec, service = self.settings.spec, self._client.service
        if "://" in spec:
            service.check(response := await service.send("GET", spec, most=_SPEC_BYTES))
        await asyncio.to_thread(self._load, response.body if "://" in spec else None)
        await self._ranker.learn([each.about for each in self.operations.values()], seconds=60)
        lost = self._document.outside_references
        problems = [f"{lost} $refs lead outside the description and are not followed: bundle it into one file"]
        return Refreshed(f"{len(self.operations)} operations", problems if lost else ())

    def _load(self, content: bytes | None) -> None:
        own = self.settings
        try:
            self._document = Document(Path(own.spec).read_bytes() if content is None else content)
            every = operations_of(self._document, {name.lower() for name in [*own.headers, *own.query]})
        except (ExpertError, OSError) as error:
            raise ConfigError(f"{self._where}.spec: {error}") from None
        except (AttributeError, KeyError, TypeError) as error:
            raise ConfigError(f"{self._where}.spec: its paths are not valid OpenAPI ({error!r})") from None
        for pattern in own.operations:
            if not any(_matches(each, pattern) for each in every.values()):
                raise ConfigError(f'{self._where}.operations: none is "{pattern}"{did_you_mean(pattern, every)}')
        self.operations = {name: it for name, it in every.items() if any(_matches(it, p) for p in own.operations)}
        self._check_bindings()
        self._signatures = Signatures(self._document, own.bind)
        self._title = str(self._document.root.get("info", {}).get("title", ""))

    def _check_bindings(self) -> None:
        """A mistyped name would leave the real parameter to the model."""
        if self.settings.bind:
            parameters = [each for operation in self.operations.values() for each in operation.parameters.values()]
            schemas = [each.schema for each in parameters] + [each.body for each in self.operations.values()]
            known = {each.name for each in parameters} | self._document.property_names(schemas)
            for name in self.settings.bind.keys() - known:
                raise ConfigError(f"{self._where}.bind.{name}: no operation takes it{did_you_mean(name, known)}")

    async def brief(self, turn: Turn) -> Briefing | None:
        listed = await self._fitting(turn.question, related_only=self.name not in turn.named)
        return Briefing(f'Operations that may fit ("?" is optional):\n{listed}', score=0.1) if listed else None

    async def _fitting(self, words: str, *, related_only: bool = False) -> str:
        operations = list(self.operations.values())
        order = await self._ranker.order(words, [each.about for each in operations], related_only=related_only)
        ranked = [operations[place] for place in order]
        listed = await asyncio.to_thread(self._list, ranked[:_IN_DETAIL])
        # Askers seldom use an API's own words. The model does know that "post" is create_message, if it sees the name.
        if others := ranked[_IN_DETAIL : _IN_DETAIL + _BY_NAME]:
            listed += f"\nLess likely ({self.name}_find gives their parameters):\n"
            listed += "\n".join(clip(f"- {each.name} {each.summary}".strip(), 80) for each in others)
        return listed

    def _list(self, operations: Sequence[Operation]) -> str:
        """The likeliest in most detail. A call to another that gets its arguments wrong is told the rest."""
        lines: list[str] = []
        for place, operation in enumerate(operations):
            share = max(80, (_SIGNATURE_BYTES - len("".join(lines).encode())) // (len(operations) - place))
            lines.append(self._signatures.of(operation, share * 2 if place < 3 < len(operations) - place else share))
        return "\n".join(lines)

    def tools(self, turn: Turn) -> Sequence[Tool]:
        return self._tools

    @cached_property
    def _tools(self) -> list[Tool]:
        calls = f"Calls an operation of {self.name}. The asker is asked to confirm all but GET, so do not ask them."
        finds = f"Finds operations of {self.name} that the briefing does not list, or gives one in full"
        return [Tool.of(self.name, calls, _Call), Tool.of(f"{self.name}_find", finds, _Search)]

    async def call(self, turn: Turn, tool: str, arguments: Mapping[str, Any]) -> Work:
        if tool != self.name:
            query = _Search.model_validate(arguments).query
            if named := self.operations.get(query):
                yield Result(await asyncio.to_thread(self._signatures.of, named, _SIGNATURE_BYTES))
            else:
                yield Result(await self._fitting(query))
            return
        operation, request = await self._prepare(turn, arguments)
        if request.method == "GET":
            yield Result(await self._client.send(request))
            return
        action = f"{escape(operation.summary.rstrip('.') or as_words(operation.name))}, in {escape(self.name)}"
        state: JsonValue = {"arguments": dict(arguments), "request": request.model_dump(mode="json")}
        yield ask_to_confirm(f"{action}\n\n{code(f'{request.method} {request.url}')}", request.shown(), state)

    async def resume(self, turn: Turn, state: Any, reply: str) -> Work:
        if not is_yes(reply):
            yield CANCELLED
            return
        _, request = await self._prepare(turn, state["arguments"])
        if request.model_dump(mode="json") != state["request"]:
            raise ExpertError("its settings have changed since the asker was shown the request, so nothing was sent")
        yield Result(await self._client.send(request))

    async def _prepare(self, turn: Turn, arguments: Mapping[str, Any]) -> tuple[Operation, Request]:
        asked, own = _Call.model_validate(arguments), self.settings
        if not (operation := self.operations.get(asked.operation)):
            nearest = await self._fitting(as_words(asked.operation))
            raise Feedback(f'there is no operation "{asked.operation}". The nearest are:\n{nearest}')
        given = asked.model_dump(exclude={"operation"})
        try:
            return operation, await asyncio.to_thread(prepare, self._document, operation, given, own, turn.asker)
        except Feedback as error:
            signature = await asyncio.to_thread(self._signatures.of, operation, 5000)
            raise Feedback(f"{error}\n{signature}") from None

    async def close(self) -> None:
        await self._client.close()
        await self._ranker.close()


def _matches(operation: Operation, pattern: str) -> bool:
    return fnmatchcase(operation.name, pattern) or fnmatchcase(f"{operation.method} {operation.path}", pattern)
