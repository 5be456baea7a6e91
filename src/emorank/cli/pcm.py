"""Raw PCM on stdin."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from io import BufferedReader
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from emorank.cli import options
from emorank.errors import UsageError

_PCM = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}


def define(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("raw PCM on stdin, with the path -").add_argument
    add("--rate", type=options.positive, metavar="HZ", help="its sample rate")
    add("--pcm", choices=_PCM, default="s16le", help="its sample format (default: s16le)")
    add("--pcm-channels", type=options.positive, default=1, metavar="N", help="its channels (default: 1)")


def chunks(arguments: Namespace) -> Iterator[NDArray[Any]]:
    """Whatever has arrived, in whole samples."""
    kind, channels, held = np.dtype(_PCM[arguments.pcm]), arguments.pcm_channels, b""
    if sys.stdin.isatty():
        raise UsageError("Pipe raw PCM to this command, as from: ffmpeg -i INPUT -f s16le -ar 16000 -ac 1 -")
    stdin = cast(BufferedReader, sys.stdin.buffer)
    if stdin.peek(4).startswith((b"RIFF", b"ID3", b"OggS", b"fLaC")):
        raise UsageError("stdin holds an audio file, not raw PCM. Give the file's path, or pipe: ffmpeg ... -f s16le -")
    while arrived := stdin.read1(1 << 18):
        held += arrived
        whole = len(held) - len(held) % (kind.itemsize * channels)
        yield np.frombuffer(held[:whole], kind).reshape(-1, channels)
        held = held[whole:]
