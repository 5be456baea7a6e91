"""Where a server listens, and the names under which it may be reached."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from emorank.errors import UsageError

_LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
_EVERY_INTERFACE = ("0.0.0.0", "::")
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Address:
    """By default, only this computer can connect.

    Attributes:
        port: 0 takes any that is free.
        public_url: What people type, where a proxy or a tunnel stands in front of the server.
    """

    host: str = "127.0.0.1"
    port: int = 8000
    public_url: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.port <= 65_535:
            raise UsageError(f"--port must be from 0 to 65535, not {self.port}.")
        # A socket would take an empty one for every interface.
        if not (re.fullmatch(r"[\w.:%-]+", self.host) and origin_of(self._own_url)):
            raise UsageError(f"--host takes a name or an address alone, such as 0.0.0.0, not {self.host!r}.")
        if self.public_url is not None and (not origin_of(self.public_url) or set(self.public_url) & set("?#@ ")):
            raise UsageError(f"--public-url takes an address like https://example.org/listen, not {self.public_url!r}.")

    @property
    def url(self) -> str:
        """The start of every link, with its closing slash."""
        return self.public_url.rstrip("/") + "/" if self.public_url else self._own_url

    @property
    def names(self) -> frozenset[str]:
        """The host names that mean this server."""
        return _LOOPBACK_NAMES | {origin[1] for origin in map(origin_of, (self._own_url, self.url)) if origin}

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    @property
    def is_private(self) -> bool:
        """Whether only this computer is meant to reach it."""
        return self.is_loopback and self.public_url is None

    @property
    def _own_url(self) -> str:
        name = socket.gethostname() if self.host in _EVERY_INTERFACE else self.host
        return f"http://{f'[{name}]' if ':' in name else name}:{self.port}/"


def origin_of(url: str) -> tuple[str, str, int] | None:
    """A web address's scheme, host name as a browser sends it, and port; None for anything else."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in _USUAL_PORTS or not parts.hostname or parts.username is not None:
            return None
        return parts.scheme, parts.hostname.encode("idna").decode(), parts.port or _USUAL_PORTS[parts.scheme]
    except ValueError:
        return None
