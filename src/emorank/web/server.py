"""Taking a port, and running an application on it."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

import uvicorn
from starlette.types import ASGIApp

from emorank.errors import InputError
from emorank.progress import log
from emorank.web.address import Address

_SHUTDOWN_S = 5


class Server:
    """Takes the port at once, so that a busy one fails before any long work and links can be given before `run`.

    Attributes:
        address: As given, with the port that was taken.
    """

    def __init__(self, address: Address) -> None:
        family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
        try:
            self._socket = socket.create_server((address.host, address.port), family=family, backlog=1024)
        except OSError as error:
            reason = str(error.strerror or error).partition(" (while")[0].lower()
            raise InputError(
                f"Cannot listen on {address.host}, port {address.port}: {reason}. Choose another --port or --host."
            ) from error
        # asyncio sets this only on sockets of its own making, and without it each small response waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.address = replace(address, port=self._socket.getsockname()[1])
        self._uvicorn: uvicorn.Server | None = None
        self._stopped = False
        if not address.is_private and self.address.url.startswith("http:"):
            log.warning("Without HTTPS, others on the network can read the tokens and the audio.")

    def run(self, app: ASGIApp) -> None:
        """Serve until Ctrl-C, SIGTERM or `stop`. Visitors' addresses are never logged."""
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_S,
        )
        self._uvicorn = uvicorn.Server(config)
        if not self._stopped:
            with suppress(KeyboardInterrupt), _terminated_as_interrupted():
                self._uvicorn.run([self._socket])

    def stop(self) -> None:
        """End `run`, from another thread."""
        self._stopped = True
        if self._uvicorn:
            self._uvicorn.should_exit = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()


@contextmanager
def _terminated_as_interrupted() -> Iterator[None]:
    """Once it has stopped, uvicorn raises the signal again, and SIGTERM would end us before files are closed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
