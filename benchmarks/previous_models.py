"""Each built-in size's speed beside that of the model that it replaced: python -m benchmarks.previous_models DATA

The two find turns with different detectors, so they may encode slightly different audio.
"""

from functools import partial

import numpy as np

import emorank
from benchmarks.harness import data_folder, race, show, spread, verdict
from emorank.audio.find import audio_under

PREVIOUS_MODELS = {"fast": "acted-v2-fast", "default": "acted-v4", "accurate": "acted-v2-accurate"}
CLIP_COUNTS, CALL_COUNTS = {"fast": 240, "default": 160, "accurate": 30}, {"fast": 6, "default": 4, "accurate": 1}


def consume(score, paths):
    return list(score(paths))


def main():
    data, rows = data_folder(__doc__), []
    clips, calls = (list(audio_under(data / name)) for name in ("nemo", "harper-valley"))
    for size, previous in PREVIOUS_MODELS.items():
        models = {name: emorank.load(name) for name in (previous, size)}
        jobs = {
            "Clips": ("score_files", clips[: CLIP_COUNTS[size]]),
            "Calls": ("timelines", calls[: CALL_COUNTS[size]]),
        }
        for job, (method, paths) in jobs.items():
            seconds = race({name: partial(consume, getattr(m, method), paths) for name, m in models.items()}, rounds=3)
            ratios = seconds[previous] / seconds[size]
            rows.append([size, job, spread(ratios, ".2f"), verdict(0.9, np.median(ratios) >= 0.9)])
    show("Speed, relative to the previous model", ["Size", "Work", "Ratio", "Target"], rows)


if __name__ == "__main__":
    main()
