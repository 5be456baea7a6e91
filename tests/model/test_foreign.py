"""Models in the layout of audEERING's wav2vec2-large-robust-12-ft-emotion-msp-dim."""

import os
import shutil
from dataclasses import replace

import huggingface_hub
import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import Wav2Vec2FeatureExtractor

import emorank
from emorank import InputError
from tests.support import EXAMPLES, LARGE, edit_json, pause, sentence, tiny_encoder

NAME = "audeering/wav2vec2-large-robust-12-ft-emotion-msp-dim"
ORDER = ("arousal", "dominance", "valence")


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """A random checkpoint with the published one's quirks, and the forward pass that its card describes."""
    folder = tmp_path_factory.mktemp("theirs")
    encoder = tiny_encoder(folder, "wav2vec2", **LARGE)
    head = torch.nn.ModuleDict({"dense": torch.nn.Linear(32, 32), "out_proj": torch.nn.Linear(32, 3)})
    head.out_proj.bias.data += 0.5
    tensors = {f"wav2vec2.{name}": tensor for name, tensor in encoder.state_dict().items()}
    tensors |= {f"classifier.{name}": tensor for name, tensor in head.state_dict().items()}
    old = {"parametrizations.weight.original0": "weight_g", "parametrizations.weight.original1": "weight_v"}
    for new_name, old_name in old.items():
        prefix = "wav2vec2.encoder.pos_conv_embed.conv."
        tensors[prefix + old_name] = tensors.pop(prefix + new_name)
    save_file(tensors, folder / "model.safetensors")
    labels = {"id2label": dict(enumerate(ORDER)), "problem_type": "regression"}
    edit_json(folder / "config.json", lambda config: config.update(labels, vocab_size=None))

    @torch.no_grad()
    def forward(samples):
        normalised = Wav2Vec2FeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt").input_values
        pooled = encoder(normalised).last_hidden_state.mean(1)
        return dict(zip(ORDER, head.out_proj(head.dense(pooled).tanh())[0].tolist(), strict=True))

    return folder, forward


@pytest.mark.parametrize(("precision", "within"), [("fp32", 2e-4), ("int8", 0.02)])
def test_it_gives_the_reference_forward_pass_by_name(theirs, precision, within, caplog):
    folder, forward = theirs
    model = emorank.load(folder, precision=precision, guarded=False)
    assert model.attributes == ("arousal", "valence", "dominance") and "non-commercial" in caplog.text
    for samples in (sentence(0), sentence(3), pause(1)):
        assert model.score(samples, 16_000).values == pytest.approx(forward(samples), abs=within)


def test_it_works_in_the_other_commands(theirs, cli, planted, quick, tmp_path, monkeypatch):
    monkeypatch.chdir(theirs[0].parent)
    own, clips = ["--model", theirs[0].name], sorted(EXAMPLES.iterdir())
    assert cli("rank", EXAMPLES, "--by", "valence", *own)[1].count(" ok") == 4
    assert "rough" in cli("compare", *clips[:2], *own)[2]
    assert "mapped end to end from 0:1 to 1:7" in cli("evaluate", *planted.words(), *own)[1]
    assert cli("score", clips[0], "--intervals", *own)[0] == 2
    assert cli("index", EXAMPLES, "--archive", tmp_path / "a", *own)[0] == 0
    monkeypatch.chdir(tmp_path)
    assert clips[1].name in cli("search", "a", "--like", clips[1], "--top", 1)[1]
    options = replace(quick, encoder=None, base=emorank.load(theirs[0]))
    emorank.train(planted.ratings(), planted.audio, tmp_path / "m", options)
    assert "non-commercial" in cli("score", clips[0], "--model", tmp_path / "m")[2]


def test_it_loads_by_its_hub_name_and_is_compiled_once(theirs, tmp_path, monkeypatch):
    snapshot = shutil.copytree(theirs[0], tmp_path / ("c" * 40))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda name, revision, allow_patterns: snapshot)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: None)
    first = emorank.load(NAME).stored
    monkeypatch.setattr("emorank.encoders.compile.compile_encoder", None)
    assert emorank.load(NAME).stored.fingerprint == first.fingerprint and first.encoder.revision == "c" * 40


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (("angry", "calm", "sad"), "its outputs are angry, calm, sad"),
        (("arousal", "valence"), "out_proj.weight has shape"),
    ],
)
def test_another_kind_of_head_is_refused(theirs, tmp_path, labels, message):
    folder = shutil.copytree(theirs[0], tmp_path / "other")
    edit_json(folder / "config.json", lambda config: config.update(id2label=dict(enumerate(labels))))
    with pytest.raises(InputError, match=message):
        emorank.load(folder)


@pytest.mark.skipif(not os.environ.get("EMORANK_AUDEERING"), reason="set EMORANK_AUDEERING to its hub name or folder")
def test_the_real_weights_give_their_cards_value():
    model = emorank.load(os.environ["EMORANK_AUDEERING"], precision="fp32", guarded=False)
    published = dict(zip(ORDER, (0.5460754, 0.6062266, 0.40431657), strict=True))
    assert model.score(np.zeros(16_000, np.float32), 16_000).values == pytest.approx(published, abs=1e-4)
