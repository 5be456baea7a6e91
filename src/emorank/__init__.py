"""Score speech for arousal, valence and dominance, and rank recordings by them.

import emorank
model = emorank.load()
model.score("call.mp3").arousal
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from emorank.errors import EmorankError, InputError, UsageError, needs_extra

if TYPE_CHECKING:
    from emorank.archive.index import IndexOptions as IndexOptions
    from emorank.archive.index import index as index
    from emorank.archive.query import Query as Query
    from emorank.archive.reader import Archive as Archive
    from emorank.archive.reader import open_archive as open_archive
    from emorank.audio.decode import TooLong as TooLong
    from emorank.audio.decode import UnreadableAudio as UnreadableAudio
    from emorank.audio.recording import Recording as Recording
    from emorank.audio.recording import read_recording as read_recording
    from emorank.evaluation.audit import Audit as Audit
    from emorank.evaluation.audit import audit as audit
    from emorank.evaluation.evaluate import EvaluateOptions as EvaluateOptions
    from emorank.evaluation.evaluate import evaluate as evaluate
    from emorank.evaluation.report import write_report as write_report
    from emorank.evaluation.result import Evaluation as Evaluation
    from emorank.experiments.labels import labels_experiment as labels_experiment
    from emorank.experiments.multitask import multitask_experiment as multitask_experiment
    from emorank.model.scorer import Model as Model
    from emorank.model.scorer import load as load
    from emorank.model.scores import Score as Score
    from emorank.model.scores import Segment as Segment
    from emorank.model.scores import rank_scores as rank_scores
    from emorank.model.timeline import Timeline as Timeline
    from emorank.preferences.rule import Rule as Rule
    from emorank.preferences.rule import find_pairs as find_pairs
    from emorank.ratings.options import ReadOptions as ReadOptions
    from emorank.ratings.read import read_ratings as read_ratings
    from emorank.ratings.simulate import SimulationOptions as SimulationOptions
    from emorank.ratings.simulate import simulate_raters as simulate_raters
    from emorank.ratings.splits import SplitOptions as SplitOptions
    from emorank.ratings.table import Ratings as Ratings
    from emorank.scale import Scale as Scale
    from emorank.spans import Span as Span
    from emorank.spans import read_spans as read_spans
    from emorank.status import Status as Status
    from emorank.studies.create import create_study as create_study
    from emorank.studies.options import ClipOptions as ClipOptions
    from emorank.studies.options import Question as Question
    from emorank.studies.options import StudyOptions as StudyOptions
    from emorank.studies.raters import Refused as Refused
    from emorank.studies.raters import UnknownToken as UnknownToken
    from emorank.studies.report import StudyReport as StudyReport
    from emorank.studies.study import Study as Study
    from emorank.studies.trials import Step as Step
    from emorank.timelines.labels import audacity_labels as audacity_labels
    from emorank.timelines.labels import webvtt as webvtt
    from emorank.timelines.plot import plot_timeline as plot_timeline
    from emorank.timelines.rows import segment_rows as segment_rows
    from emorank.training.options import FinetuneOptions as FinetuneOptions
    from emorank.training.options import TrainOptions as TrainOptions
    from emorank.training.train import Training as Training
    from emorank.training.train import train as train

# Each name is imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "archive.index": ["IndexOptions", "index"],
    "archive.query": ["Query"],
    "archive.reader": ["Archive", "open_archive"],
    "audio.decode": ["TooLong", "UnreadableAudio"],
    "audio.recording": ["Recording", "read_recording"],
    "evaluation.audit": ["Audit", "audit"],
    "evaluation.evaluate": ["EvaluateOptions", "evaluate"],
    "evaluation.report": ["write_report"],
    "evaluation.result": ["Evaluation"],
    "experiments.labels": ["labels_experiment"],
    "experiments.multitask": ["multitask_experiment"],
    "model.scorer": ["Model", "load"],
    "model.scores": ["Score", "Segment", "rank_scores"],
    "model.timeline": ["Timeline"],
    "preferences.rule": ["Rule", "find_pairs"],
    "ratings.options": ["ReadOptions"],
    "ratings.read": ["read_ratings"],
    "ratings.simulate": ["SimulationOptions", "simulate_raters"],
    "ratings.splits": ["SplitOptions"],
    "ratings.table": ["Ratings"],
    "scale": ["Scale"],
    "spans": ["Span", "read_spans"],
    "status": ["Status"],
    "timelines.labels": ["audacity_labels", "webvtt"],
    "timelines.plot": ["plot_timeline"],
    "timelines.rows": ["segment_rows"],
    "studies.create": ["create_study"],
    "studies.options": ["ClipOptions", "Question", "StudyOptions"],
    "studies.raters": ["Refused", "UnknownToken"],
    "studies.report": ["StudyReport"],
    "studies.study": ["Study"],
    "studies.trials": ["Step"],
    "training.options": ["FinetuneOptions", "TrainOptions"],
    "training.train": ["Training", "train"],
}

_PURPOSES = {"plot_timeline": "A plot", "write_report": "A report"}

__all__ = ["EmorankError", "InputError", "UsageError"]
__all__ += [name for names in _HOMES.values() for name in names]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                purpose = _PURPOSES.get(name, f"emorank.{name}")
                with needs_extra(purpose, "train" if home.startswith("experiments") else None):
                    return getattr(import_module(f"emorank.{home}"), name)
        raise AttributeError(f"module 'emorank' has no attribute {name!r}")
