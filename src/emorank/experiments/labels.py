"""The poster's experiment: which rule gives the best preferences to learn from?"""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from emorank.errors import InputError
from emorank.evaluation.metrics import pair_tau, tau
from emorank.evaluation.plots import panels
from emorank.evaluation.result import Figures
from emorank.experiments.bench import Bench, Outcome
from emorank.files import PathLike
from emorank.preferences.rule import Rule, find_pairs, poster_rules
from emorank.progress import log
from emorank.ratings.read import as_ratings
from emorank.ratings.sheet import parse_number
from emorank.ratings.table import Ratings
from emorank.tables import Table, figure
from emorank.training.options import TrainOptions

_AGREEMENT_PAIRS = 200_000
_MOST_TEST_PAIRS = 2_000_000  # a sample of this size is within 0.001 of all pairs


def labels_experiment(
    ratings: Ratings | PathLike, audio: PathLike, output: PathLike, options: TrainOptions | None = None, seeds: int = 3
) -> Outcome:
    """Train RankNet alone under each rule that the ratings allow, and test each model under every rule.

    Writes the poster's tables into `output`, and resumes from the runs that it finds there. Of
    `options.rule`, only the margin and `raw_votes` count.
    """
    bench = Bench(as_ratings(ratings), audio, output, options or TrainOptions(), seeds)
    given, notes = bench.options.rule or Rule(), list[str]()
    rules = poster_rules(given.margin, given.raw_votes)
    found = {name: _attribute(bench, name, rules, notes) for name in bench.ratings.attributes}
    tables = [*(_grid(name, each) for name, each in found.items()), _counts(found), _gains(found)]
    return bench.finish("labels", found, [t for t in tables if t.rows], _heatmaps(found), list(dict.fromkeys(notes)))


def _attribute(bench: Bench, name: str, rules: dict[str, Rule], notes: list[str]) -> Figures:
    ratings, test = bench.ratings, bench.rated_test(name)
    counts, scores, test_pairs = {}, {}, {}
    for label, rule in rules.items():
        try:
            training, testing = bench.prepared.task(name, rule).pairs, find_pairs(ratings, name, rule, test)
        except InputError as error:
            notes.append(str(error))
            continue
        counts[label] = {"pairs": training.count, "coverage": training.coverage, "test_pairs": testing.count}
        if testing.count:
            test_pairs[label] = testing.sample(_MOST_TEST_PAIRS, bench.options.seed)
        if training.count:
            log.info("Training on %s under the rule %s.", name, label)
            head = replace(bench.recipe.head, sampled_pairs=_AGREEMENT_PAIRS if label == "agreement" else None)
            # One attribute at a time, as the sparse rules need, so that no rule gains from a shared network.
            scores[label] = bench.sweep([name], rule, head, [1.0], ["ranking"])[name].scores[:, 0, 0]
        if not (training.count and testing.count):
            cause = "few raters shared a sequence within a split" if rule.name == "consecutive" else "see --margin"
            notes.append(f"{label} gives no {'test' if training.count else 'training'} pairs on {name}: {cause}.")
    if "consensus" not in scores or "consensus" not in test_pairs:
        raise InputError(f"{ratings.source}: the training or the test clips all have the same {name}.")

    grid = {
        trained: {tested: [pair_tau(one, pairs) for one in by_seed] for tested, pairs in test_pairs.items()}
        for trained, by_seed in scores.items()
    }
    # Simulated raters have a known truth, which is a fairer judge than their own consensus.
    truth = ratings.consensus[:, ratings.column(name)]
    if (planted := ratings.facts.get(f"planted_{name}")) is not None:
        truth = np.array(list(map(parse_number, planted)), float)
    estimates = {label: bench.estimate(tau, by_seed, truth, test)[0] for label, by_seed in scores.items()}
    gains = {label: whole - estimates["consensus"] for label, whole in estimates.items()}
    return {
        "rules": counts,
        "tau": {row: {column: float(np.mean(x)) for column, x in cells.items()} for row, cells in grid.items()},
        "tau_by_seed": grid,
        "judged_by": "consensus" if planted is None else "planted truth",
        "whole": {
            label: {"tau": estimates[label].value, "gain": g.value, "gain_interval": g.interval, "p": g.p}
            for label, g in gains.items()
        },
    }


def _grid(name: str, each: Figures) -> Table:
    rows = [[trained, *map(figure, cells.values())] for trained, cells in each["tau"].items()]
    caption = "Rows are training rules and columns test rules; (concordant - discordant) / pairs, mean over seeds."
    return Table(f"Tau for {name}", ["trained on", *each["tau"]["consensus"]], rows, caption)


def _counts(found: dict[str, Figures]) -> Table:
    rows = [
        [name, label, f"{counted['pairs']:,}", f"{counted['coverage']:.1%}", f"{counted['test_pairs']:,}"]
        for name, each in found.items()
        for label, counted in each["rules"].items()
    ]
    caption = f"Training under the agreement rule samples {_AGREEMENT_PAIRS:,} of its pairs."
    return Table("Pairs and coverage", ["attribute", "rule", "training pairs", "coverage", "test pairs"], rows, caption)


def _gains(found: dict[str, Figures]) -> Table:
    rows = [
        [
            name,
            label,
            each["judged_by"],
            figure(whole["tau"]),
            figure(whole["gain"], whole["gain_interval"], "+.3f"),
            figure(whole["p"]),
        ]
        for name, each in found.items()
        for label, whole in each["whole"].items()
        if label != "consensus"
    ]
    return Table(
        "Gain over training on the consensus", ["attribute", "trained on", "judged by", "tau-b", "gain", "p"], rows
    )


def _heatmaps(found: dict[str, Figures]) -> Figure:
    with panels(1, len(found), height=3.4, width=4.2) as (plot, axes):
        for axis, (name, each) in zip(axes[0], found.items(), strict=True):
            taus = np.array([list(cells.values()) for cells in each["tau"].values()])
            # Test rules differ in difficulty, so colour compares only within a column.
            axis.imshow(taus - taus.mean(axis=0), cmap="RdBu", vmin=-0.06, vmax=0.06, alpha=0.7, aspect="auto")
            for (row, column), value in np.ndenumerate(taus):
                axis.text(column, row, f"{value:.3f}", ha="center", va="center")
            axis.set_xticks(range(taus.shape[1]), list(each["tau"]["consensus"]), fontsize=8)
            axis.set_yticks(range(len(taus)), list(each["tau"]), fontsize=8)
            axis.set(title=f"{name}: tau, blue above its column's mean", xlabel="tested on", ylabel="trained on")
    return plot
