"""A connection to an MCP server, which is made again when it is lost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types import INVALID_PARAMS

from askdesk.errors import ExpertError, Feedback
from askdesk.markdown import clip
from experts.mcp.settings import McpSettings
from experts.results import without_secrets

T = TypeVar("T")
_MOST_BYTES = 20_000_000
"""Of one streamed reply. At the SDK's own 1 MB, a result with a picture fails."""


class Connection:
    def __init__(self, settings: McpSettings, folder: Path, secrets: Sequence[str]) -> None:
        self._settings = settings
        self._folder = folder
        self._secrets = secrets
        self._sessions: list[_Session] = []
        """The last takes new work. Any other is ending what it had."""

    async def use(self, work: Callable[[Client], Awaitable[T]], *, repeatable: bool) -> T:
        """`repeatable` work is done again, on a new connection, if the old one turns out to be gone."""
        seconds = self._settings.timeout
        try:
            async with asyncio.timeout(seconds):
                try:
                    return await self._attempt(work)
                except ConnectionError:
                    if not repeatable:
                        raise
                    return await self._attempt(work)
        except TimeoutError:
            problem = f"the server did not answer within {seconds:g} s"
        except ConnectionError as error:
            problem = str(error)
        raise ExpertError(problem + ("" if repeatable else ", so it is not known whether this was carried out"))

    async def _attempt(self, work: Callable[[Client], Awaitable[T]]) -> T:
        self._sessions = [each for each in self._sessions if not each.holder.done()]
        if not self._sessions or self._sessions[-1].retired:
            self._sessions.append(_Session(self._settings, self._folder))
        session = self._sessions[-1]
        async with session.borrow() as client:
            try:
                return await work(client)
            except Exception as error:
                problem = "the connection to the server failed"
                if isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError):
                    message = clip(without_secrets(error.message, self._secrets), 1000)
                    if error.code == INVALID_PARAMS:
                        raise Feedback(message) from None
                    problem = f"the server reported an error: {message}"
                    # Over HTTP, any error may mean a lost session. A program that answers at all is still there.
                    if not self._settings.url:
                        raise ExpertError(problem) from None
                session.retired = True
                raise ConnectionError(problem) from error

    async def close(self) -> None:
        await asyncio.gather(*(each.close() for each in self._sessions))


class _Session:
    """The SDK's client must be left by the task that entered it, so a task of its own holds it."""

    def __init__(self, settings: McpSettings, folder: Path) -> None:
        self.retired = False
        """It gets no more work, and ends when the calls that are under way have."""
        self._settings = settings
        self._folder = folder
        self._client: Client | None = None
        self._borrowers = 0
        self._status = 0
        self._settled, self._leave = asyncio.Event(), asyncio.Event()
        self.holder = asyncio.create_task(self._hold())

    @asynccontextmanager
    async def borrow(self) -> AsyncIterator[Client]:
        self._borrowers += 1
        try:
            await self._settled.wait()
            if not self._client:
                raise ExpertError(f"the server {self._why_not()}")
            yield self._client
        finally:
            self._borrowers -= 1
            if not self._borrowers and (self.retired or not self._client):
                self._end()

    def _why_not(self) -> str:
        if not self._settings.url:
            return "did not start, or speaks no MCP"
        if self._status in (401, 403):
            return f"refused this bot's credentials (HTTP {self._status})"
        return f"did not answer in MCP (HTTP {self._status})" if self._status else "could not be reached"

    async def _hold(self) -> None:
        try:
            with suppress(Exception):  # It reaches a borrower as a closed connection, or as no client.
                async with AsyncExitStack() as stack:
                    server = await self._over_http(stack) if self._settings.url else self._program()
                    # A result that strays from its output schema is still of use, and its tool has run.
                    client = Client(server, cache=None, validate_tool_results=False)
                    self._client = await stack.enter_async_context(client)
                    self._settled.set()
                    await self._leave.wait()
        finally:
            self.retired = True
            self._settled.set()

    async def _over_http(self, stack: AsyncExitStack) -> Transport:
        async def note(response: httpx2.Response) -> None:
            self._status = response.status_code  # The SDK's errors leave it out.

        headers = {name: value.get_secret_value() for name, value in self._settings.headers.items()}
        http = await asyncio.to_thread(
            httpx2.AsyncClient, headers=headers, timeout=None, event_hooks={"response": [note]}
        )
        await stack.enter_async_context(http)
        return streamable_http_client(
            str(self._settings.url), http_client=http, max_sse_event_size=_MOST_BYTES, keep_open_on_network_error=True
        )

    def _program(self) -> StdioServerParameters:
        own = self._settings
        program, *arguments = *own.command, *own.args
        env = {name: value.get_secret_value() for name, value in own.env.items()}
        return StdioServerParameters(command=program, args=arguments, env=env, cwd=self._folder)

    def _end(self) -> None:
        self.retired = True
        self._leave.set()
        if not self._settled.is_set() and not self.holder.cancelling():  # It is not yet waiting to be told.
            self.holder.cancel()

    async def close(self) -> None:
        self._end()
        await asyncio.wait([self.holder])
