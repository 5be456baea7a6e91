"""What both experiments share: the data, runs that are kept for resuming, and the files of results."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from emorank.arrays import Floats, Mask
from emorank.corpus import find_audio
from emorank.errors import InputError, UsageError
from emorank.evaluation.bootstrap import RESAMPLES, Bootstrap, Estimate, Metric
from emorank.evaluation.measure import resampling_units
from emorank.evaluation.plots import rendered
from emorank.evaluation.result import Figures, plain_json, remarks
from emorank.files import PathLike, write_bytes, write_text
from emorank.preferences.rule import Rule
from emorank.ratings.splits import make_split, only_test
from emorank.ratings.table import Ratings
from emorank.tables import Table, markdown_text
from emorank.training.fit import Candidate, Fitter, pick_device, torch_threads
from emorank.training.identity import run_key
from emorank.training.options import TrainOptions
from emorank.training.prepare import prepare
from emorank.training.recipes import HeadSettings


@dataclass(frozen=True)
class Outcome:
    """An experiment's results: `data` is what its JSON file holds."""

    data: Figures
    tables: list[Table]
    remarks: list[str]


@dataclass(frozen=True)
class Sweep:
    """Heads trained for each seed, priority and α, on the first three axes.

    Attributes:
        dev: [..., 2] tau and CCC on the development set.
        scores: [..., clips] on the test set, NaN elsewhere. RankNet's are uncalibrated.
    """

    dev: Floats
    scores: Floats


class Bench:
    """A prepared corpus with one test set, and a folder for the results."""

    def __init__(self, ratings: Ratings, audio: PathLike, folder: PathLike, options: TrainOptions, seeds: int) -> None:
        if ratings.scale is None:
            raise InputError(f"The experiments need ratings on a scale, and {ratings.source} holds A/B judgements.")
        if seeds < 1:
            raise UsageError(f"--seeds must be 1 or more, not {seeds}.")
        self.ratings, self.scale, self.options, self.folder = ratings, ratings.scale, options, Path(folder)
        self.recipe, self.device = options.resolve(), pick_device(options.device)
        self.seeds = list(range(options.seed, options.seed + seeds))
        split = make_split(ratings, options.split, options.seed)
        wanted = split.learned | only_test(split.tests, ratings.source)
        paths = find_audio(ratings, audio, wanted)
        self.folder.mkdir(parents=True, exist_ok=True)
        with torch_threads(options.jobs):
            self.prepared = prepare(ratings, paths, split, options, self.folder / "finetuning")
        corpus = self.prepared.corpus
        copies = split.tested & corpus.usable & np.isin(corpus.hashes, self.prepared.met).any(axis=1)
        self.test = split.tested & corpus.usable & ~copies
        self.left_out = corpus.left_out(wanted) | {"met_in_training": int(copies.sum())}

    def rated_test(self, attribute: str) -> Mask:
        rated = self.test & (self.ratings.counts[:, self.ratings.column(attribute)] > 0)
        if rated.sum() < 2:
            raise InputError(f"{self.ratings.source} has fewer than two usable test clips rated on {attribute}.")
        return rated

    def sweep(
        self,
        attributes: Sequence[str],
        rule: Rule,
        head: HeadSettings,
        alphas: Sequence[float],
        priorities: Sequence[str],
    ) -> dict[str, Sweep]:
        """Train with each seed, or recall the runs that were finished before."""
        found = {}
        for fitter in Fitter([self.prepared.task(name, rule) for name in attributes], head, 0, self.device).divided():
            runs = [self._recalled(replace(fitter, seed=seed), alphas, priorities) for seed in self.seeds]
            for column, task in enumerate(fitter.tasks):
                scores = np.full((len(runs), len(priorities), len(alphas), len(self.test)), np.nan, np.float32)
                scores[..., self.test] = [run["scores"][column] for run in runs]
                found[task.attribute] = Sweep(np.array([run["dev"][column] for run in runs]), scores)
        return found

    def estimate(self, metric: Metric, scores: Floats, truth: Floats, clips: Mask) -> tuple[Estimate, float | None]:
        """The mean over seeds of scores [seeds, clips], and the seeds' deviation.

        Each resample draws the seeds as well as the speakers, so that an interval covers both kinds of luck.
        """
        bootstrap = Bootstrap(resampling_units(self.ratings, self.options.split.by)[clips], self.options.seed)
        each = [bootstrap.estimate(metric, one[clips].astype(float), truth[clips]) for one in scores]
        resampled, values = np.array([one.resampled for one in each]), [one.value for one in each]
        drawn = np.random.default_rng(self.options.seed).integers(len(each), size=resampled.shape)
        luck = np.take_along_axis(resampled, drawn, axis=0).mean(axis=0) - resampled.mean(axis=0)
        luck *= np.sqrt(len(each) / max(len(each) - 1, 1))  # resampling a few seeds understates their variance
        mean = Estimate(float(np.mean(values)), resampled.mean(axis=0) + luck, each[0].groups)
        return mean, float(np.std(values, ddof=1)) if len(values) > 1 else None

    def finish(
        self, name: str, attributes: Figures, tables: list[Table], plot: Figure, notes: Sequence[str]
    ) -> Outcome:
        """Write `name` as JSON, Markdown, LaTeX, PNG and PDF. The ratings' note goes into every one."""
        ratings, split, spec = self.ratings, self.prepared.split, self.recipe.encoder
        usable = self.prepared.corpus.usable
        clips = {
            "train": int((split.train & usable).sum()),
            "dev": int((split.dev & usable).sum()),
            "test": int(self.test.sum()),
        }
        units = len(set(resampling_units(ratings, self.options.split.by)[self.test]))
        setting = (
            f"Recipe {self.recipe.name}, encoder {spec.source} with {self.prepared.encoder.spec.layers} blocks, "
            f"fine-tuned for {self.recipe.finetune_epochs} epochs; {clips['train']:,} training, {clips['dev']:,} "
            f"development and {clips['test']:,} test clips; {len(self.seeds)} seeds. Intervals are 95%, from "
            f"{RESAMPLES:,} resamples of the seeds and of {units:,} groups of test clips (by {self.options.split.by})."
        )
        marks = [*filter(None, [ratings.note]), *self.prepared.leaks]
        notes = [*filter(None, [ratings.note]), setting, *notes]
        said = remarks(self.prepared.leaks, self.left_out, notes)
        data = {"experiment": name, "ratings": ratings.source, "seeds": self.seeds, "clips": clips}
        data |= {"attributes": attributes, "left_out": self.left_out, "warnings": self.prepared.leaks, "notes": notes}
        # A table or a plot is copied without its surroundings, so each carries the caveats itself.
        marked = [replace(table, caption=" ".join([table.caption, *marks]).strip()) for table in tables]
        if marks:
            plot.supxlabel(" ".join(marks), fontsize=8, wrap=True, parse_math=False)
        markdown = [f"# Experiment: {name}\n", *(table.markdown() for table in marked), f"![{name}]({name}.png)\n"]
        write_text(self.folder / f"{name}.json", json.dumps(plain_json(data), indent=2) + "\n")
        write_text(self.folder / f"{name}.md", "\n".join([*markdown, *(f"- {markdown_text(r)}" for r in said)]) + "\n")
        write_text(self.folder / f"{name}.tex", "\n".join(table.latex() for table in marked))
        for form in ("png", "pdf"):
            write_bytes(self.folder / f"{name}.{form}", rendered(plot, form))
        return Outcome(plain_json(data), tables, said)

    def _recalled(self, fitter: Fitter, alphas: Sequence[float], priorities: Sequence[str]) -> dict[str, Floats]:
        first, learned = fitter.tasks[0], [(task.attribute, task.rule) for task in fitter.tasks]
        settings = (
            self.prepared.encoder.spec.fingerprint,
            self.recipe.guarded,
            learned,
            fitter.settings,
            alphas,
            priorities,
        )
        key = run_key(self.prepared.corpus, [first.train, first.dev, self.test], settings)
        path = self.folder / "runs" / f"{key}-{fitter.seed}.safetensors"
        with suppress(FileNotFoundError, SafetensorError):
            return dict(load_file(path))
        with torch_threads(self.options.jobs):
            found = np.array(fitter.sweep(alphas, priorities), object)
        features = first.features[self.test]
        results = {
            "dev": [(one.tau, one.ccc) for one in found.flat],
            "scores": [self._shown(one, features) for one in found.flat],
        }
        run = {name: np.array(values).reshape(*found.shape, -1) for name, values in results.items()}
        write_bytes(path, save(run))
        return run

    def _shown(self, candidate: Candidate, features: Floats) -> Floats:
        scores = candidate.head.each(features)[:, 0]
        return self.scale.bound(scores) if self.recipe.guarded and candidate.alpha < 1 else scores
