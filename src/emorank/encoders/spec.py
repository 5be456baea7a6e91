"""What an encoder is made from, and its identity once the weights are known."""

import hashlib
from dataclasses import dataclass

from emorank.errors import UsageError, check_choice

PRECISIONS = ("int8", "fp32")
POOLINGS = ("means", "layers", "last", "attention")

# Stands for the code between a file and its features: finding speech, front ends, graphs and quantisation. A
# change that moves the features takes a new number, and stored models go on using the number that they record.
# 1 hears even windows. 2 hears turns of speech, and has finer int8 scales in wav2vec2-base's kind of front end.
# 3 finds the turns with the detector that keeps high-pitched speech.
PIPELINE = 3

PINNED_REVISIONS = {
    "3loi/SER-Odyssey-Baseline-WavLM-Multi-Attributes": "00d0e12ba9bf957f5aeea36e8663c8c61cb50ac9",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    "openai/whisper-base": "e37978b90ca9030d5170a5c07aadb050351a65bb",
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "facebook/wav2vec2-base-960h": "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
}


@dataclass(frozen=True)
class EncoderSpec:
    """An encoder, cut to its lowest `layers` blocks.

    Attributes:
        source: A hub name or a folder.
        layers: Left out, the lower half of the blocks and at least four.
        pooling: `means` takes each block's mean over time; `layers`, its deviation too; `last`, the output's mean;
            `attention`, the output's mean and deviation under the checkpoint's own frame weights.
        revision: The hub commit, once pinned. A folder has none.
        weights: A digest of the tensors in use, once they have been read.
        adapter: The name of a built-in change to the weights.
    """

    source: str
    layers: int | None = None
    pooling: str = "layers"
    precision: str = "int8"
    revision: str | None = None
    weights: str | None = None
    pipeline: int = PIPELINE
    adapter: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "pooling", check_choice("pooling", self.pooling, POOLINGS))
        object.__setattr__(self, "precision", check_choice("precision", self.precision, PRECISIONS))
        if self.layers is not None and self.layers < 1:
            raise UsageError(f"--layers must be 1 or more, not {self.layers}.")

    @property
    def fingerprint(self) -> str:
        """Equal for two specs exactly when they give the same features, wherever the weights lie."""
        parts = (self.weights, self.layers, self.pooling, self.precision, self.pipeline)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
