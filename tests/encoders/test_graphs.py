"""The compiled graphs against transformers' forward passes."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, WhisperFeatureExtractor

from emorank.audio.decode import decode_file
from emorank.encoders.checkpoint import Checkpoint
from emorank.encoders.encoder import Encoder
from emorank.encoders.frontend import log_mel, prepare
from emorank.encoders.graph import quantize
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.torch_encoder import TorchEncoder
from tests.support import EXAMPLES, LARGE, sentence, tiny_encoder, voice

VARIANTS = [
    ("wav2vec2", {}),
    ("wav2vec2", LARGE),
    ("wav2vec2", {"num_conv_pos_embeddings": 7, "conv_bias": True}),
    ("hubert", {"feat_proj_layer_norm": False}),
    ("hubert", LARGE),
    ("wavlm", {}),
    ("wavlm", LARGE),
]


def buzz(seconds):
    """Steady and broad. Rounding to int8 costs a tiny random network far more on peaky sound."""
    time_s, random = np.arange(int(seconds * 16_000)) / 16_000, np.random.default_rng(0)
    harmonics = sum(np.sin(2 * np.pi * 150 * k * time_s + random.uniform(0, 6)) / k for k in range(1, 15))
    return np.float32(harmonics * (1.1 + np.sin(2 * np.pi * 3 * time_s)) + random.normal(0, 0.02, len(time_s))) / 15


def error(ours, reference):
    return np.linalg.norm(ours - reference) / np.linalg.norm(reference)


@torch.no_grad()
def last_state_mean(model, samples):
    return model(torch.tensor(prepare(samples, None).T)).last_hidden_state[0].mean(0).numpy()


@pytest.mark.parametrize(("family", "settings"), VARIANTS)
def test_the_wav2vec2_family_matches_transformers(tmp_path, family, settings):
    model = tiny_encoder(tmp_path, family, **settings)
    model.encoder.layers = model.encoder.layers[:2]
    exact, rounded = (Encoder(EncoderSpec(str(tmp_path), 2, "last", precision)) for precision in ("fp32", "int8"))
    for seconds in (0.25, 0.985, 2.3, 12):
        reference = last_state_mean(model, buzz(seconds))
        assert error(exact.encode(buzz(seconds)), reference) < 1e-4
        assert 0 < error(rounded.encode(buzz(seconds)), reference) < 0.06


def test_real_wav2vec2_weights_match_transformers():
    spec = EncoderSpec("facebook/wav2vec2-base-960h", 3, "last", "fp32")
    model = AutoModel.from_pretrained(Checkpoint(spec).folder, num_hidden_layers=3).eval()
    samples = np.concatenate(list(decode_file(next(EXAMPLES.iterdir()))))
    assert error(Encoder(spec).encode(samples), last_state_mean(model, samples)) < 1e-3


def test_int8_keeps_the_quiet_frames_of_a_real_front_end_without_layer_norms():
    """One scale for the whole window gives an error above 1."""
    specs = (EncoderSpec("facebook/wav2vec2-base-960h", 1, "means", precision) for precision in ("int8", "fp32"))
    assert error(*(Encoder(spec).encode(sentence(0)) for spec in specs)) < 0.25


@pytest.mark.parametrize("mels", [80, 128])
def test_log_mel_matches_transformers(mels):
    samples = voice(1.37)
    reference = WhisperFeatureExtractor(mels)(samples, sampling_rate=16_000, padding="longest").input_features[0]
    np.testing.assert_allclose(log_mel(samples, mels), reference.T, atol=2e-4)


def test_whisper_matches_transformers(tmp_path):
    """transformers takes only a full-length input, so the full length of this model is made 2 s."""
    encoder = tiny_encoder(tmp_path, "whisper", max_source_positions=100).encoder
    with torch.no_grad():
        states = encoder(torch.tensor(prepare(voice(2), 80).T[None].copy()), output_hidden_states=True)
    blocks = [torch.layer_norm(state[0], (32,)) for state in states.hidden_states[1:3]]
    pooled = torch.cat([part for block in blocks for part in (block.mean(0), block.std(0, correction=0))]).numpy()
    assert error(Encoder(EncoderSpec(str(tmp_path), 2, "layers", "fp32")).encode(voice(2)), pooled) < 1e-4
    last = Encoder(EncoderSpec(str(tmp_path), 3, "last", "fp32")).encode(voice(2))
    assert error(last, states.last_hidden_state[0].mean(0).numpy()) < 1e-4


@pytest.mark.parametrize("pooling", ["layers", "last"])
@pytest.mark.parametrize(("family", "settings"), [("whisper", {}), *VARIANTS[:2], VARIANTS[3], VARIANTS[5]])
def test_a_padded_batch_in_fine_tuning_gives_the_features_that_are_served(tmp_path, family, settings, pooling):
    tiny_encoder(tmp_path, family, **settings)
    served = Encoder(EncoderSpec(str(tmp_path), 2, pooling, "fp32"))
    clips = [voice(0.4), voice(1.9, 220), voice(1.03, 100)]
    with torch.no_grad():
        batch = TorchEncoder(served.spec).eval()([torch.tensor(prepare(clip, served.mels)) for clip in clips])
    for features, clip in zip(batch.numpy(), clips, strict=True):
        assert error(features, served.encode(clip)) < 1e-4


@given(st.integers(0, 1000), st.floats(-3, 3))
def test_int8_weights_cannot_saturate_a_sixteen_bit_sum(seed, offset):
    weight = np.random.default_rng(seed).normal(offset, 1, (16, 5)).astype(np.float32)
    rounded, scale = quantize(weight)
    assert np.abs(rounded[1:].astype(int) + rounded[:-1]).max() * 255 < 2**15
    assert (np.abs(rounded * scale - weight) <= scale * 0.501).all()
