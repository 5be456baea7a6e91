"""Compiled encoders in the cache."""

import hashlib
import json
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from emorank.encoders.spec import EncoderSpec
from emorank.files import cache_folder, write_text

GRAPH_FILE, TENSORS_FILE, INFO_FILE = "graph.onnx", "tensors.bin", "info.json"


def compiled_folder(spec: EncoderSpec) -> Path:
    return cache_folder("encoders") / spec.fingerprint


def is_whole(folder: Path) -> bool:
    """Whether every file of a compiled encoder is as it was written. Damaged weights would give wrong scores."""
    try:
        return bool(json.loads((folder / INFO_FILE).read_bytes())["checksum"] == checksum(folder))
    except OSError, ValueError, KeyError, TypeError:
        return False


def checksum(folder: Path) -> int:
    total = 0
    for name in (GRAPH_FILE, TENSORS_FILE):
        with (folder / name).open("rb") as file:
            while block := file.read(1 << 20):
                total = zlib.crc32(block, total)
    return total


def resolved(spec: EncoderSpec) -> EncoderSpec:
    """The spec with its layers, revision and weights filled in, compiled if it was not in the cache."""
    if spec.weights is not None and is_whole(compiled_folder(spec)):
        return spec
    from emorank.encoders.checkpoint import Checkpoint  # these are slow to import, and seldom needed

    # Digesting a large checkpoint takes seconds, so the result is noted under its files' names and times.
    checkpoint = Checkpoint(spec)
    key = hashlib.sha256(repr((spec, checkpoint.stamp)).encode()).hexdigest()[:16]
    note = cache_folder("encoders") / f"{key}.json"
    with suppress(OSError, ValueError, TypeError):
        known = replace(spec, **json.loads(note.read_bytes()))
        if is_whole(compiled_folder(known)):
            return known
    from emorank.encoders.compile import compile_encoder

    known = compile_encoder(spec, checkpoint)
    write_text(note, json.dumps({"layers": known.layers, "revision": known.revision, "weights": known.weights}))
    return known
