"""The default trainer against ridge, its intervals and probabilities, and --from: python -m benchmarks.accuracy DATA

Every label is derived from emotion categories. Features are those of the default recipe's encoder.
"""

from dataclasses import replace

import numpy as np
import torch

import emorank
from benchmarks.harness import crema_votes, data_folder, show, verdict
from emorank.corpus import find_audio, hear
from emorank.encoders.encoder import Encoder
from emorank.evaluation.metrics import ccc, tau
from emorank.model.head import Head
from emorank.training.fit import Fitter
from emorank.training.learn import learn_heads
from emorank.training.recipes import DEFAULT
from emorank.training.ridge import fit_lines
from emorank.training.task import Task
from recipes.corpora import read_ravdess
from recipes.measures import by_attribute, compute_calibration_error, format_triple, sample_leads

SIZES = {200: (14, 3), 700: (14, 3), 5000: (64, 1)}  # training clips: their speakers, and the seeds to try
PENALTIES = np.geomspace(0.01, 30, 8)


def draw(speakers, pool, count, speaker_count, random):
    """Training and development clips, as `train` would divide so many clips of so many of the pool's speakers."""
    chosen = random.permutation(np.unique(speakers[pool]))[:speaker_count]
    clips = np.isin(np.arange(len(pool)), random.permutation(np.flatnonzero(pool & np.isin(speakers, chosen)))[:count])
    dev = clips & np.isin(speakers, chosen[: max(round(0.15 * speaker_count), 2)])
    return clips & ~dev, dev


def trained(ratings, features, train, dev, seed, base=None):
    tasks = [Task(ratings, name, emorank.Rule(), features, train, dev) for name in ratings.attributes]
    fitter = Fitter(tasks, DEFAULT.head, seed, torch.device("cpu"), base)
    return Head.join([found.head for found in learn_heads(fitter, DEFAULT, "both", refit=True)])


def best_ridge(features, truth, clips, test):
    """Tau and CCC, each with the penalty that is best for it on the test clips: more than any tuning could give."""
    fitted = fit_lines(features, truth, clips, PENALTIES)
    scores = [np.array([line(features[test]) for line in lines]).T for lines in fitted]
    return [np.max([by_attribute(metric, each, truth[test]) for each in scores], axis=0) for metric in (tau, ccc)]


def tuned_ridge(features, truth, speakers, clips, test):
    """Tau and CCC, with each attribute's penalty chosen by cross-validation over the training speakers."""
    fold, errors = np.unique(speakers[clips], return_inverse=True)[1] % 4, np.zeros((len(PENALTIES), truth.shape[1]))
    for held in range(4):
        x, y = features[clips], truth[clips]
        for number, lines in enumerate(fit_lines(x, y, fold != held, PENALTIES)):
            errors[number] += ((np.array([line(x[fold == held]) for line in lines]).T - y[fold == held]) ** 2).sum(0)
    fitted = fit_lines(features, truth, clips, PENALTIES[errors.argmin(axis=0)])
    scores = np.array([lines[column](features[test]) for column, lines in enumerate(fitted)]).T
    return [by_attribute(metric, scores, truth[test]) for metric in (tau, ccc)]


def sureness(head, scores, truth):
    """[2, attributes]: the intervals' coverage, and the mean gap between a probability and how often it came true."""
    covered, gaps = (np.abs(truth - scores) <= head.tensors["errors"][:, 1]).mean(axis=0), []
    for sigma, own, rated in zip(head.tensors["sigma"], scores.T, truth.T, strict=True):
        lead = sample_leads(own, rated, np.random.default_rng(0))
        sure = 1 / (1 + np.exp(-sigma * np.abs(lead)))
        gaps.append(compute_calibration_error(sure, lead > 0))
    return np.array([covered, gaps])


def against_ridge(data):
    ratings = emorank.read_ratings(crema_votes(data))
    paths = find_audio(ratings, data / "crema-d", np.ones(len(ratings.clips), bool))
    corpus, speakers = hear(ratings, paths, Encoder(DEFAULT.encoder), True, None), ratings.facts["speaker"]
    features, usable, truth = corpus.features, corpus.usable, ratings.consensus
    test = usable & np.array([actor[-1] in "37" for actor in speakers])
    rows, sure = [], []
    for count, (speaker_count, seeds) in SIZES.items():
        runs = []
        for seed in range(seeds):
            train, dev = draw(speakers, usable & ~test, count, speaker_count, np.random.default_rng(seed))
            head = trained(ratings, features, train, dev, seed)
            scores = head.each(features[test])
            ours = [by_attribute(metric, scores, truth[test]) for metric in (tau, ccc)]
            ridges = tuned_ridge(features, truth, speakers, train | dev, test)
            ridges += best_ridge(features, truth, train | dev, test)
            runs.append([*ours, *ridges, *sureness(head, scores, truth[test])])
        mean = np.mean(runs, axis=0)
        cells = [format_triple(mean[at], ".3f") for at in (0, 2, 4, 1, 3, 5)]
        rows.append([str(count), *cells, verdict("never below tuned ridge", (mean[:2] >= mean[2:4]).all())])
        sure.append([f"Trained on {count} clips", format_triple(mean[6]), format_triple(mean[7], ".3f")])
    header = ["Clips", "tau", "Tuned ridge", "Ridge's best", "CCC", "Tuned ridge", "Ridge's best", "Target"]
    show("Unseen CREMA-D actors, with the same features", header, rows)
    return sure


def starting_from_a_model(data):
    """The built-in models were not trained on RAVDESS. These heads are not kept."""
    clips = read_ravdess(data / "ravdess")
    rows, labels = np.arange(len(clips)), np.array([clip.label for clip in clips])
    speakers = np.array([clip.speaker for clip in clips])
    ratings = replace(
        emorank.read_ratings(crema_votes(data)),
        clips=rows.astype(object),
        clip=rows,
        rater=rows * 0 - 1,
        values=labels,
    )
    features = hear(ratings, [clip.path for clip in clips], Encoder(DEFAULT.encoder), True, None).features
    test = np.array([int(actor) > 16 for actor in speakers])
    table, base = [], emorank.load("accurate").stored.head
    for count in (100, 350):
        runs = []
        for seed in range(3):
            sets = draw(speakers, ~test, count, 16, np.random.default_rng(seed))
            heads = [trained(ratings, features, *sets, seed, start) for start in (None, base)]
            runs.append(
                [[by_attribute(m, h.each(features[test]), labels[test]).mean() for m in (tau, ccc)] for h in heads]
            )
        gains = np.diff(runs, axis=1)[:, 0]
        table.append([str(count), *(f"{gain.mean():+.3f} ({(gain > 0).sum()} of 3)" for gain in gains.T)])
    show(
        "What --from accurate adds on unseen RAVDESS actors, and the seeds that it wins", ["Clips", "tau", "CCC"], table
    )


if __name__ == "__main__":
    data = data_folder(__doc__)
    starting_from_a_model(data)
    rows = against_ridge(data)
    show("How sure, on unseen speakers", ["Model", "Coverage of 90% intervals", "Calibration error of compare"], rows)
