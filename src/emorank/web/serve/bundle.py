"""An export of clips as one ZIP file."""

import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from fastapi import HTTPException, Response
from fastapi.responses import StreamingResponse

import emorank

_CHUNK_BYTES = 1 << 20


def zipped_clips(archive: emorank.Archive, hits: Sequence[emorank.Segment]) -> Response:
    with ExitStack() as unless_sent, tempfile.TemporaryDirectory(prefix="emorank-") as scratch:
        folder, file = Path(scratch, "clips"), unless_sent.enter_context(tempfile.TemporaryFile())
        failed = archive.export(hits, folder)
        if failed and all(hit.file in failed for hit in hits):
            raise HTTPException(404, f"None of these recordings can be read. The first: {next(iter(failed.values()))}.")
        with zipfile.ZipFile(file, "w") as bundle:
            for path in sorted(folder.iterdir()):
                bundle.write(path, path.name)
            if failed:
                bundle.writestr("left-out.txt", "".join(f"{name}: {reason}.\n" for name, reason in failed.items()))
        unless_sent.pop_all()
    headers = {
        "Content-Disposition": 'attachment; filename="clips.zip"',
        "Content-Length": str(file.tell()),
        "Emorank-Left-Out": str(len(failed)),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/zip")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
