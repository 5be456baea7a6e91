"""Writing an encoder as a transformers checkpoint that holds only the blocks in use."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from emorank.arrays import Floats, Ints
from emorank.encoders.checkpoint import CONFIG_FILE, Checkpoint
from emorank.encoders.spec import EncoderSpec
from emorank.hub import WEIGHTS_FILE

_MET_FILE = "met.safetensors"


def write_checkpoint(source: Checkpoint, layers: int, folder: Path, tensors: Mapping[str, Floats], met: Ints) -> None:
    """Save `tensors` with the configuration of `source`, and the hashes of the audio that they were tuned on."""
    folder.mkdir()
    (folder / CONFIG_FILE).write_text(json.dumps(source.cut_config(layers), indent=2))
    (folder / WEIGHTS_FILE).write_bytes(save(dict(tensors), {"format": "pt"}))
    (folder / _MET_FILE).write_bytes(save({"met": met}))


def tuned_on(spec: EncoderSpec) -> Ints:
    """Hashes of the audio that emorank fine-tuned an encoder on. A model built on it has met that audio too."""
    path = Path(spec.source, _MET_FILE)
    return load_file(path)["met"] if spec.revision is None and path.exists() else np.empty(0, np.int64)
