"""Files whose header understates the size of their audio, as a recorder leaves them when it crashes.

FFmpeg stops at the declared size. Such a file is given to it through a view in which that one field is corrected.
"""

import io
import os
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

_MAX_CHUNK_COUNT = 256
_TAG_SIGNATURES = (b"ID3", b"TAG", b"APETAGEX")
_MIN_UNDECLARED_BYTES = 256


class ChunkLayout(NamedTuple):
    """A chunk is an id, a size and a body. In Wave64 alone, the size counts the id and itself."""

    first_offset: int
    id_bytes: int
    size_bytes: int
    byte_order: Literal["little", "big"]
    alignment: int
    audio_id: bytes
    counted_header_bytes: int = 0


_LAYOUTS = {
    b"RIFF": ChunkLayout(12, 4, 4, "little", 2, b"data"),
    b"RIFX": ChunkLayout(12, 4, 4, "big", 2, b"data"),
    b"FORM": ChunkLayout(12, 4, 4, "big", 2, b"SSND"),
    b"caff": ChunkLayout(8, 4, 8, "big", 1, b"data"),
    b"riff": ChunkLayout(40, 16, 8, "little", 8, b"data", 24),
}


class PatchedFile(io.FileIO):
    """Reads a file as if `patch` stood at `offset`."""

    def __init__(self, path: Path, offset: int, patch: bytes) -> None:
        super().__init__(path)
        self._offset, self._patch = offset, patch

    def read(self, size: Any = -1) -> bytes:
        start, content = self.tell(), bytearray(super().read(size))
        for position, byte in enumerate(self._patch, self._offset - start):
            if 0 <= position < len(content):
                content[position] = byte
        return bytes(content)


def open_with_corrected_size(path: Path, signature: bytes) -> PatchedFile | None:
    """None unless more audio follows the declared end of the audio chunk. `signature` is the file's first bytes."""
    if not (layout := _LAYOUTS.get(signature[:4])):
        return None
    with path.open("rb") as file:
        file_size, offset = os.fstat(file.fileno()).st_size, layout.first_offset
        for _ in range(_MAX_CHUNK_COUNT):
            chunk_id, body_start, body_end = _read_chunk_header(file, offset, layout)
            if body_end + _MIN_UNDECLARED_BYTES > file_size:
                return None
            if chunk_id == layout.audio_id:
                if _starts_metadata(file, body_end, file_size, layout):
                    return None
                size = min(file_size - body_start + layout.counted_header_bytes, 256**layout.size_bytes - 1)
                return PatchedFile(path, offset + layout.id_bytes, size.to_bytes(layout.size_bytes, layout.byte_order))
            offset = body_end + -body_end % layout.alignment
    return None


def _read_chunk_header(file: BinaryIO, offset: int, layout: ChunkLayout) -> tuple[bytes, int, int]:
    """The first four bytes of its id, and the offsets at which its body starts and ends."""
    file.seek(offset)
    header, body_start = file.read(layout.id_bytes + layout.size_bytes), offset + layout.id_bytes + layout.size_bytes
    size = int.from_bytes(header[layout.id_bytes :], layout.byte_order) - layout.counted_header_bytes
    return header[:4], body_start, body_start + max(size, 0)


def _starts_metadata(file: BinaryIO, audio_end: int, file_size: int, layout: ChunkLayout) -> bool:
    """Whether a tag, or a chunk that fits in the file, follows. Some writers omit the padding before it."""
    for offset in {audio_end, audio_end + -audio_end % layout.alignment}:
        chunk_id, _, body_end = _read_chunk_header(file, offset, layout)
        file.seek(offset)
        is_chunk = chunk_id.replace(b" ", b"").replace(b"_", b"").isalnum() and body_end <= file_size + 1
        if file.read(8).startswith(_TAG_SIGNATURES) or (is_chunk and chunk_id not in _LAYOUTS):
            return True
    return False
