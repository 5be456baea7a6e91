"""Reading a table with a column per rater: python -m benchmarks.wide_table"""

import csv

import numpy as np

from benchmarks.harness import WORK, run_command, show, verdict

CLIP_COUNT, RATER_COUNT, MAX_PEAK_MB = 5_000, 300, 500
ATTRIBUTES = ("arousal", "valence", "dominance")


def write_table(raters_per_clip):
    random, path = np.random.default_rng(0), WORK / f"wide-{raters_per_clip}.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", *(f"r{rater}_{name}" for rater in range(RATER_COUNT) for name in ATTRIBUTES)])
        for clip in range(CLIP_COUNT):
            cells = np.full((RATER_COUNT, len(ATTRIBUTES)), "")
            raters = random.choice(RATER_COUNT, raters_per_clip, replace=False)
            cells[raters] = random.integers(1, 8, (raters_per_clip, len(ATTRIBUTES)))
            writer.writerow([f"clip{clip}.wav", *cells.ravel()])
    return path


def measure(raters_per_clip, *options):
    path = write_table(raters_per_clip)
    seconds, peak_mb = run_command("audit", path, "--scale", "1:7", *options)
    figures = [f"{path.stat().st_size / 1e6:.1f}", f"{seconds:.1f}", f"{peak_mb:.0f}"]
    return [str(raters_per_clip), " ".join(options), *figures, verdict(f"{MAX_PEAK_MB} MB", peak_mb < MAX_PEAK_MB)]


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    show(
        f"audit of {CLIP_COUNT:,} clips with a column for each of {RATER_COUNT} raters and 3 attributes",
        ["Raters a clip", "Options", "CSV MB", "Seconds", "Peak MB", "Target"],
        [measure(5), measure(5, "--rows-in-order"), measure(RATER_COUNT)],
    )
