"""Other people's models: audEERING's wav2vec2 layout, and the MSP lab's WavLM layout."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from emorank.arrays import Floats
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.msp_wavlm import HEAD_PREFIX
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.store import resolved
from emorank.errors import InputError, some_of
from emorank.model.head import Head
from emorank.model.stored import CONFIG_FILE, StoredModel
from emorank.ratings.header import EMOTIONAL, attribute_name
from emorank.scale import Scale

LICENCE = "audEERING's weights for this model are under CC BY-NC-SA 4.0, for non-commercial use only."
# Nothing comes with the weights to fit it on. This supposes an error of 0.12 in each score, on a scale of 0 to 1.
_SIGMA = 10
_AUDEERING_PIPELINE = 2  # its scores, and the fingerprint that archives record, must not move with later pipelines


def read_foreign(source: str | Path, precision: str) -> StoredModel:
    """Outputs are matched by name. A missing, misshapen or left-over tensor is an error."""
    checkpoint = Checkpoint(EncoderSpec(str(source)))
    labels = checkpoint.config.get("id2label") or {}
    outputs = [attribute_name(str(labels.get(str(number)))) for number in range(len(labels))]
    width = checkpoint.config.get("hidden_size", 0)
    if checkpoint.family == "whisper" or not outputs or len(set(outputs) & set(EMOTIONAL)) < len(outputs):
        found = f"its outputs are {some_of(labels.values())}" if labels else "it names no outputs"
        raise InputError(
            f"{source} is not an emorank model (it has no {CONFIG_FILE}), nor a wav2vec2 or WavLM model of arousal, "
            f"valence and dominance ({found}). To learn a model on top of it, give it to train as --encoder."
        )
    attributes = tuple(name for name in EMOTIONAL if name in outputs)
    order, layers = [outputs.index(name) for name in attributes], checkpoint.setting(checkpoint.depth_setting)
    spec = EncoderSpec(str(source), layers, "last", precision, checkpoint.revision)
    record: dict[str, object] = {"uncalibrated": True}
    if checkpoint.list_names(HEAD_PREFIX):
        scale, spec, tensors = Scale(1, 7), replace(spec, pooling="attention"), _read_msp_head(checkpoint, width, order)
    else:
        scale, spec = Scale(0, 1), replace(spec, pipeline=_AUDEERING_PIPELINE)
        tensors, record["licence"] = _read_audeering_head(checkpoint, width, order), LICENCE
    checkpoint.check([*checkpoint.list_names(HEAD_PREFIX), *checkpoint.list_names(f"encoder.layers.{layers}.")])
    feature_size = tensors["weight.0"].shape[-1]
    tensors |= {"mean": np.zeros((1, feature_size), np.float32), "deviation": np.ones((1, feature_size), np.float32)}
    tensors["sigma"] = np.full(len(outputs), _SIGMA / scale.span, np.float32)
    return StoredModel(attributes, scale, resolved(spec), Head(tensors), True, np.empty(0, np.int64), record)


def _read_audeering_head(checkpoint: Checkpoint, width: int, order: list[int]) -> dict[str, Floats]:
    """On the mean of the last hidden state: a dense layer, tanh, and an output from 0 to 1 for each attribute."""
    return {
        "weight.0": checkpoint.take("classifier.dense.weight", width, width)[None],
        "bias.0": checkpoint.take("classifier.dense.bias", width)[None],
        "tanh": np.ones(1, np.float32),
        "weight.1": checkpoint.take("classifier.out_proj.weight", len(order), width)[order, None],
        "bias.1": checkpoint.take("classifier.out_proj.bias", len(order))[order, None],
    }


def _read_msp_head(checkpoint: Checkpoint, width: int, order: list[int]) -> dict[str, Floats]:
    """On attentive statistics: a dense layer, layer norm and ReLU. Its outputs, (rating − 1) / 6, become ratings."""
    return {
        "weight.0": checkpoint.take(f"{HEAD_PREFIX}fc.0.0.weight", width, 2 * width)[None],
        "bias.0": checkpoint.take(f"{HEAD_PREFIX}fc.0.0.bias", width)[None],
        "gain.0": checkpoint.take(f"{HEAD_PREFIX}fc.0.1.weight", width)[None],
        "shift.0": checkpoint.take(f"{HEAD_PREFIX}fc.0.1.bias", width)[None],
        "weight.1": 6 * checkpoint.take(f"{HEAD_PREFIX}out.0.weight", len(order), width)[order, None],
        "bias.1": 6 * checkpoint.take(f"{HEAD_PREFIX}out.0.bias", len(order))[order, None] + 1,
    }
