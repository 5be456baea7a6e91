"""Reading an encoder's configuration and weights, and refusing weights that do not all match."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, in which some checkpoints are saved)
import numpy as np
from safetensors import SafetensorError, safe_open

from emorank import hub
from emorank.arrays import Floats
from emorank.encoders import msp_wavlm
from emorank.encoders.adapter import adapted, read_adapter
from emorank.encoders.spec import PINNED_REVISIONS, EncoderSpec
from emorank.errors import InputError, some_of

CONFIG_FILE = "config.json"
FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")

_PREFIX = re.compile(r"^(model|ssl_model|wav2vec2|hubert|wavlm)\.")
_OLD_NAMES = {".weight_g": ".parametrizations.weight.original0", ".weight_v": ".parametrizations.weight.original1"}
_ENCODER_PARTS = ("encoder.", "feature_extractor.", "feature_projection.")


class Checkpoint:
    """A transformers checkpoint, read one tensor at a time under the names of the bare encoder."""

    def __init__(self, spec: EncoderSpec) -> None:
        self.source, self._adapter = spec.source, read_adapter(spec.adapter) if spec.adapter else {}
        self.folder, self.revision = _locate(spec)
        try:
            self.config: dict[str, Any] = dict(json.loads((self.folder / CONFIG_FILE).read_bytes()))
            with safe_open(self.folder / hub.WEIGHTS_FILE, "numpy") as file:
                self._keys = {_plain_name(key): key for key in file.keys()}  # noqa: SIM118 (not a dict)
        except (OSError, ValueError, TypeError, SafetensorError) as error:
            raise InputError(f"Cannot read the encoder {self.source}: {error}.") from error
        if self.config.get("model_type") == msp_wavlm.MODEL_TYPE:
            self.config = msp_wavlm.expand_config(self.config, self.source)
        self._parts = _ENCODER_PARTS + (msp_wavlm.POOLING_PREFIX,) * (spec.pooling == "attention")
        self.family: str = self.config.get("model_type", "")
        if self.family not in FAMILIES:
            raise InputError(
                f"{self.source} is of type {self.family!r}. The encoders supported are {', '.join(FAMILIES)}."
            )
        self.depth_setting = "encoder_layers" if self.family == "whisper" else "num_hidden_layers"
        self._taken: set[str] = set()
        self._faults: list[str] = []
        self._digest = hashlib.sha256()

    @property
    def stamp(self) -> list[object]:
        """Changes whenever its files do."""
        files = (self.folder / name for name in (CONFIG_FILE, hub.WEIGHTS_FILE))
        return [(file.resolve(), (found := file.stat()).st_ino, found.st_size, found.st_ctime_ns) for file in files]

    def setting(self, name: str, default: object = None) -> Any:
        """A value from the configuration. It joins the digest, since it shapes the features."""
        value = self.config.get(name, default)
        if value is None:
            raise InputError(f"{self.source}: {CONFIG_FILE} lacks the setting {name!r}.")
        self._digest.update(f"{name}={value}".encode())
        return value

    def require(self, name: str, expected: object) -> None:
        """Refuse a variant of the architecture that the graphs do not implement."""
        if (self.config.get(name) or expected) != expected:
            raise InputError(f"{self.source}: {name}={self.config[name]!r} in {CONFIG_FILE} is not supported.")

    def read(self, name: str) -> Floats:
        """A tensor as float32."""
        # Opened each time, so that the pages of a large file do not pile up in memory.
        with safe_open(self.folder / hub.WEIGHTS_FILE, "numpy") as file:
            return adapted(name, np.asarray(file.get_tensor(self._keys[name]), np.float32), self._adapter)

    def take(self, name: str, *shape: int) -> Floats:
        """A tensor that the graph uses. A mismatch is noted for `finish`, which reports them together."""
        self._taken.add(name)
        tensor = self.read(name) if name in self._keys else None
        if tensor is None:
            self._faults.append(f"{name} is missing")
        elif tensor.shape != shape:
            self._faults.append(f"{name} has shape {tensor.shape}, not {shape}")
        elif not np.isfinite(tensor).all():
            self._faults.append(f"{name} holds NaN or infinity")
        else:
            self._digest.update(tensor.data)
            return tensor
        return np.ones(shape, np.float32)

    def finish(self, layers: int) -> str:
        """The digest of what was taken, provided that it was all there and nothing in use was left over."""
        self.check(self._names(layers))
        return self._digest.hexdigest()[:32]

    def list_names(self, prefix: str) -> list[str]:
        return [name for name in self._keys if name.startswith(prefix)]

    def check(self, expected_names: Iterable[str] = ()) -> None:
        """Refuse the checkpoint if anything taken from it did not match, or if one of `expected_names` is unused."""
        self._faults += [f"{name} has no place in it" for name in expected_names if name not in self._taken]
        if self._faults:
            raise InputError(
                f"The weights of {self.source} do not match its {CONFIG_FILE}: {some_of(self._faults, 3)}. "
                "Use the two files as they were saved together."
            )

    def cut_config(self, layers: int) -> dict[str, Any]:
        """The configuration with fewer blocks. Whisper's counts them under two names, and either can win."""
        return self.config | {self.depth_setting: layers, "num_hidden_layers": layers}

    def tensors(self, layers: int) -> dict[str, Floats]:
        """Every tensor of the encoder, up to its first `layers` blocks."""
        return {name: self.read(name) for name in self._names(layers)}

    def _names(self, layers: int) -> list[str]:
        blocks = {name: re.match(r"encoder\.layers\.(\d+)\.", name) for name in self._keys}
        lower = (name for name, block in blocks.items() if not block or int(block[1]) < layers)
        return [name for name in lower if name.startswith(self._parts)]


def _plain_name(key: str) -> str:
    for old, new in _OLD_NAMES.items():
        key = key.replace(old, new)
    return _PREFIX.sub("", key)


def _locate(spec: EncoderSpec) -> tuple[Path, str | None]:
    """The folder that holds the checkpoint, and its hub commit if it has one."""
    files = [CONFIG_FILE, hub.WEIGHTS_FILE]
    folder, revision = Path(spec.source), None
    if spec.revision or not folder.is_dir():
        folder = hub.fetch(spec.source, spec.revision or PINNED_REVISIONS.get(spec.source), files)
        if not (folder / hub.WEIGHTS_FILE).exists() and (offer := hub.converted_revision(spec.source)):
            folder = hub.fetch(spec.source, offer, files)
        revision = folder.name
    if not (folder / hub.WEIGHTS_FILE).exists():
        raise InputError(
            f"{spec.source} has no {hub.WEIGHTS_FILE}. Pickled weights (.bin) can run code and are never "
            "loaded: convert them with transformers' save_pretrained, into one file, and give that folder."
        )
    return folder, revision
