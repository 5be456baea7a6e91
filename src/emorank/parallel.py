"""Spreading work over cores while keeping its order and a bound on memory."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from typing import Self

from emorank.cpu_quota import read_cpu_quota
from emorank.errors import UsageError

_get_cpu_quota = cache(read_cpu_quota)


def available_cores() -> int:
    """The cores that this process may run on, or `PYTHON_CPU_COUNT`, within any container's quota."""
    core_count = os.process_cpu_count() or 1
    return min(core_count, _get_cpu_quota() or core_count)


class Workers:
    """A pool of `jobs` threads, one per core by default, which several callers may share.

    While there are as many callers as jobs the cores are full, so each does its own work and saves the handing over.
    `elsewhere` counts the cores that other processes are using meanwhile.
    """

    def __init__(self, jobs: int | None = None, elsewhere: Callable[[], int] = int) -> None:
        if jobs is not None and jobs < 1:
            raise UsageError(f"--jobs must be 1 or more, not {jobs}.")
        self.jobs, self._elsewhere = jobs or available_cores(), elsewhere
        self._pool = ThreadPoolExecutor(self.jobs)
        self._callers: list[None] = []  # a count that needs no lock
        self._closed = False

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Iterable[Item], ahead: int = 2
    ) -> Generator[Result]:
        """Yield results in the items' order, holding at most `ahead` items per job."""
        pending: deque[Future[Result]] = deque()
        self._callers.append(None)
        try:
            for item in items:
                if self._closed:
                    raise CancelledError
                if len(self._callers) + self._elsewhere() >= self.jobs:
                    yield from _results(pending, 0)
                    yield work(item)
                else:
                    pending.append(self._pool.submit(work, item))
                    yield from _results(pending, ahead * self.jobs - 1)
            yield from _results(pending, 0)
        finally:
            self._callers.pop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=True)


def _results[Result](pending: deque[Future[Result]], left: int) -> Iterator[Result]:
    while len(pending) > left:
        yield pending.popleft().result()
