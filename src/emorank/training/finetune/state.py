"""Checkpoints: the trained weights and Adam's moments in one safetensors file, and so no pickle."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from emorank.errors import InputError
from emorank.files import replacing


def save_state(path: Path, optimizer: torch.optim.Optimizer, steps_done: int) -> None:
    tensors = {"steps_done": torch.tensor(steps_done)}
    for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
        tensors[f"{index}.value"] = parameter.detach()
        tensors |= {f"{index}.{name}": value for name, value in optimizer.state[parameter].items()}
    with replacing(path) as scratch:
        save_file(tensors, scratch)


def load_state(path: Path, optimizer: torch.optim.Optimizer) -> int:
    """Restore the optimizer and its parameters, and return the steps that were done; 0 with no checkpoint."""
    if not path.exists():
        return 0
    try:
        tensors = load_file(path)
    except SafetensorError as error:
        raise InputError(f"The checkpoint {path} is damaged ({error}). Delete it to start again.") from error
    steps_done, state = int(tensors.pop("steps_done")), defaultdict[int, dict[str, Any]](dict)
    for key, tensor in tensors.items():
        index, name = key.split(".")
        state[int(index)][name] = tensor.clone()
    for position, parameter in enumerate(optimizer.param_groups[0]["params"]):
        parameter.detach().copy_(state[position].pop("value"))
    optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(state)})
    return steps_done
