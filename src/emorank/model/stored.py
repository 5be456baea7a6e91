"""The model folder: `emorank.json`, `head.safetensors`, a card, and the encoder if it is not on the hub."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from emorank.arrays import Floats, Ints
from emorank.encoders.spec import PIPELINE, EncoderSpec
from emorank.errors import InputError, UsageError, some_of
from emorank.files import replacing
from emorank.model.emotions import EmotionHead, Probabilities
from emorank.model.head import Head
from emorank.scale import Scale

# 2 added the head's `linear` and `errors`, and tensors that attributes share; 3, the encoder's `adapter`;
# 4, the head's `neutral`, `evidence` and `max_offset`, and the emotion head.
FORMAT_VERSION = 4
_EMOTION_PREFIX = "emotion."
CONFIG_FILE, HEAD_FILE, CARD_FILE, ENCODER_FOLDER = "emorank.json", "head.safetensors", "README.md", "encoder"


class Prediction(NamedTuple):
    """Each attribute's score and each named emotion's probability. All are None for audio without speech."""

    values: Mapping[str, float | None]
    emotions: Probabilities


@dataclass(frozen=True)
class StoredModel:
    """Everything in a model folder.

    Attributes:
        scale: None for a model that learned from A/B judgements alone, and gives percentiles.
        guarded: Whether only speech is heard and scores are kept within the scale. The paper does neither.
        met: Hashes of the audio that the model was trained or selected on.
        record: How it was trained and what was measured, as plain JSON. It does not affect scores.
    """

    attributes: tuple[str, ...]
    scale: Scale | None
    encoder: EncoderSpec
    head: Head
    guarded: bool
    met: Ints
    record: Mapping[str, Any]
    emotion_head: EmotionHead | None = None

    @property
    def emotions(self) -> tuple[str, ...]:
        return self.emotion_head.names if self.emotion_head else ()

    @property
    def tensors(self) -> dict[str, Floats]:
        """The weights of both heads, under their names in `HEAD_FILE`."""
        emotion_tensors = self.emotion_head.head.tensors if self.emotion_head else {}
        return {**self.head.tensors, **{_EMOTION_PREFIX + name: tensor for name, tensor in emotion_tensors.items()}}

    @property
    def fingerprint(self) -> str:
        """Covers everything that scores depend on: weights, layers, precision and preprocessing."""
        settings = f"{self.encoder.fingerprint} {list(self.attributes)} {self.scale} {self.guarded}"
        digest = hashlib.sha256(" ".join([settings, *self.emotions]).encode())
        for name, tensor in sorted(self.tensors.items()):
            digest.update(name.encode() + tensor.tobytes())
        return digest.hexdigest()[:16]

    def predict_scores(self, features: Floats | None, speech_s: float) -> Prediction:
        """Apply both heads to one feature vector, which was pooled over `speech_s` seconds."""
        if features is None:
            return Prediction(dict.fromkeys(self.attributes), dict.fromkeys(self.emotions))
        scores = self.shown(self.head(features, speech_s)).tolist()
        probabilities = (
            self.emotion_head.compute_probabilities(features, speech_s).tolist() if self.emotion_head else []
        )
        return Prediction(
            dict(zip(self.attributes, scores, strict=True)), dict(zip(self.emotions, probabilities, strict=True))
        )

    def shown(self, scores: Floats) -> Floats:
        """The head's scores [..., attributes] as users see them."""
        if self.scale is None:
            return self.head.percentiles(scores)
        return self.scale.bound(scores) if self.guarded else scores

    def intervals(self, shown: Floats) -> Floats:
        """[..., attributes, 2] the ends of the intervals around scores as users see them."""
        low, high = (self.scale.low, self.scale.high) if self.scale else (-np.inf, np.inf)
        return np.asarray(np.clip(shown[..., None] + self.head.tensors["errors"], low, high))


def check_target(folder: Path) -> None:
    """Refuse a place where saving a model would destroy anything but an earlier model."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file, and a model is a folder. Choose another -o.")
    held = {entry.name for entry in folder.iterdir()} - {".DS_Store"} if folder.is_dir() else set()
    foreign = held - {CONFIG_FILE, HEAD_FILE, CARD_FILE, ENCODER_FOLDER} if CONFIG_FILE in held else held
    if foreign:
        raise UsageError(
            f"{folder} holds files that saving a model would delete: {some_of(sorted(foreign))}. "
            "Move them, or choose another -o."
        )


def write_model(model: StoredModel, folder: Path, card: str, write_encoder: Callable[[Path], None]) -> None:
    """Save atomically. `write_encoder` fills the encoder's folder, for an encoder that is not on the hub."""
    check_target(folder)
    on_hub = model.encoder.revision is not None
    config = {
        "format_version": FORMAT_VERSION,
        "fingerprint": model.fingerprint,
        "attributes": model.attributes,
        "emotions": model.emotions,
        "scale": model.scale and [model.scale.low, model.scale.high],
        "guarded": model.guarded,
        "encoder": asdict(model.encoder if on_hub else replace(model.encoder, source=ENCODER_FOLDER)),
        "record": model.record,
    }
    with replacing(folder) as scratch:
        scratch.mkdir()
        (scratch / CONFIG_FILE).write_text(json.dumps(config, indent=2) + "\n", encoding="utf-8")
        (scratch / HEAD_FILE).write_bytes(save({**model.tensors, "met": model.met}))
        (scratch / CARD_FILE).write_text(card, encoding="utf-8")
        if not on_hub:
            write_encoder(scratch / ENCODER_FOLDER)


def read_model(folder: Path) -> StoredModel:
    if not (folder / CONFIG_FILE).is_file():
        raise InputError(f"{folder} is not an emorank model: it has no {CONFIG_FILE}.")
    try:
        config = json.loads((folder / CONFIG_FILE).read_bytes())
        if config["format_version"] > FORMAT_VERSION or config["encoder"]["pipeline"] > PIPELINE:
            raise InputError(f"{folder} was made by a newer emorank. Upgrade emorank to use it.")
        encoder = EncoderSpec(**config["encoder"])
        if encoder.revision is None:
            encoder = replace(encoder, source=str(folder / ENCODER_FOLDER))
        tensors = load_file(folder / HEAD_FILE)
        met = tensors.pop("met")
        emotion_keys = [name for name in tensors if name.startswith(_EMOTION_PREFIX)]
        emotion_tensors = {name.removeprefix(_EMOTION_PREFIX): tensors.pop(name) for name in emotion_keys}
        emotion_head = EmotionHead(tuple(config["emotions"]), Head(emotion_tensors)) if emotion_tensors else None
        scale = config["scale"] and Scale(*config["scale"])
        attributes, guarded, record = tuple(config["attributes"]), config["guarded"], config["record"]
        model = StoredModel(attributes, scale, encoder, Head(tensors), guarded, met, record, emotion_head)
        if model.fingerprint != config["fingerprint"]:
            raise ValueError("its weights or settings do not match its fingerprint")
    except (OSError, ValueError, KeyError, TypeError, SafetensorError, UsageError) as error:
        raise InputError(f"The model in {folder} is damaged ({error}). Restore it from a copy.") from error
    return model
