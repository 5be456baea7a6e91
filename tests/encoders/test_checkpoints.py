import os
import shutil
import socket
import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import huggingface_hub
import numpy as np
import pytest
import safetensors.torch
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file

from emorank import InputError, UsageError
from emorank.encoders.encoder import Encoder
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.store import compiled_folder
from emorank.hub import fetch
from tests.support import EXAMPLES, edit_json, tiny_encoder, voice

QUERY = "encoder.layers.1.attention.q_proj.weight"


@pytest.fixture
def folder(tmp_path):
    tiny_encoder(tmp_path, "wav2vec2")
    return tmp_path


def rewrite(folder, change):
    tensors = load_file(folder / "model.safetensors")
    save_file(change(tensors), folder / "model.safetensors")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: {k: v for k, v in t.items() if k != QUERY}, f"{QUERY} is missing"),
        (lambda t: t | {QUERY: t[QUERY][:5].copy()}, r"has shape \(5, 32\), not \(32, 32\)"),
        (lambda t: t | {QUERY: t[QUERY] * np.nan}, "holds NaN"),
        (lambda t: t | {"feature_extractor.conv_layers.0.conv.bias": np.ones(16)}, "conv.bias has no place"),
        (lambda t: {f"backbone.{k}": v for k, v in t.items()}, r"is missing and \d+ more"),
    ],
)
def test_weights_that_do_not_all_match_are_refused(folder, change, message):
    rewrite(folder, change)
    with pytest.raises(InputError, match=message):
        Encoder(EncoderSpec(str(folder)))


def test_old_names_and_a_task_head_give_the_same_encoder(folder):
    before = Encoder(EncoderSpec(str(folder))).spec.fingerprint

    def old(name):
        return name.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        )

    rewrite(folder, lambda t: {f"wav2vec2.{old(k)}": v for k, v in t.items()} | {"lm_head.bias": np.ones(3)})
    assert Encoder(EncoderSpec(str(folder))).spec.fingerprint == before


def test_bfloat16_weights_are_read(folder):
    exact = Encoder(EncoderSpec(str(folder), precision="fp32")).encode(voice())
    tensors = safetensors.torch.load_file(folder / "model.safetensors")
    safetensors.torch.save_file({k: v.bfloat16() for k, v in tensors.items()}, folder / "model.safetensors")
    np.testing.assert_allclose(Encoder(EncoderSpec(str(folder), precision="fp32")).encode(voice()), exact, atol=0.1)


def test_the_fingerprint_follows_weights_layers_and_precision(folder):
    spec = EncoderSpec(str(folder), 2)
    prints = [Encoder(s).spec.fingerprint for s in (spec, replace(spec, layers=3), replace(spec, precision="fp32"))]
    pinned = Encoder(spec).spec
    rewrite(folder, lambda t: t | {QUERY: t[QUERY] * 2})
    assert len({*prints, Encoder(spec).spec.fingerprint}) == 4
    shutil.rmtree(compiled_folder(pinned))
    with pytest.raises(InputError, match="not those that this model was trained with"):
        Encoder(pinned)


@pytest.mark.parametrize("name", ["graph.onnx", "tensors.bin", "info.json"])
def test_a_damaged_compiled_encoder_is_rebuilt(folder, name):
    encoder = Encoder(EncoderSpec(str(folder)))
    spec, expected = encoder.spec, encoder.encode(voice())
    del encoder
    file = compiled_folder(spec) / name
    file.write_bytes(bytes(file.stat().st_size))
    assert np.array_equal(Encoder(spec).encode(voice()), expected)


def test_unsupported_encoders_are_named(folder):
    with pytest.raises(UsageError, match="has 3 blocks"):
        Encoder(EncoderSpec(str(folder), 9))
    edit_json(folder / "config.json", lambda config: config.update(hidden_act="relu"))
    with pytest.raises(InputError, match="hidden_act='relu'"):
        Encoder(EncoderSpec(str(folder)))
    edit_json(folder / "config.json", lambda config: config.update(model_type="bert"))
    with pytest.raises(InputError, match="'bert'"):
        Encoder(EncoderSpec(str(folder)))
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled weights"):
        Encoder(EncoderSpec(str(folder)))


def test_a_repository_of_pickles_is_read_from_the_hubs_conversion(folder, tmp_path_factory, monkeypatch):
    main = tmp_path_factory.mktemp("main")
    shutil.copy(folder / "config.json", main)
    snapshots = {None: main, "refs/pr/3": folder}
    monkeypatch.setattr(
        huggingface_hub, "snapshot_download", lambda name, revision, allow_patterns: snapshots[revision]
    )
    offers = {"SFconvertbot": [SimpleNamespace(git_reference="refs/pr/3")]}
    monkeypatch.setattr(huggingface_hub, "get_repo_discussions", lambda name, author, discussion_type: offers[author])
    assert Encoder(EncoderSpec("someone/pickled")).spec.revision == folder.name


def test_a_timeout_meant_as_none_does_not_stop_a_download(monkeypatch, tmp_path):
    def download(name, revision, allow_patterns):
        with socket.create_server(("127.0.0.1", 0)) as server:
            url, waiting_s = (
                f"http://127.0.0.1:{server.getsockname()[1]}",
                constants.HF_HUB_ETAG_TIMEOUT,
            )
            threading.Thread(target=answer, args=[server], daemon=True).start()
            huggingface_hub.get_session().head(url, timeout=waiting_s)
        return tmp_path

    def answer(server):
        with server.accept()[0] as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert fetch("someone/model", None, ["config.json"]) == tmp_path


def test_an_unreachable_hub_is_named(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        places = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HUB_CACHE": tmp_path,
            "EMORANK_CACHE": tmp_path,
        }
        done = subprocess.run(
            [sys.executable, "-m", "emorank", "score", EXAMPLES],
            env=os.environ | places,
            capture_output=True,
            text=True,
        )
    assert (done.returncode, done.stdout) == (1, "")
    assert "openai/whisper-tiny" in done.stderr and "unreachable" in done.stderr and "Traceback" not in done.stderr
