"""Training a thousand clips, and the default trainer against the paper's loop: python -m benchmarks.training DATA"""

import csv
import json
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

import emorank
from benchmarks.harness import WORK, crema_votes, data_folder, run_command, show, verdict
from emorank.corpus import find_audio
from emorank.ratings.splits import make_split
from emorank.training.fit import Fitter
from emorank.training.prepare import prepare
from emorank.training.recipes import DEFAULT, PAPER

ANCHORS = Path(__file__).parent.parent / "recipes" / "stretched_anchors.csv"
CASE_1 = {"arousal": 0.45}  # the published α; the paper's loop takes up to ten minutes for each attribute
# The paper's way of training, on the default recipe's features and network.
_LOOP = (
    "learn_sigma",
    "averaged",
    "learning_rate",
    "later_learning_rate",
    "weight_decay",
    "batch_clips",
    "sampled_pairs",
)
PAPER_LOOP = replace(DEFAULT.head, **{name: getattr(PAPER.head, name) for name in (*_LOOP, "epochs", "epoch_of_pairs")})


def thousand_clips(data):
    """From an empty cache, so that compiling the encoder and the features count."""
    ratings = emorank.read_ratings(crema_votes(data))
    chosen = np.random.default_rng(0).choice(len(ratings.clips), 1000, replace=False)
    with TemporaryDirectory() as scratch, (WORK / "thousand.csv").open("w", newline="", buffering=1) as file:
        rows = zip(ratings.clips[chosen], ratings.facts["speaker"][chosen], *ratings.consensus[chosen].T, strict=True)
        csv.writer(file).writerows([["file", "speaker", *ratings.attributes], *rows])
        words = [file.name, "--audio", data / "crema-d", "--scale", "1:7", "-o", f"{scratch}/model"]
        seconds, peak = run_command("train", *words, EMORANK_CACHE=scratch)
        results = json.loads(Path(scratch, "model", "emorank.json").read_text())["record"]["results"]["test"]
    figures = [" / ".join(f"{found[metric]:.2f}" for found in results.values()) for metric in ("tau", "ccc")]
    row = [f"{seconds:.0f}", f"{peak:.0f}", *figures, verdict("120 s", seconds < 120)]
    show("emorank train on 1,000 CREMA-D clips", ["Seconds", "Peak MB", "Test tau", "Test CCC", "Target"], [row])


def curve(task, settings, alpha, patience):
    """Seconds and development tau after each epoch, until `patience` epochs have brought no gain."""
    taus = []
    start, fitter = time.perf_counter(), Fitter([task], settings, 0, torch.device("cpu"))
    for heads in islice(fitter.epochs(np.array([[alpha]])), settings.epochs):
        taus.append(fitter.dev_results(heads)[0][0][0])
        yield time.perf_counter() - start, taus[-1]
        if len(taus) - 1 - np.argmax(taus) >= patience:
            return


def against_the_papers_loop(data):
    ratings = emorank.read_ratings(crema_votes(data), emorank.ReadOptions(emorank.Scale(1, 7), anchors=ANCHORS))
    split = make_split(ratings, emorank.SplitOptions(test_speakers=["*3", "*7"]), 0)
    prepared = prepare(
        ratings, find_audio(ratings, data / "crema-d", split.learned), split, emorank.TrainOptions(), WORK
    )
    rows = []
    for name, alpha in CASE_1.items():
        # The paper's loop is charged only up to its best epoch, not for all twenty.
        seconds, goal = max(
            curve(prepared.task(name, emorank.Rule(PAPER.rule)), PAPER_LOOP, alpha, 2), key=lambda at: at[1]
        )
        ours = list(curve(prepared.task(name, emorank.Rule(DEFAULT.rule)), DEFAULT.head, alpha, np.inf))
        reached = next((at for at, tau in ours if tau >= goal), np.inf)
        figures = [f"{goal:.3f}", f"{seconds:.1f}", f"{reached:.1f}", f"{max(tau for _, tau in ours):.3f}"]
        rows.append([name, *figures, f"{seconds / reached:.0f}", verdict(10, seconds / reached >= 10)])
    header = [
        "Attribute",
        "Paper's loop, best tau",
        "Its seconds",
        "Default's seconds",
        "Default's best tau",
        "× sooner",
        "Target",
    ]
    show("Time to the development tau of the paper's loop", header, rows)


if __name__ == "__main__":
    data = data_folder(__doc__)
    thousand_clips(data)
    against_the_papers_loop(data)
