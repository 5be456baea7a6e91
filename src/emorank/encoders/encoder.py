"""An encoder ready to run: one window of samples in, one feature vector out."""

import json
from collections.abc import Callable

from emorank.arrays import Floats
from emorank.encoders.frontend import prepare
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.store import GRAPH_FILE, INFO_FILE, TENSORS_FILE, compiled_folder, resolved
from emorank.errors import needs_extra
from emorank.runtime import open_graph

GPU_JOBS = 64  # threads, most of them waiting with a window, so that there are enough for a batch
_LIGHT_BYTES = 100e6


class Encoder:
    """Opens an encoder from the cache, compiling it first if need be. Threads may share one.

    Attributes:
        spec: The spec that was asked for, with its layers, revision and weights filled in.
        size: The length of a feature vector.
        portable: Whether it is light enough to be worth a copy in each of several processes.
    """

    def __init__(self, spec: EncoderSpec, cuda: bool = False) -> None:
        spec = resolved(spec)
        folder = compiled_folder(spec)
        info = json.loads((folder / INFO_FILE).read_bytes())
        self.spec = spec
        self.portable = not cuda and (folder / TENSORS_FILE).stat().st_size < _LIGHT_BYTES
        self.size: int = info["size"]
        self.mels: int | None = info["mels"]
        self._normalization: list[float] | None = info.get("input_normalization")
        self._run = _on_gpu(spec) if cuda else open_graph(folder / GRAPH_FILE)

    def __reduce__(self) -> tuple[type, tuple[EncoderSpec]]:
        """Another process opens its own."""
        return Encoder, (self.spec,)

    def encode(self, window: Floats) -> Floats:
        """Features [size] of 0.25 to 12 s of audio at 16 kHz."""
        return self._run(self.prepare_input(window))

    def prepare_input(self, window: Floats) -> Floats:
        """Input [time, channels]. A checkpoint with its own constants gets those, so the level reaches the network."""
        if self._normalization is None:
            return prepare(window, self.mels)
        offset, divisor = self._normalization
        return ((window - offset) / divisor)[:, None]


def _on_gpu(spec: EncoderSpec) -> Callable[[Floats], Floats]:
    with needs_extra("Scoring on CUDA"):
        from emorank.encoders.batched import BatchedEncoder
    return BatchedEncoder(spec, "cuda")
