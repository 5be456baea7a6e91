"""Models in the layout of the MSP lab's SER-Odyssey-Baseline-WavLM-Multi-Attributes, on random weights."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import nn

import emorank
from emorank.encoders import msp_wavlm
from emorank.encoders.torch_encoder import TorchEncoder
from tests.support import EXAMPLES, edit_json, sentence

OUTPUT_ORDER = ("arousal", "dominance", "valence")
MEAN, STD = -8.3e-5, 0.0847
TINY_SIZES = {"num_hidden_layers": 2, "hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 64}
TINY_SIZES |= {"conv_dim": [16] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 4}
TINY_BACKBONE = msp_wavlm.BACKBONE_CONFIG | TINY_SIZES
FULL_BACKBONE = msp_wavlm.BACKBONE_CONFIG


class ReferenceModel(nn.Module):
    """The published architecture under its tensor names, on transformers' WavLM."""

    def __init__(self, backbone_config):
        super().__init__()
        width = backbone_config["hidden_size"]
        self.ssl_model = transformers.WavLMModel(transformers.AutoConfig.for_model(**backbone_config))
        self.pool_model = nn.ModuleDict({"sap_linear": nn.Linear(width, width)})
        self.pool_model.attention = nn.Parameter(torch.randn(width, 1))
        hidden = nn.Sequential(nn.Linear(2 * width, width), nn.LayerNorm(width), nn.ReLU())
        self.ser_model = nn.ModuleDict({"fc": nn.ModuleList([hidden]), "out": nn.Sequential(nn.Linear(width, 3))})

    @torch.no_grad()
    def predict_ratings(self, samples):
        (frames,) = self.ssl_model((torch.tensor(samples)[None] - MEAN) / (STD + 1e-6)).last_hidden_state
        weights = (self.pool_model.sap_linear(frames).tanh() @ self.pool_model.attention).softmax(dim=0)
        mean = (frames * weights).sum(0)
        deviation = ((frames**2 * weights).sum(0) - mean**2).clamp(min=1e-5).sqrt()
        outputs = self.ser_model.out(self.ser_model.fc[0](torch.cat([mean, deviation])))
        return dict(zip(OUTPUT_ORDER, (6 * outputs + 1).tolist(), strict=True))

    def save_checkpoint(self, directory):
        save_file(self.state_dict(), directory / "model.safetensors")
        config = {"model_type": "ser", "ssl_type": "microsoft/wavlm-large", "mean": MEAN, "std": STD}
        (directory / "config.json").write_text(json.dumps(config | {"id2label": dict(enumerate(OUTPUT_ORDER))}))


@pytest.fixture(autouse=True)
def _use_tiny_backbone(monkeypatch):
    monkeypatch.setattr(msp_wavlm, "BACKBONE_CONFIG", TINY_BACKBONE)


@pytest.fixture(scope="module")
def reference():
    torch.manual_seed(0)
    model = ReferenceModel(TINY_BACKBONE).eval().requires_grad_(False)
    for parameter in model.parameters():  # fresh gains are 1 and biases 0, which would hide a mix-up among them
        parameter += 0.08 * torch.randn_like(parameter)
    return model


@pytest.fixture(scope="module")
def checkpoint_directory(reference, tmp_path_factory):
    reference.save_checkpoint(directory := tmp_path_factory.mktemp("msp"))
    return directory


def test_backbone_config_gives_the_published_parameter_count():
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in ReferenceModel(FULL_BACKBONE).parameters()) == 318_607_043


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("int8", 0.3)])
def test_scores_match_the_reference_forward_pass_at_any_gain(reference, checkpoint_directory, precision, tolerance):
    model = emorank.load(checkpoint_directory, precision=precision, guarded=False)
    assert model.attributes == ("arousal", "valence", "dominance") and model.scale == emorank.Scale(1, 7)
    for samples in (sentence(0), sentence(3), sentence(0) / 50 + 0.01):
        assert model.score(samples, 16_000).values == pytest.approx(reference.predict_ratings(samples), abs=tolerance)


def test_torch_encoder_gives_the_compiled_features_in_a_padded_batch(checkpoint_directory):
    encoder, clips = emorank.load(checkpoint_directory, precision="fp32").encoder, [sentence(0), sentence(1)[:9000]]
    with torch.no_grad():
        batch = TorchEncoder(encoder.spec).eval()([torch.tensor(encoder.prepare_input(clip)) for clip in clips])
    np.testing.assert_allclose(batch, [encoder.encode(clip) for clip in clips], atol=2e-4)


def test_commands_accept_it_and_say_that_it_names_no_emotions(checkpoint_directory, cli):
    assert cli("rank", EXAMPLES, "--by", "valence", "--model", checkpoint_directory)[1].count(" ok") == 4
    exit_code, _, message = cli("score", EXAMPLES, "--emotions", "--model", checkpoint_directory)
    assert exit_code == 2 and "has no emotion head" in message


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("pool_model.attention", None, "is missing"),
        ("ssl_model.encoder.layers.1.attention.gru_rel_pos_const", None, "is missing"),
        ("ser_model.fc.0.0.weight", torch.zeros(32, 32), "has shape"),
        ("ser_model.out.0.bias", torch.full([3], torch.nan), "holds NaN"),
        ("ser_model.fc.1.0.weight", torch.zeros(32, 32), "has no place"),
        ("pool_model.extra", torch.zeros(1), "has no place"),
        ("ssl_model.encoder.layers.2.layer_norm.weight", torch.zeros(32), "has no place"),
    ],
)
def test_mismatched_tensor_is_refused(checkpoint_directory, tmp_path, name, tensor, message):
    directory = shutil.copytree(checkpoint_directory, tmp_path / "changed")
    tensors = load_file(checkpoint_directory / "model.safetensors") | {name: tensor}
    save_file({key: value for key, value in tensors.items() if value is not None}, directory / "model.safetensors")
    with pytest.raises(emorank.InputError, match=f"{name.removeprefix('ssl_model.')} {message}"):
        emorank.load(directory)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ssl_type": "facebook/hubert-large-ll60k"}, "ssl_type="),
        ({"std": None}, "positive std"),
        ({"id2label": {"0": "Angry", "1": "Sad", "2": "Happy"}}, "its outputs are Angry, Sad, Happy"),
    ],
)
def test_mismatched_config_is_refused(checkpoint_directory, tmp_path, changes, message):
    directory = shutil.copytree(checkpoint_directory, tmp_path / "changed")
    edit_json(directory / "config.json", lambda config: config.update(changes))
    with pytest.raises(emorank.InputError, match=message):
        emorank.load(directory)
