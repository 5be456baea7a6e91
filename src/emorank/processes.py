"""Helper processes. With a small encoder, threads spend much of their time waiting for the interpreter's lock.

`multiprocessing` is not used to start them, since it would run the user's script again in each.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, Self, cast

from emorank.progress import log

_POSSIBLE = os.name == "posix" and bool(sys.executable) and not hasattr(sys, "frozen")


class WorkerDiedError(Exception):
    """A worker process died during a task. The message is the reason, without the file's name."""


class Processes[Held]:
    """Up to `most` processes, each with a copy of `held`, started as they are needed. Threads may share them."""

    def __init__(self, held: Held, most: int) -> None:
        self._held, self._unstarted = held, most * _POSSIBLE
        self._running: dict[Connection, subprocess.Popen[bytes]] = {}
        self._idle: list[Connection] = []
        self._lock, self._closed = threading.Lock(), False

    @property
    def in_use(self) -> bool:
        return bool(self._running)

    def busy(self) -> int:
        return len(self._running) - len(self._idle)

    def call[Result](self, work: Callable[[Held], Result], here: Callable[[], Result]) -> Result:
        """`work(held)` in a free process, whose messages and errors become ours. With none to be had, `here()`.

        If the process dies during `work`, it is replaced and `WorkerDiedError` is raised: `here()` could die too.
        """
        pipe, started = None, False
        try:
            pipe, new = self._free_pipe()
            if pipe:
                for message in (self._held, work) if new else (work,):
                    pipe.send(message)
                started = pipe.recv()
                answer = pipe.recv()
                self._idle.append(pipe)
        except OSError, EOFError:
            if self._closed:
                raise
            exit_code = self._end(pipe)
            if started:
                with self._lock:
                    self._unstarted += 1
                raise WorkerDiedError(f"the worker process died while scoring it (exit code {exit_code})") from None
            log.warning("A helper process could not start or was ended, so its work is done in the main one.")
        if not started:
            return here()
        messages, error, result = answer
        for level, text in messages:
            log.log(level, "%s", text)
        if error:
            raise error
        return cast(Result, result)

    def _free_pipe(self) -> tuple[Connection | None, bool]:
        """And whether its process is new."""
        with self._lock:
            if self._idle:
                return self._idle.pop(), False
            if self._closed or not self._unstarted:
                return None, False
            self._unstarted -= 1
            ours, theirs = Pipe()
            with theirs:
                self._running[ours] = _start(theirs.fileno())
            return ours, True

    def _end(self, pipe: Connection | None) -> int | None:
        if pipe and (process := self._running.pop(pipe, None)):
            process.kill()
            return process.wait()
        return None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closed = True
        for pipe in list(self._running):
            self._end(pipe)


def _start(descriptor: int) -> subprocess.Popen[bytes]:
    """In a session of its own, so that Ctrl-C reaches only us."""
    code = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve({descriptor}, {os.getpid()})"
    words, nothing = [sys.executable, "-c", code, *map(str, sys.path)], subprocess.DEVNULL
    return subprocess.Popen(words, stdin=nothing, stdout=nothing, pass_fds=[descriptor], start_new_session=True)


class _Messages(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.said.append((record.levelno, record.getMessage()))


def serve(descriptor: int, parent: int) -> None:
    """A helper's whole life."""
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    log.addHandler(messages := _Messages())
    pipe = Connection(descriptor)
    try:
        held = pipe.recv()
        while True:
            work = pipe.recv()
            pipe.send(True)  # from here on, a crash is the work's doing
            outcome = _outcome(work, held)
            pipe.send((messages.said, *outcome))
            messages.said.clear()
    except EOFError, ConnectionError:
        return


def _outcome(work: Callable[[Any], Any], held: Any) -> tuple[Exception | None, Any]:
    try:
        return None, work(held)
    except Exception as error:
        return error, None


def _end_with(parent: int) -> None:
    """Even in the middle of a long recording."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
