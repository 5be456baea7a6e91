"""A clip as raters get it."""

import io
import wave
from pathlib import Path

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import UnreadableAudio, decode_file

LONGEST_S = 120
_RATE_HZ = 32_000  # keeps all of speech, which the models' 16 kHz would not
_SHORTEST_S = 0.1


def duration_s(path: Path) -> float:
    return len(_samples(path)) / _RATE_HZ


def bare_wav(path: Path) -> bytes:
    """The sound alone, in one format for all: no tag, picture or codec can tell a rater what a clip is.

    Loudness is left as it is, being a cue to arousal.
    """
    samples = _samples(path)
    samples = samples / max(1.0, float(np.abs(samples).max()))
    with io.BytesIO() as file:
        with wave.open(file, "wb") as writer:
            writer.setparams((1, 2, _RATE_HZ, len(samples), "NONE", ""))
            writer.writeframes(np.rint(samples * 32_767).astype(np.int16).tobytes())
        return file.getvalue()


def _samples(path: Path) -> Floats:
    blocks, count = [], 0
    for block in decode_file(path, to_rate=_RATE_HZ):
        blocks.append(block)
        count += len(block)
        if count > LONGEST_S * _RATE_HZ:
            raise UnreadableAudio(f"it is longer than {LONGEST_S} s; cut it into clips")
    if count < _SHORTEST_S * _RATE_HZ:
        raise UnreadableAudio(f"it is shorter than {_SHORTEST_S} s")
    return np.concatenate(blocks)
