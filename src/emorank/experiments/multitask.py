"""The paper's experiment: does one loss for ranking and regression beat either alone?"""

import numpy as np
from matplotlib.figure import Figure

from emorank.arrays import Floats
from emorank.evaluation.metrics import ccc, tau
from emorank.evaluation.plots import INK, MUTED, panels
from emorank.evaluation.result import Figures
from emorank.experiments.bench import Bench, Outcome, Sweep
from emorank.experiments.protocol import LEAST_CLIPS, Protocol
from emorank.files import PathLike
from emorank.ratings.read import as_ratings
from emorank.ratings.table import Ratings
from emorank.tables import Table, figure
from emorank.training.fit import merit
from emorank.training.options import PRIORITIES, TrainOptions

_METRICS = {"tau": tau, "ccc": ccc}
_LABELS = {"tau": "tau", "ccc": "CCC"}
_BASELINES = {"tau": "ranknet", "ccc": "regression"}
_CASES = {"case 1": ("both", ["tau", "ccc"]), "case 2": ("ranking", ["tau"]), "case 3": ("scores", ["ccc"])}
_LEVEL = 0.05


def multitask_experiment(
    ratings: Ratings | PathLike, audio: PathLike, output: PathLike, options: TrainOptions | None = None, seeds: int = 3
) -> Outcome:
    """Sweep α from regression (0) to RankNet (1), choose cases 1 to 3 on development data, and test them.

    Writes the paper's Table 1 and Figure 3 into `output`, and resumes from the runs that it finds there.
    """
    bench = Bench(as_ratings(ratings), audio, output, options or TrainOptions(), seeds)
    alphas = sorted({step / 10 for step in range(11)} | set(bench.recipe.alphas))
    rule = bench.options.rule_for(bench.ratings)
    sweeps = bench.sweep(bench.ratings.attributes, rule, bench.recipe.head, alphas, PRIORITIES)
    found = {name: _attribute(bench, name, alphas, sweep) for name, sweep in sweeps.items()}
    tables = [_table_one(found), _whole_test_set(found)]
    return bench.finish("multitask", found, tables, _figure_three(found), [f"Pairs come from the rule: {rule}."])


def _attribute(bench: Bench, name: str, alphas: list[float], sweep: Sweep) -> Figures:
    test, truth = bench.rated_test(name), bench.ratings.consensus[:, bench.ratings.column(name)]
    dev = {priority: sweep.dev[:, index] for index, priority in enumerate(PRIORITIES)}
    systems = {"ranknet": ("ranking", 1.0), "regression": ("scores", 0.0)}
    for case, (priority, _) in _CASES.items():
        merits = {a: merit(a, t, c, priority) for a, (t, c) in zip(alphas, dev[priority].mean(axis=0), strict=True)}
        systems[case] = priority, max(alphas[1:-1], key=merits.__getitem__)
    scores = {system: sweep.scores[:, PRIORITIES.index(p), alphas.index(a)] for system, (p, a) in systems.items()}

    protocol = Protocol(truth, test, bench.options.seed)
    results: Figures = {system: {"alpha": alpha} for system, (_, alpha) in systems.items()}
    for label, metric in _METRICS.items():
        measured = [system for system in systems if (system, label) != ("ranknet", "ccc")]
        estimates = {system: bench.estimate(metric, scores[system], truth, test) for system in measured}
        baseline = _BASELINES[label]
        for system, (whole, deviation) in estimates.items():
            entry: Figures = {"value": whole.value, "interval": whole.interval, "seed_deviation": deviation}
            entry["protocol"] = float(protocol.results(label, scores[system]).mean())
            if system in _CASES:
                gain = whole - estimates[baseline][0]
                entry |= {"gain": gain.value, "gain_interval": gain.interval, "p_bootstrap": gain.p}
                entry["p_t_test"] = protocol.p(label, scores[system], scores[baseline])
                entry["verdict"] = _verdict(label, entry, results[baseline][label], int(test.sum()))
            results[system][label] = entry
    curves = {"alpha": alphas, "tau": dev["ranking"][..., 0].tolist(), "ccc": dev["scores"][:, :-1, 1].tolist()}
    return {"test_clips": int(test.sum()), "systems": results, "dev": curves}


def _verdict(label: str, entry: Figures, baseline: Figures, clips: int) -> str:
    p, gain = entry["p_bootstrap"], entry["gain"]
    if clips >= LEAST_CLIPS:
        p, gain = entry["p_t_test"], entry["protocol"] - baseline["protocol"]
        if label == "tau" and p is not None:  # the paper's test has one tail, and a loss lies in the other
            p = min(p, 1 - p)
    if p is None or p >= _LEVEL:
        return "no clear difference"
    return "better" if gain > 0 else "worse"


def _table_one(found: dict[str, Figures]) -> Table:
    def cell(entry: Figures) -> str:
        return figure(entry["protocol"]) + {"better": "*", "worse": "†"}.get(entry.get("verdict", ""), "")

    rows = []
    for case, (priority, metrics) in _CASES.items():
        rows.append([f"{case}, {priority}", "α", *(f"{each['systems'][case]['alpha']:g}" for each in found.values())])
        for label in metrics:
            for title, system in (("multitask", case), (_BASELINES[label], _BASELINES[label])):
                rows.append(
                    [
                        "",
                        f"{title} {_LABELS[label]}",
                        *(cell(each["systems"][system][label]) for each in found.values()),
                    ]
                )
    caption = (
        "Tau is the mean over 20 subsets of 200 test clips, and CCC over up to 20 parts of 50 or more. Better (*) or "
        f"worse (†) than the baseline at p < {_LEVEL}: by t-test, or by bootstrap below {LEAST_CLIPS:,} test clips."
    )
    return Table("Multitask against single-task training", ["case", "system", *found], rows, caption)


def _whole_test_set(found: dict[str, Figures]) -> Table:
    def spread(entry: Figures) -> str:
        return figure(entry["value"]) + (
            f" ± {entry['seed_deviation']:.3f}" if entry["seed_deviation"] is not None else ""
        )

    rows = []
    for name, each in found.items():
        for case, (_, metrics) in _CASES.items():
            for label in metrics:
                entry, baseline = each["systems"][case][label], each["systems"][_BASELINES[label]][label]
                tests = [
                    figure(entry["gain"], entry["gain_interval"], "+.3f"),
                    figure(entry["p_bootstrap"]),
                    figure(entry["p_t_test"]),
                ]
                rows.append([name, case, _LABELS[label], spread(entry), spread(baseline), *tests, entry["verdict"]])
    header = ["attribute", "case", "metric", "multitask", "baseline", "gain", "p, bootstrap", "p, t-test", "verdict"]
    caption = "The baseline is RankNet alone for tau, and regression alone for CCC; ± is the deviation over seeds."
    return Table("On the whole test set", header, rows, caption)


def _figure_three(found: dict[str, Figures]) -> Figure:
    with panels(2, len(found), height=2.5) as (plot, axes):
        for column, (name, each) in zip(axes.T, found.items(), strict=True):
            for axis, (label, baseline) in zip(column, _BASELINES.items(), strict=True):
                by_seed: Floats = np.array(each["dev"][label])
                alphas, mean = each["dev"]["alpha"][: by_seed.shape[1]], by_seed.mean(axis=0)
                axis.fill_between(
                    alphas,
                    by_seed.min(axis=0),
                    by_seed.max(axis=0),
                    color=INK,
                    alpha=0.15,
                    linewidth=0,
                    label="range over seeds",
                )
                axis.plot(alphas, mean, "o-", color=INK, markersize=3, label="multitask")
                axis.axhline(mean[-1 if label == "tau" else 0], color=MUTED, linestyle=":", label=f"{baseline} alone")
                axis.set(
                    title=name,
                    xlabel="α, the weight of the ranking loss",
                    ylabel=f"development {_LABELS[label]}",
                    xlim=(-0.04, 1.04),
                )
        for axis in axes[:, 0]:
            axis.legend(frameon=False, fontsize=8)
    return plot
