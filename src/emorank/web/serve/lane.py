"""Threads for slow work, behind a queue of bounded length. The event loop stays free to answer other calls."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect


class Lane:
    """Only the event loop changes its count, so that needs no lock.

    Attributes:
        held: The requests that are uploading, waiting or at work.
    """

    def __init__(self, workers: int, queue: int) -> None:
        self.workers, self.places, self.held = workers, workers + queue, 0
        self._pool = ThreadPoolExecutor(workers)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Take it before reading a body, so that a refused request costs nothing."""
        if self.held >= self.places:
            raise HTTPException(503, "The server is busy. Try again in a moment.", {"Retry-After": "1"})
        self.held += 1
        try:
            yield
        except asyncio.CancelledError:  # only by a shutdown that has run out of patience, which would log a traceback
            raise HTTPException(503, "The server is stopping.") from None
        finally:
            self.held -= 1

    async def run[Result](self, request: Request, work: Callable[[], Result]) -> Result:
        """Work that has not begun is dropped if its client leaves. The body must have been read, if it is wanted."""
        job = self._pool.submit(work)
        done, left = asyncio.wrap_future(job), asyncio.ensure_future(_departure(request))
        either: list[asyncio.Future[Any]] = [done, left]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if job.cancel():
                raise ClientDisconnect
            return await done
        finally:
            left.cancel()
            done.cancel()


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
