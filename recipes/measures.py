"""The figures that say whether a built-in model's scores can be believed."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from emorank.training.emotions import compute_unweighted_recall
from recipes.corpora import EMOTIONS, SCALE
from recipes.heads import select_call_turns

BASIC_EMOTIONS = ("happy", "neutral", "sad", "angry")


@dataclass(frozen=True)
class HeldOutResult:
    """What heads give on a corpus and on callers that they were not trained on.

    Attributes:
        clips: A mask of the corpus's usable clips, which `scores` and `logits` have a row for.
        telephone_clips: The same for `telephone_scores`.
    """

    clips: np.ndarray
    scores: np.ndarray
    logits: np.ndarray
    telephone_clips: np.ndarray
    telephone_scores: np.ndarray
    call_scores: np.ndarray
    call_logits: np.ndarray
    call_speech_s: np.ndarray


def apply_heads(head, emotion_head, dataset, features, corpus, call_set):
    def score_corpus(part):
        clips = (dataset.corpora == corpus) & part.usable
        return clips, SCALE.bound(head.each(part.features[clips], part.speech_s[clips]))

    clips, scores = score_corpus(features.clips)
    logits = emotion_head.head.each(features.clips.features[clips], features.clips.speech_s[clips])
    turns = select_call_turns(dataset, features, [call_set])
    call_scores, call_logits = (each.each(turns.features[:, 0], turns.speech_s) for each in (head, emotion_head.head))
    telephone = score_corpus(features.telephone)
    return HeldOutResult(clips, scores, logits, *telephone, SCALE.bound(call_scores), call_logits, turns.speech_s)


def by_attribute(metric, scores, labels):
    """`metric` of each column, over the rows that have both a score and a label."""
    rows = np.isfinite(scores[:, 0] + labels[:, 0])
    return np.array([metric(x, y) for x, y in zip(scores[rows].T, labels[rows].T, strict=True)])


def format_triple(values, form=".2f"):
    return " / ".join(f"{value:{form}}" for value in values)


def compute_alarm_share(call_scores):
    """The share of turns over 5 in arousal or under 3 in valence."""
    return ((call_scores[:, 0] > 5) | (call_scores[:, 1] < 3)).mean()


def compute_outrank_probability(higher, lower):
    return (higher[:, None] > lower).mean()


def compute_basic_recall(logits, acted, choices):
    """Unweighted recall over `BASIC_EMOTIONS`, when the prediction is the most probable of `choices`."""
    columns, rows = [EMOTIONS.index(name) for name in choices], np.isin(acted, BASIC_EMOTIONS)
    return compute_unweighted_recall(np.array(choices)[logits[rows][:, columns].argmax(axis=1)], acted[rows])


def compute_calibration_error(confidence, correct):
    """The mean gap between a probability and how often it came true, over bins of 0.05."""
    return np.abs(np.bincount((confidence * 20).astype(int), confidence - correct)).sum() / len(correct)


def compute_emotion_calibration_error(logits, acted):
    return compute_calibration_error(
        softmax(logits, axis=1).max(axis=1), np.array(EMOTIONS)[logits.argmax(axis=1)] == acted
    )


def sample_leads(scores, labels, random, pair_count=100_000):
    """The higher-labelled clip's lead in score, for random pairs whose labels differ."""
    first, second = random.integers(len(scores), size=(2, pair_count))
    return ((scores[first] - scores[second]) * np.sign(labels[first] - labels[second]))[labels[first] != labels[second]]
