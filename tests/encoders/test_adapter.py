from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

import emorank
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.encoder import Encoder
from emorank.encoders.frontend import prepare
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.torch_encoder import TorchEncoder
from tests.support import voice

WEIGHT = "encoder.layers.0.fc1.weight"


def test_an_adapter_adds_its_low_rank_product_to_the_weight(tiny_whisper, tmp_path, monkeypatch):
    plain = Encoder(EncoderSpec(tiny_whisper, 2, "means", "fp32"))
    network = TorchEncoder(plain.spec).eval()
    up, down = (np.random.default_rng(0).integers(-127, 128, shape, np.int8) for shape in ((64, 4), (4, 32)))
    factors = {"up": up, "down": down, "scale": np.float32([1e-5])}
    network.model.encoder.layers[0].fc1.weight.data += torch.tensor(1e-5 * np.float32(up) @ np.float32(down))
    learned = network([torch.tensor(prepare(voice(), plain.mels))])[0].detach().numpy()
    save_file({f"{WEIGHT}.{part}": tensor for part, tensor in factors.items()}, tmp_path / "own.safetensors")
    monkeypatch.setattr("emorank.encoders.adapter.ADAPTERS", tmp_path)

    served = Encoder(replace(plain.spec, weights=None, adapter="own"))
    assert served.spec.fingerprint != plain.spec.fingerprint
    assert np.linalg.norm(served.encode(voice()) - learned) < 0.05 * np.linalg.norm(plain.encode(voice()) - learned)


@pytest.mark.parametrize("name", ["acted-v99", "../adapters/acted-v3"])
def test_only_an_adapter_that_ships_is_read(tiny_whisper, name):
    with pytest.raises(emorank.InputError, match="Upgrade emorank"):
        Encoder(EncoderSpec(tiny_whisper, adapter=name))


@pytest.mark.parametrize("epochs", [0, 1])
def test_a_model_trained_from_an_adapted_one_has_its_adapter_once(planted, quick, tmp_path, epochs):
    builtin = emorank.load("acted-v4")
    tuning = emorank.FinetuneOptions(1, learning_rate=1e-12) if epochs else quick.finetune
    options = replace(quick, encoder=None, base=builtin, finetune=tuning)
    own = emorank.train(planted.ratings(), planted.audio, tmp_path / "m", options).model.stored.encoder
    specs = own, builtin.stored.encoder, replace(builtin.stored.encoder, adapter=None)
    trained, base, plain = (Checkpoint(spec).read(WEIGHT) for spec in specs)
    assert np.abs(trained - base).max() < 0.01 * np.abs(plain - base).max()
