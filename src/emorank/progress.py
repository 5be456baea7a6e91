"""Messages and progress bars, both on stderr."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock, RLock
from typing import Any

Advance = Callable[[float], object]

log = logging.getLogger("emorank")


def track[Item](items: Iterable[Item], label: str, total: int, unit: str) -> Iterator[Item]:
    """Show rate and time left for work that takes over a second.

    The bar appears on a terminal, and in logs when the `emorank` logger is at INFO, as the command sets it.
    """
    bar: Iterable[Item] | None = _bar(label, total, iterable=items, unit=unit) if total > 1 else None
    return iter(items if bar is None else bar)


@contextmanager
def meter(label: str, total_bytes: int) -> Iterator[Advance]:
    """The same for recordings of any length, which count by their size. Threads may share it."""
    bar, lock = _bar(label, total_bytes, unit="B", unit_scale=True), Lock()
    if bar is None:
        yield lambda _: None
        return

    def advance(size: float) -> None:
        with lock:
            bar.update(min(size, total_bytes - bar.n))

    with bar:
        yield advance


def _bar(label: str, total: int, **settings: Any) -> Any:
    terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (terminal or log.isEnabledFor(logging.INFO)):
        return None
    interval_s = 0.2 if terminal else 10
    return _bar_class()(desc=label, total=total, leave=not terminal, delay=1, mininterval=interval_s, **settings)


@cache
def _bar_class() -> Any:
    """tqdm's own lock is a semaphore between processes, which leaks if we are killed."""
    from tqdm import tqdm

    own: Any = type("Bar", (tqdm,), {})
    own.set_lock(RLock())
    return own
