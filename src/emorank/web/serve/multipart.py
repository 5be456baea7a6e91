"""Finding the files in a multipart/form-data body (RFC 7578), without copying it."""

import re
from collections.abc import Iterator
from mmap import mmap
from typing import NamedTuple

from emorank.errors import UsageError

_MOST_HEADER_BYTES = 8192
_DISPOSITION = re.compile(r"^content-disposition:(.*)", re.IGNORECASE | re.MULTILINE)
_PARAMETER = re.compile(r';\s*(\w+)=(?:"((?:[^"\\]|\\.)*)"|([^;\s]*))')
_BROKEN = "The multipart body is broken or cut short. Let your HTTP client write it and its Content-Type."


class Part(NamedTuple):
    """Its content is `body[start:end]`."""

    field: str
    filename: str | None
    start: int
    end: int


def parts_of(body: mmap, content_type: str) -> Iterator[Part]:
    boundary = _parameters(content_type).get("boundary")
    opening = f"--{boundary}".encode()
    if not boundary or (at := body.find(opening, 0)) < 0:
        raise UsageError(_BROKEN)
    at += len(opening)
    while body[at : at + 2] != b"--":
        blank = body.find(b"\r\n\r\n", at, at + _MOST_HEADER_BYTES)
        if blank < 0 or (end := body.find(b"\r\n" + opening, blank + 2)) < 0:
            raise UsageError(_BROKEN)
        disposition = _DISPOSITION.search(body[at:blank].decode(errors="replace"))
        named = _parameters(disposition[1] if disposition else "")
        yield Part(named.get("name", ""), named.get("filename"), min(blank + 4, end), end)
        at = end + 2 + len(opening)


def _parameters(header: str) -> dict[str, str]:
    """The standard library's parser for mail takes a noticeable share of a short clip's time."""
    return {
        name.lower(): bare or re.sub(r'\\([\\"])', r"\1", quoted) for name, quoted, bare in _PARAMETER.findall(header)
    }
