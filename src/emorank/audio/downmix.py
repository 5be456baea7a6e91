"""Mixing channels to mono without letting channels of opposite polarity cancel."""

import numpy as np

from emorank.arrays import Floats

# The energy of the channels' sum over the sum of their energies is 1 if they are unrelated, and 0 if they cancel.
_MIN_ENERGY_RATIO = 0.5


def mix_to_mono(block: Floats) -> Floats:
    """The mean of float32 [samples, channels]. If they cancel, those that oppose the loudest are inverted first."""
    if block.shape[1] == 1:
        return block[:, 0]
    total = block[:, 0].copy()
    for channel in block.T[1:]:  # many times faster than a sum over the short axis
        total += channel
    flat = block.ravel("K")
    # einsum, since a dot product would wake BLAS threads, which compete with the encoders.
    if np.einsum("i,i", total, total) < _MIN_ENERGY_RATIO * np.einsum("i,i", flat, flat):
        loudest = block[:, np.einsum("ij,ij->j", block, block).argmax()]
        signs = np.where(np.einsum("ij,i->j", block, loudest) < 0, np.float32(-1), np.float32(1))
        total = np.einsum("ij,j->i", block, signs * signs[0])  # the first channel sets the polarity of every block
    total /= block.shape[1]
    return total
