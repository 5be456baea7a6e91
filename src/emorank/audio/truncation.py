"""Noticing a file that ends before its header says it should."""

from pathlib import Path

import av
from av.container import InputContainer

_SLACK_S, _SLACK_SHARE = 0.25, 0.002
_STREAMED_RIFF = 0x7FFF_0000  # a program that writes WAV to a pipe cannot know the size, and puts a huge one


def first_bytes(path: Path) -> bytes | None:
    """As many as a RIFF header has. None for a pipe, whose bytes can be read only once."""
    if not path.is_file():
        return None
    with path.open("rb", buffering=0) as file:
        return file.read(12)


def missing_end(container: InputContainer, stream: av.AudioStream, path: Path, decoded_s: float) -> str:
    """Why a file seems cut short, or nothing. Ogg, raw AAC and MP3 without a LAME header state no length."""
    stated_s = promised_s(container, stream, path, decoded_s)
    if stated_s - decoded_s <= max(_SLACK_S, _SLACK_SHARE * stated_s):
        return ""
    return f"it is cut short: its header promises {stated_s:.1f} s, and it ends at {decoded_s:.1f} s"


def promised_s(container: InputContainer, stream: av.AudioStream, path: Path, decoded_s: float) -> float:
    """The length that the header states, or 0 where there is none to trust."""
    kind = container.format.name.split(",")[0]
    if kind == "wav" and (header := first_bytes(path)):  # FFmpeg would go by the bytes that are there
        size, present = int.from_bytes(header[4:8], "little"), path.stat().st_size - 8
        streamed = size >= _STREAMED_RIFF or not header.startswith(b"RIFF") or not stream.codec_context.bit_rate
        return 0 if streamed else decoded_s + (size - present) * 8 / (stream.codec_context.bit_rate or 1)
    if kind == "matroska" and len(container.streams) == 1:
        return ((container.duration or 0) - (container.start_time or 0)) / av.time_base
    # Only a LAME header gives an MP3 a start time. Without one, FFmpeg guesses the length from the bit rate.
    if kind in ("flac", "mov", "aiff", "caf", "wv") or (kind == "mp3" and stream.start_time):
        return float((stream.duration or 0) * (stream.time_base or 0))
    return 0
