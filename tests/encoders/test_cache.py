import shutil

import numpy as np
import pytest

from emorank.encoders.cache import cached_features
from emorank.encoders.features import Extractor
from emorank.files import cache_folder
from tests.support import voice, write_audio


class Counting:
    def __init__(self, fail_after=None):
        self.calls, self.fail_after = 0, fail_after

    def __call__(self, window):
        if self.calls == self.fail_after:
            raise KeyboardInterrupt
        self.calls += 1
        return np.array([len(window)], np.float32)


@pytest.fixture
def paths(tmp_path):
    return [write_audio(tmp_path / f"{n}.wav", voice(0.5 + n / 10)) for n in range(5)]


def lengths(paths, encode, key):
    return [found.vector[0] for found in cached_features(paths, Extractor(encode, jobs=1), key)[0]]


def test_an_interrupted_run_resumes(paths):
    with pytest.raises(KeyboardInterrupt):
        lengths(paths, Counting(fail_after=3), "resumed")
    encode = Counting()
    assert lengths(paths, encode, "resumed") == [8000, 9600, 11200, 12800, 14400]
    assert encode.calls == 2


def test_entries_go_by_content_and_encoder(paths, tmp_path):
    lengths(paths, Counting(), "first")
    moved = shutil.move(paths[0], tmp_path / "moved.wav")
    write_audio(paths[1], voice(2))
    encode = Counting()
    assert (lengths([moved, paths[1]], encode, "first"), encode.calls) == ([8000, 32000], 1)
    assert (lengths([moved], encode, "second"), encode.calls) == ([8000], 2)


def test_a_damaged_cache_heals(paths):
    expected = lengths(paths, Counting(), "damaged")
    (cache_folder("features") / "damaged.sqlite").write_bytes(b"not a database" * 100)
    assert lengths(paths, Counting(), "damaged") == expected


def test_a_lossless_copy_has_the_same_sound(tmp_path):
    samples = np.rint(voice() * 2**15) / 2**15
    copies = [write_audio(tmp_path / "a.wav", samples), write_audio(tmp_path / "a.flac", samples, codec="flac")]
    found, hashes = cached_features(copies, Extractor(Counting()), "copies")
    assert found[0].sound == found[1].sound and hashes[0] != hashes[1]
