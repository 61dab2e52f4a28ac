"""A connection to an MCP server, which is made again when it is lost."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TypeVar

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED, INVALID_PARAMS

from askdesk.errors import ExpertError, Feedback
from experts.mcp.settings import McpSettings

T = TypeVar("T")


class Connection:
    def __init__(self, settings: McpSettings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._holder: asyncio.Task[None] | None = None
        self._client: Client | None = None
        self._leave = asyncio.Event()
        self._opening = asyncio.Lock()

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
        except ConnectionError:
            problem = "the connection to the server failed"
        raise ExpertError(problem + ("" if repeatable else ", so it is not known whether this was carried out"))

    async def _attempt(self, work: Callable[[Client], Awaitable[T]]) -> T:
        client = await self._connected()
        try:
            return await work(client)
        except Exception as error:
            if isinstance(error, MCPError) and error.code == INVALID_PARAMS:
                raise Feedback(error.message) from None
            # Over HTTP, any error may mean a lost session. A program that answers at all is still there.
            if isinstance(error, MCPError) and error.code != CONNECTION_CLOSED and not self._settings.url:
                raise ExpertError(f"the server reported the error {error.code}") from None
            if self._client is client:
                self._client = None
            raise ConnectionError from error

    async def _connected(self) -> Client:
        async with self._opening:
            if not self._client or not self._holder or self._holder.done():
                await self.close()
                ready: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
                self._leave = asyncio.Event()
                self._holder = asyncio.create_task(self._hold(ready))
                self._client = await ready
            return self._client

    async def _hold(self, ready: asyncio.Future[Client]) -> None:
        """The SDK's client must be left by the task that entered it, and a network error cancels that task."""
        try:
            async with self._open() as client:
                ready.set_result(client)
                await self._leave.wait()
        except Exception:
            if not ready.done():
                cause = "refused or could not be reached" if self._settings.url else "did not start, or speaks no MCP"
                ready.set_exception(ExpertError(f"the server {cause}"))

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Client]:
        own = self._settings
        if own.url:
            headers = {name: value.get_secret_value() for name, value in own.headers.items()}
            async with (
                await asyncio.to_thread(httpx2.AsyncClient, headers=headers, timeout=None) as http,
                Client(streamable_http_client(own.url, http_client=http), cache=None) as client,
            ):
                yield client
        else:
            program, *arguments = *own.command, *own.args
            env = {name: value.get_secret_value() for name, value in own.env.items()}
            server = StdioServerParameters(command=program, args=arguments, env=env, cwd=self._folder)
            async with Client(server, cache=None) as client:
                yield client

    async def close(self) -> None:
        if self._holder:
            # One that never got connected is not waiting to be told.
            self._leave.set() if self._client else self._holder.cancel()
            await asyncio.wait([self._holder])
        self._client = self._holder = None
