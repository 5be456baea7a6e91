"""An archive of random scores for files that do not exist, written by the real writer."""

import numpy as np

import emorank
from emorank.archive.layout import write_settings
from emorank.archive.manifest import Manifest
from emorank.archive.place import Folder
from emorank.archive.sources import Found
from emorank.archive.work import Outcome
from emorank.archive.writer import Writer


def made_up_archive(folder, files, turns_each, commits=3):
    place, random = Folder(folder), np.random.default_rng(0)
    settings, emotion_random = write_settings(place, emorank.load(), channels=False), np.random.default_rng(1)
    writer = Writer(place, settings, None)
    names = [f"/podcasts/show-{number % 97}/episode-{number:06}.mp3" for number in range(files)]
    facts = [(f"s{n % max(files // 200, 7)}", str(2 * n % 121), f"2024-01-{n % 28 + 1:02} 12:30") for n in range(files)]
    writer.describe(Manifest(["speaker", "age", "day"], dict(zip(names, facts, strict=True))))

    def outcome(name):
        starts = np.arange(turns_each) * 8 + random.integers(50, size=turns_each) / 50
        scores = emorank.Scale(1, 7).bound(random.normal(random.normal(4, 0.4, 3), 0.8, (turns_each, 3)))
        probabilities = emotion_random.dirichlet(np.ones(len(settings.emotions)), turns_each).round(4)
        turns = np.c_[0 * starts, starts, starts + random.uniform(0.5, 7, turns_each), scores, probabilities]
        return Outcome(Found(name, 1, 1), int(random.integers(1, 2**62)), turns_each * 8.0, "ok", "", turns)

    for batch in np.array_split(np.array(names, object), commits):
        writer.add([outcome(name) for name in batch])
        writer.commit()
    return folder
