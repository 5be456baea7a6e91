"""Compiling a checkpoint into the cache, where `Encoder` finds it by its fingerprint."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from emorank.encoders import wav2vec2, whisper
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.graph import Graph
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.store import GRAPH_FILE, INFO_FILE, TENSORS_FILE, checksum, compiled_folder, is_whole
from emorank.errors import InputError, UsageError


def compile_encoder(spec: EncoderSpec, checkpoint: Checkpoint) -> EncoderSpec:
    """Compile an encoder, and return its spec with the layers, revision and weights filled in."""
    cache = compiled_folder(spec).parent
    with TemporaryDirectory(dir=cache, prefix=".") as temporary:
        scratch = Path(temporary, "encoder")
        scratch.mkdir()
        resolved = _write(spec, checkpoint, scratch)
        if spec.weights not in (None, resolved.weights):
            raise InputError(
                f"The weights in {spec.source} are not those that this model was trained with. "
                "Restore them, or train the model again."
            )
        target = compiled_folder(resolved)
        with FileLock(cache / ".lock"):  # two first runs may finish together
            if not is_whole(target):
                shutil.rmtree(target, ignore_errors=True)
                scratch.rename(target)
    return resolved


def _write(spec: EncoderSpec, checkpoint: Checkpoint, folder: Path) -> EncoderSpec:
    depth = checkpoint.config.get(checkpoint.depth_setting, 0)
    layers = spec.layers or min(depth, max(4, depth // 2))
    if not 0 < layers <= depth:
        raise UsageError(f"{spec.source} has {depth} blocks, so --layers cannot be {layers}.")
    is_whisper = checkpoint.family == "whisper"
    with (folder / TENSORS_FILE).open("wb") as tensors:
        graph = Graph(checkpoint, spec, tensors)
        blocks, output, width = (whisper if is_whisper else wav2vec2).build(graph, layers)
        match spec.pooling:
            case "last":
                features = graph.mean(output)
            case "attention":
                features = graph.pool_by_attention(output, width)
            case _:
                features = graph.statistics(blocks, width, spec.pooling == "layers")
        tensors.flush()
        os.fsync(tensors.fileno())
    normalization = checkpoint.setting("input_normalization") if "input_normalization" in checkpoint.config else None
    weights = checkpoint.finish(layers)
    (folder / GRAPH_FILE).write_bytes(graph.serialize(features))
    info = {
        "mels": checkpoint.config["num_mel_bins"] if is_whisper else None,
        "size": width * {"last": 1, "attention": 2, "means": layers, "layers": 2 * layers}[spec.pooling],
        "input_normalization": normalization,
        "checksum": checksum(folder),
    }
    (folder / INFO_FILE).write_text(json.dumps(info))
    return replace(spec, layers=layers, revision=checkpoint.revision, weights=weights)
