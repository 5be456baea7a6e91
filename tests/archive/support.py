"""Small collections of recordings, and reading an archive as the docs say to."""

import re

import duckdb
import numpy as np

from tests.support import ROOT, pause, voice, write_audio


def recording(path, seed, turns=2):
    parts = [(voice(0.8, 100 + (37 * seed + 61 * turn) % 120, seed=seed), pause(0.8)) for turn in range(turns)]
    return write_audio(path, np.concatenate([pause(0.3), *(part for pair in parts for part in pair)]))


def collection(folder, count):
    for seed in range(count):
        recording(folder / f"r{seed:02}.wav", seed)
    return folder


def documented(language):
    page = (ROOT / "docs" / "archives.md").read_text(encoding="utf-8")
    return re.search(rf"## Reading it without emorank.*?```{language}\n(.*?)```", page, re.DOTALL)[1]


def live_rows(archive):
    """By the query in the docs."""
    with duckdb.connect() as database:
        return sorted(database.execute(documented("sql").replace("'archive/", f"'{archive}/")).fetchall())


def as_rows(hits):
    return sorted((hit.file, hit.start_s, hit.end_s, *hit.values.values()) for hit in hits)
