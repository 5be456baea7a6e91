"""Callers' lists, arrays and tensors as PCM shaped [samples, channels]."""

import math
from collections.abc import Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emorank.errors import UsageError

_MAX_CHANNELS, _MAX_UNNAMED_CHANNELS = 64, 2
_BIT_DEPTHS = (16, 24, 32, 64)


def convert_clip(audio: Any, channel_axis: int | None) -> NDArray[Any]:
    """One clip. Without `channel_axis`, the shorter axis holds the channels, and there are two at most."""
    first = audio[0] if isinstance(audio, list | tuple) and audio else None
    if channel_axis is None and isinstance(first, Sized) and math.prod(np.shape(audio[0])) > _MAX_UNNAMED_CHANNELS:
        raise UsageError(
            f"Expected one clip, not a list of {len(audio)} sequences. Score each clip by itself, "
            "or give channel_axis if they are the channels of one recording."
        )
    samples = _convert_to_numpy(audio)
    if channel_axis not in (None, 0, 1, -1):
        raise UsageError(f"channel_axis must be 0, 1 or -1, not {channel_axis!r}.")
    if samples.ndim == 2 and channel_axis is None:
        channel_axis = 0 if 0 < samples.shape[0] < samples.shape[1] else 1
        if samples.shape[channel_axis] > _MAX_UNNAMED_CHANNELS:
            raise UsageError(
                f"An array of shape {samples.shape} may be a batch of clips. Score each clip by itself, "
                f"or give channel_axis={channel_axis} to mix {samples.shape[channel_axis]} channels of one recording."
            )
    return _check_shape(samples.T if channel_axis == 0 else samples)


def convert_chunks(chunks: Iterable[Any]) -> Iterator[NDArray[Any]]:
    """Successive chunks, each [samples] or [samples, channels].

    Lists and int32 or int64 arrays usually hold narrower PCM. Their full scale is that of the smallest bit depth
    that has held every sample so far.
    """
    peak = 0
    for samples in (_check_shape(_convert_to_numpy(chunk)) for chunk in chunks):
        if samples.dtype.kind != "i" or samples.itemsize < 4:
            yield samples
            continue
        peak = max(peak, int(samples.max(initial=0)), -int(samples.min(initial=0)))
        full_scale = next(2.0 ** (depth - 1) for depth in _BIT_DEPTHS if peak <= 2 ** (depth - 1))
        yield samples.astype(np.float32) / np.float32(full_scale)


def _convert_to_numpy(audio: Any) -> NDArray[Any]:
    if hasattr(audio, "detach"):  # a PyTorch tensor may have a gradient, be on a GPU, or be in bfloat16
        audio = audio.detach().cpu()
        audio = (audio.float() if audio.is_floating_point() else audio).numpy()
    try:
        samples = np.asarray(audio)
    except ValueError as error:
        raise UsageError(f"Expected numbers shaped [samples] or [samples, channels]: {error}") from error
    return samples.astype(np.float32) if samples.dtype.name == "bfloat16" else samples


def _check_shape(samples: NDArray[Any]) -> NDArray[Any]:
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or samples.shape[1] > _MAX_CHANNELS or samples.dtype.kind not in "fiu":
        raise UsageError(
            f"Expected numbers shaped [samples] or [samples, channels], not {samples.dtype} {samples.shape}."
        )
    return samples
