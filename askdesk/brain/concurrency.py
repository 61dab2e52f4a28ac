"""Running several experts' work at once."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from typing import TypeVar

T = TypeVar("T")


async def side_by_side(streams: Sequence[AsyncIterator[T]]) -> AsyncGenerator[T]:
    """The items of all the streams, as they come. Closing this cancels them.

    Each runs in a task of its own, so a time limit inside one cannot fire in the consumer's code.
    """
    arrivals: asyncio.Queue[tuple[T] | asyncio.Task[None]] = asyncio.Queue()

    async def drain(stream: AsyncIterator[T]) -> None:
        async for item in stream:
            arrivals.put_nowait((item,))

    running = {asyncio.create_task(drain(stream)) for stream in streams}
    for task in running:
        task.add_done_callback(arrivals.put_nowait)
    try:
        while running:
            arrival = await arrivals.get()
            if isinstance(arrival, tuple):
                yield arrival[0]
            else:
                running.remove(arrival)
                arrival.result()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
