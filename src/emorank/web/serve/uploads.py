"""From a request's body to recordings. A file's name is only ever a label, and nothing outlives the request."""

import asyncio
import mmap
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from fastapi import HTTPException, Request

import emorank
from emorank.web.serve.limits import Limits
from emorank.web.serve.multipart import Part, parts_of

_UNNAMED = sys.platform == "linux" and Path(f"/proc/{os.getpid()}/fd").is_dir()
_MOST_BYTES_IN_MEMORY = 4 << 20
_MOST_PARTS = 8
_MOST_TEXT_BYTES = 1024
_MOST_NAME_LETTERS = 255
_SECOND_FIELDS = ("b", "second")
_HOW = {
    1: "Send one audio file, as in: curl -F file=@call.mp3, or curl --data-binary @call.mp3",
    2: "Send two audio files, as in: curl -F a=@first.mp3 -F b=@second.mp3",
}


class Scratch(NamedTuple):
    file: IO[bytes]
    path: Path


class Upload(NamedTuple):
    name: str | None
    recording: emorank.Recording


@contextmanager
def scratch(size: float) -> Iterator[Scratch]:
    """A private file. On Linux it is in no folder, so that even a killed server leaves nothing behind."""
    if _UNNAMED:
        small = size <= _MOST_BYTES_IN_MEMORY and hasattr(os, "memfd_create")  # some builds of Python lack it
        with open(os.memfd_create("upload"), "w+b") if small else tempfile.TemporaryFile() as file:  # noqa: PTH123
            yield Scratch(file, Path(f"/proc/{os.getpid()}/fd/{file.fileno()}"))
    else:
        with tempfile.TemporaryDirectory(prefix="emorank-") as folder, Path(folder, "upload").open("w+b") as named:
            yield Scratch(named, Path(named.name))


async def receive(request: Request, body: Scratch, limits: Limits) -> None:
    chunks = request.stream()
    try:
        while True:
            async with asyncio.timeout(limits.stall_s):
                chunk = await anext(chunks, None)
            if chunk is None:
                return body.file.flush()
            body.file.write(chunk)
    except TimeoutError:
        message = f"The upload stalled for {limits.stall_s:g} s. Send it again."
        raise HTTPException(408, message, {"Connection": "close"}) from None


def uploads_in(body: Path, content_type: str, count: int, limits: Limits, channels: bool) -> list[Upload]:
    """Exactly `count` recordings, from a form or from a body that is itself the audio."""
    kind = content_type.partition(";")[0].strip().lower()
    if kind == "application/json":
        raise HTTPException(415, f"The server takes audio, and never a path or a URL. {_HOW[count]}")
    if not body.stat().st_size or (count > 1 and kind != "multipart/form-data"):
        raise emorank.UsageError(_HOW[count])
    if kind != "multipart/form-data":
        return [_decoded(None, body, limits, channels)]
    uploads = []
    with (
        body.open("rb", buffering=0) as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as form,
        memoryview(form) as content,
    ):
        for part in _files(form, content_type, count):
            with scratch(part.end - part.start) as copy:
                copy.file.write(content[part.start : part.end])
                copy.file.flush()
                uploads.append(
                    _decoded(part.filename and part.filename[:_MOST_NAME_LETTERS], copy.path, limits, channels)
                )
    return uploads


def _files(form: mmap.mmap, content_type: str, count: int) -> list[Part]:
    parts = list(islice(parts_of(form, content_type), _MOST_PARTS))
    for part in parts:
        if part.filename is None and part.end - part.start < _MOST_TEXT_BYTES:
            raise emorank.UsageError(f"The field {part.field!r} holds text. Options go in the URL. {_HOW[count]}")
    if len(parts) != count:
        raise emorank.UsageError(_HOW[count])
    return sorted(parts, key=lambda part: part.field.lower() in _SECOND_FIELDS)


def _decoded(name: str | None, path: Path, limits: Limits, channels: bool) -> Upload:
    try:
        return Upload(name, emorank.read_recording(path, channels=channels, most_s=limits.most_s))
    except emorank.TooLong as error:
        limit = f"{limits.max_minutes:g} min{' over all channels' * channels}"
        remedy = "Send a part of it, or start the server with a higher --max-minutes."
        raise HTTPException(413, f"{name or 'The upload'} is too long: the limit is {limit}. {remedy}") from error
    except emorank.UnreadableAudio as error:
        raise HTTPException(422, f"Cannot read {name or 'the upload'}: {error}.") from error
