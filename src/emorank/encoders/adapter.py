"""Low-rank changes to a hub encoder's weights (Hu et al., 2022), which ship with the built-in models.

An adapter holds, for each matrix that it changes, the int8 factors `NAME.up` and `NAME.down`, and `NAME.scale`.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from emorank.arrays import Floats
from emorank.errors import InputError

# Stored models record an adapter's name, so none that has been released may change or go.
ADAPTERS = Path(__file__).with_name("adapters")


def read_adapter(name: str) -> dict[str, Floats]:
    known = {path.stem: path for path in ADAPTERS.glob("*.safetensors")}
    if name not in known:
        raise InputError(f"The encoder's adapter {name!r} is not in this emorank. Upgrade emorank to use it.")
    return load_file(known[name])


def adapted(name: str, weight: Floats, adapter: Mapping[str, Floats]) -> Floats:
    """The product is taken in integers, so that every machine gets the same bits, and so the same digest."""
    if f"{name}.scale" not in adapter:
        return weight
    product = np.matmul(adapter[f"{name}.up"], adapter[f"{name}.down"], dtype=np.int32)
    return np.asarray(weight + product.astype(np.float32) * adapter[f"{name}.scale"])
