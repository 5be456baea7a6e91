import os
import socket
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

import emorank
from emorank import FinetuneOptions
from emorank.training.finetune import loop
from emorank.training.finetune.batches import length_batches

WEIGHT = "encoder.layers.0.fc1.weight"


def tuned(folder):
    return load_file(folder / "encoder" / "model.safetensors")


def test_batches_hold_every_clip_once_with_little_padding():
    duration_s = np.random.default_rng(0).uniform(1, 11, 2000)
    batches = length_batches(np.arange(2000), duration_s, 32, np.random.default_rng(0))
    assert sorted(np.concatenate(batches)) == list(range(2000)) and min(map(len, batches)) >= 32
    assert sum(len(batch) * duration_s[batch].max() for batch in batches) < 1.1 * duration_s.sum()


def test_a_resumed_run_ends_like_an_unbroken_one(planted, quick, tiny_whisper, tmp_path, monkeypatch):
    options = replace(quick, layers=2, finetune=FinetuneOptions(2, "multitask", 1e-3, 16, checkpoint_s=0))
    emorank.train(planted.ratings(), planted.audio, tmp_path / "whole", options)
    real, steps = loop.Tuner._loss, []

    def failing_once(self, *arguments):
        steps.append(1)
        if len(steps) == 10:
            raise KeyboardInterrupt
        return real(self, *arguments)

    monkeypatch.setattr(loop.Tuner, "_loss", failing_once)
    with pytest.raises(KeyboardInterrupt):
        emorank.train(planted.ratings(), planted.audio, tmp_path / "resumed", options)
    training = emorank.train(planted.ratings(), planted.audio, tmp_path / "resumed", options)
    assert len(steps) == 2 * (training.model.stored.record["clips"]["train"] // 16) + 1

    start, whole, resumed = (
        load_file(f"{tiny_whisper}/model.safetensors"),
        tuned(tmp_path / "whole"),
        tuned(tmp_path / "resumed"),
    )
    assert np.array_equal(whole[WEIGHT], resumed[WEIGHT]) and not np.allclose(whole[WEIGHT], start[WEIGHT], atol=1e-3)
    assert np.array_equal(whole["encoder.conv1.weight"], start["encoder.conv1.weight"])
    assert not any(name.startswith(("encoder.layers.2", "decoder")) for name in whole)

    # A model built on the tuned encoder has met the encoder's clips too, whatever its own split.
    child = replace(
        quick, encoder=str(tmp_path / "whole" / "encoder"), split=emorank.SplitOptions(test_share=0.6), seed=1
    )
    assert (
        emorank.train(planted.ratings(), planted.audio, tmp_path / "child", child)
        .results["test"]
        .left_out["met_in_training"]
        >= 48
    )


def test_fine_tuning_options_are_not_ignored():
    with pytest.raises(emorank.UsageError, match="--finetune-epochs"):
        emorank.TrainOptions(finetune=FinetuneOptions(loss="multitask"))


@pytest.fixture(scope="module")
def launch(planted, tiny_whisper, tmp_path_factory):
    """Fine-tune through the command; gives how far one weight matrix moved."""

    def call(*extra, launcher=()):
        folder = tmp_path_factory.mktemp("tuned") / "m"
        words = ["train", *planted.words(), "--encoder", tiny_whisper, "--alpha", 0.5, "--device", "cpu", "-o", folder]
        words += [
            "--finetune-epochs",
            1,
            "--finetune-loss",
            "multitask",
            "--finetune-rate",
            1e-3,
            "--finetune-batch",
            15,
            *extra,
        ]
        loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        subprocess.run(
            [sys.executable, *launcher, "-m", "emorank", *map(str, words)],
            env=os.environ | loopback,
            check=True,
            timeout=240,
        )
        return tuned(folder)[WEIGHT] - load_file(f"{tiny_whisper}/model.safetensors")[WEIGHT]

    return call


@pytest.fixture(scope="module")
def one_process(launch):
    return launch()


def test_two_processes_learn_what_one_does(launch, one_process):
    """Only if CCC and the pairs span both processes' clips. Batches of 15 divide unevenly, too."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    two = launch(
        launcher=[
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
        ]
    )
    assert np.linalg.norm(two - one_process) < 0.005 * np.linalg.norm(one_process)


def test_mixed_precision_learns_nearly_the_same(launch, one_process):
    half = launch("--mixed-precision", "bf16")
    assert 1e-4 < np.linalg.norm(half - one_process) / np.linalg.norm(one_process) < 0.5


def test_one_program_can_fine_tune_in_one_precision_and_then_another(planted, quick, tmp_path):
    for precision in ("bf16", "no"):
        options = replace(quick, layers=1, finetune=FinetuneOptions(1, mixed_precision=precision))
        emorank.train(planted.ratings(), planted.audio, tmp_path / precision, options)
    assert not np.array_equal(tuned(tmp_path / "bf16")[WEIGHT], tuned(tmp_path / "no")[WEIGHT])
