"""The acted corpora as one table of ratings, and the routine calls with their split by speaker."""

import csv
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import emorank
from emorank.audio.find import audio_under
from emorank.files import replacing
from emorank.ratings.header import EMOTIONAL
from recipes.corpora import ANCHORS, READERS, SCALE, stretch_reference_labels

WORK_DIRECTORY = Path("build/builtin")
TRAINING_CORPORA, TEST_CORPORA = ("crema-d", "emodb", "bangla-ser"), ("ravdess", "nemo")
CALL_SETS = ("train", "dev", "test")


@dataclass(frozen=True)
class Dataset:
    """Every array has one entry for each clip of every corpus, in the order of `ratings.clips`."""

    directory: Path
    corpora: np.ndarray
    clips: list

    @classmethod
    def load(cls, directory):
        named = [(name, clip) for name, read in READERS.items() for clip in read(directory / name)]
        return cls(directory, np.array([name for name, _ in named]), [clip for _, clip in named])

    def select_paths(self, mask):
        return [clip.path if selected else None for clip, selected in zip(self.clips, mask, strict=True)]

    def get_column(self, name):
        """A field of `Clip`."""
        return np.array([getattr(clip, name) for clip in self.clips])

    @cached_property
    def labels(self):
        return self.get_column("label")

    @cached_property
    def acted(self):
        return self.get_column("acted")

    @cached_property
    def training_labels(self):
        """The labels, smoothed towards their categories, which carries over better to other corpora.

        CREMA-D's voters miss most happiness and sadness, so its labels move towards the acted category's anchor.
        EmoDB's ratings count for half, beside its categories as WHiSER's listeners order them.
        """
        labels, crema, emodb = self.labels.copy(), self.corpora == "crema-d", self.corpora == "emodb"
        anchors = np.array([ANCHORS[name] for name in self.acted])
        labels[crema] += (0.3, 0.75, 0.3) * (anchors - labels)[crema]
        labels[emodb] += (0.5, 0.5, 0) * (stretch_reference_labels(self.get_column("reference_label")) - labels)[emodb]
        return labels

    @cached_property
    def ratings(self):
        """The training labels, through the reader of users' tables. Names are numbered, since it sorts by them."""
        path = WORK_DIRECTORY / "ratings.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as temporary_path, temporary_path.open("w", newline="") as file:
            rows = ([f"{index:06}.wav", *label] for index, label in enumerate(self.training_labels))
            csv.writer(file).writerows([["file", *EMOTIONAL], *rows])
        return emorank.read_ratings(path, emorank.ReadOptions(scale=SCALE))

    @cached_property
    def strongly_aroused(self):
        return self.labels[:, 0] >= 5.1

    @cached_property
    def call_paths(self):
        return sorted(map(Path, audio_under(self.directory / "harper-valley")))

    @cached_property
    def call_sets(self):
        """[calls, 2] the set of each channel's speaker. Each set has a third of the speakers."""
        with (self.directory / "harper-valley" / "turns.csv").open(newline="") as file:
            speakers = {(Path(r["file"]).stem, int(r["channel"])): int(r["speaker"]) for r in csv.DictReader(file)}
        sets = {speaker: CALL_SETS[index % 3] for index, speaker in enumerate(sorted(set(speakers.values())))}
        return np.array(
            [[sets.get(speakers.get((p.stem, channel)), "") for channel in (1, 2)] for p in self.call_paths]
        )
