"""Encoding on a GPU: the windows that many threads wait for go in batches of like length, in half precision."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from queue import SimpleQueue

import torch

from emorank.arrays import Floats
from emorank.encoders.spec import EncoderSpec
from emorank.encoders.torch_encoder import TorchEncoder
from emorank.errors import UsageError

_MOST_WINDOWS = 32
_MOST_PADDING = 2  # the longest window in a batch, over the shortest

_Waiting = tuple[Floats, Future[Floats]]


class BatchedEncoder:
    """Maps one prepared window to its features. Whichever caller gets the device serves all who are waiting."""

    def __init__(self, spec: EncoderSpec, device: str) -> None:
        if device == "cuda" and not torch.cuda.is_available():
            raise UsageError("--device cuda: PyTorch sees no GPU. Install its CUDA build, or use --device cpu.")
        self._device, self._network = device, TorchEncoder(spec).eval().to(device)
        self._waiting: SimpleQueue[_Waiting] = SimpleQueue()
        self._turn = threading.Lock()

    def __call__(self, window: Floats) -> Floats:
        features: Future[Floats] = Future()
        self._waiting.put((window, features))
        with self._turn:
            if not features.done():
                self._serve([self._waiting.get() for _ in range(self._waiting.qsize())])
        return features.result()

    def _serve(self, waiting: Sequence[_Waiting]) -> None:
        try:
            for batch in _by_length(waiting):
                with torch.inference_mode(), torch.autocast(self._device, torch.float16):
                    vectors = self._network([torch.from_numpy(window).to(self._device) for window, _ in batch])
                for (_, features), vector in zip(batch, vectors.cpu().numpy(), strict=True):
                    features.set_result(vector)
        except BaseException as error:  # or the other callers would wait for ever
            for _, features in waiting:
                if not features.done():
                    features.set_exception(error)


def _by_length(waiting: Sequence[_Waiting]) -> Iterator[list[_Waiting]]:
    batch: list[_Waiting] = []
    for one in sorted(waiting, key=lambda one: len(one[0])):
        if batch and (len(batch) == _MOST_WINDOWS or len(one[0]) > _MOST_PADDING * len(batch[0][0])):
            yield batch
            batch = []
        batch.append(one)
    yield batch
