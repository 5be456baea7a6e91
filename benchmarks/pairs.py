"""Counting all agreement pairs and sampling 200,000, on simulated raters: python -m benchmarks.pairs"""

import csv

import numpy as np

import emorank
from benchmarks.harness import WORK, run_command, show, timed, verdict

RATERS, SAMPLE = 5, 200_000


def write_ratings(clips):
    random, path = np.random.default_rng(0), WORK / f"ratings-{clips}.csv"
    values = np.rint(random.normal(4, 1, (clips, 1, 3)) + random.normal(0, 1.1, (clips, RATERS, 3))).clip(1, 7)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "rater", "arousal", "valence", "dominance"])
        for row, rated in enumerate(values.reshape(-1, 3).astype(int).tolist()):
            writer.writerow([f"podcast_{row // RATERS:07}.wav", f"worker{row % 997}", *rated])
    return path


def measure(clips):
    path = write_ratings(clips)
    words = ["--scale", "1:7", "--attribute", "arousal", "--rule", "agreement", "--limit", SAMPLE]
    seconds, peak = run_command("pairs", path, *words, repeats=3)
    ratings = emorank.read_ratings(path, emorank.ReadOptions(scale=emorank.Scale(1, 7)))
    library = timed(lambda: emorank.find_pairs(ratings, "arousal", "agreement").sample(SAMPLE))
    count = emorank.find_pairs(ratings, "arousal", "agreement").count
    audit_s, _ = run_command("audit", path, "--scale", "1:7")
    figures = [f"{library:.2f}", f"{seconds:.2f}", f"{peak:.0f}", f"{audit_s:.1f}"]
    return seconds, peak, [f"{clips:,}", f"{count:,}", *figures]


if __name__ == "__main__":
    WORK.mkdir(parents=True, exist_ok=True)
    (seconds, peak, usual), (more_seconds, more_peak, large) = measure(63_000), measure(630_000)
    usual.append(verdict("3 s and 500 MB", seconds < 3 and peak < 500))
    large.append(verdict("10× those", more_seconds <= 10 * seconds and more_peak <= 10 * peak))
    header = ["Clips", "Pairs", "Library, s", "Command with reading and writing, s", "Peak MB", "audit, s", "Target"]
    show("Agreement pairs, five simulated raters a clip", header, [usual, large])
