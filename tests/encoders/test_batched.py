"""The path for GPUs. All but the last test run its batching and its half precision on a CPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import emorank
from emorank.encoders.batched import BatchedEncoder
from emorank.encoders.encoder import Encoder
from emorank.encoders.frontend import prepare
from emorank.encoders.spec import EncoderSpec
from tests.support import EXAMPLES, voice

CLIPS = [voice(seconds, 100 + 20 * seconds) for seconds in (0.3, 2.5, 0.4, 1.9, 0.5, 2.2)]


def together(batched, windows):
    """Each window's future, all submitted while the device is busy."""
    with ThreadPoolExecutor(len(windows)) as pool, batched._turn:
        futures = [pool.submit(batched, window) for window in windows]
        while batched._waiting.qsize() < len(windows):
            pass
    return futures


def test_waiting_windows_go_in_batches_of_like_length_and_each_gets_its_own_features(tiny_whisper):
    exact = Encoder(EncoderSpec(tiny_whisper, 2, "layers", "fp32"))
    batched, batches = BatchedEncoder(exact.spec, "cpu"), []
    batched._network.register_forward_pre_hook(lambda _, given: batches.append([len(one) for one in given[0]]))
    futures = together(batched, [prepare(clip, exact.mels) for clip in CLIPS])
    assert batches == [[30, 40, 50], [190, 220, 250]]
    for future, clip in zip(futures, CLIPS, strict=True):
        assert 0 < np.abs(future.result() - exact.encode(clip)).max() < 0.01


def test_a_failure_on_the_device_reaches_every_caller(tiny_whisper):
    batched = BatchedEncoder(Encoder(EncoderSpec(tiny_whisper, 2, "layers", "fp32")).spec, "cpu")
    futures = together(batched, [prepare(clip, 7) for clip in CLIPS])  # too few bands
    assert all(isinstance(future.exception(), RuntimeError) for future in futures)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_cuda_without_a_gpu_is_refused():
    with pytest.raises(emorank.UsageError, match="sees no GPU"):
        list(emorank.load("fast", device="cuda").score_files(EXAMPLES))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_scores_on_cuda_match_those_on_the_cpu():
    models = emorank.load(device="cuda"), emorank.load(precision="fp32")
    on_gpu, on_cpu = ([list(score.values.values()) for score in model.score_files(EXAMPLES)] for model in models)
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.03)
