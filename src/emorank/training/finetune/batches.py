"""Batches of clips of similar length, and their audio."""

from collections import defaultdict
from collections.abc import Callable
from tempfile import TemporaryFile

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.audio.decode import decode_file
from emorank.audio.tracks import Track, cut_tracks
from emorank.corpus import Corpus
from emorank.encoders.features import CUTTERS
from emorank.encoders.time_ranges import WHOLE_FILE, decode_ranges
from emorank.files import cache_folder
from emorank.status import Status

_BATCHES_IN_A_BUCKET = 16


def length_batches(clips: Ints, duration_s: Floats, size: int, random: np.random.Generator) -> list[Ints]:
    """Every clip once, in batches of `size` or a few more. Sorting within random buckets keeps padding low."""
    batches = np.array_split(random.permutation(clips), max(len(clips) // size, 1))
    by_length = []
    for start in range(0, len(batches), _BATCHES_IN_A_BUCKET):
        bucket = batches[start : start + _BATCHES_IN_A_BUCKET]
        pooled = np.concatenate(bucket)
        by_length += np.array_split(pooled[np.argsort(duration_s[pooled], kind="stable")], len(bucket))
    return [by_length[index] for index in random.permutation(len(by_length))]


class WindowReader:
    """Gives clips as the encoder's input, to several threads at once.

    Clips that are time ranges are decoded once, into a temporary file, since each would otherwise decode all that
    comes before it in every epoch.
    """

    def __init__(self, corpus: Corpus, prepare_input: Callable[[Floats], Floats]) -> None:
        self._corpus, self._prepare_input = corpus, prepare_input
        self._slices: dict[int, slice] = {}
        clips_by_path = defaultdict(list)
        for clip, path in enumerate(corpus.paths):
            if path and corpus.status[clip] == Status.OK and tuple(corpus.time_ranges_s[clip]) != WHOLE_FILE:
                clips_by_path[path].append(clip)
        if not clips_by_path:
            return
        with TemporaryFile(dir=cache_folder("features")) as file:
            sample_count = 0
            for path, clips in clips_by_path.items():
                for index, samples in decode_ranges(path, corpus.time_ranges_s[clips].tolist()):
                    file.write(samples.astype(np.float32).data)
                    self._slices[clips[index]] = slice(sample_count, sample_count := sample_count + len(samples))
            file.flush()
            self._samples = np.memmap(file, np.float32, "r")

    def read_window(self, clip: int, epoch: int) -> Floats:
        """A clip with several windows gives another in each epoch."""
        path = self._corpus.paths[clip]
        blocks = (
            [np.array(self._samples[self._slices[clip]])] if clip in self._slices else decode_file(path) if path else []
        )
        windows = [window for _, window in cut_tracks(blocks, [Track()], CUTTERS[self._corpus.cutting])]
        return self._prepare_input(windows[(clip + epoch) % len(windows)].samples)
