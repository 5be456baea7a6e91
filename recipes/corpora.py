"""The acted corpora as clips with labels on the listeners' scale.

Only EmoDB's arousal and valence are listeners' ratings. Every other label is derived from emotion categories through
listener_anchors.csv, which holds where listeners put each category:

- Neutral is 3.8 / 4.0 / 3.9, between its mean ratings in EmoDB and in WHiSER (MSP lab, UT Dallas).
- WHiSER's speech is subdued, so its categories' distances from neutral are stretched to the spread of EmoDB's: by 2.95
  in arousal and dominance, and 0.94 in valence.
- An anchor is the mean of that and the category's mean rating in EmoDB, where both exist. Nobody rated boredom's
  dominance, so that one value is a guess.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import emorank
from emorank.audio.find import audio_under
from emorank.ratings.formats.anchors import WHISER_ANCHORS, category_name, read_anchors
from emorank.ratings.locate import locate_audio

SCALE = emorank.Scale(1, 7)
LISTENER_ANCHORS = Path(__file__).with_name("listener_anchors.csv")


def read_anchor_points(path):
    anchors = read_anchors(path, [], SCALE)
    return dict(zip(anchors.categories, anchors.points, strict=True))


ANCHORS = read_anchor_points(LISTENER_ANCHORS)
EMOTIONS, NEUTRAL = tuple(ANCHORS), ANCHORS["neutral"]
_REFERENCE_ANCHORS = read_anchor_points(WHISER_ANCHORS)
_REFERENCE_ANCHORS["bored"] = _REFERENCE_ANCHORS["neutral"] - (0.6, 0.5, 0.4)

_EMODB = dict(zip("WLEAFTN", ["angry", "bored", "disgust", "fear", "happy", "sad", "neutral"], strict=True))
_RAVDESS = {"01": "neutral", "03": "happy", "04": "sad", "05": "angry", "06": "fear", "07": "disgust"}
_BANGLA = {"01": "happy", "02": "sad", "03": "angry", "04": "surprise", "05": "neutral"}
_WHISER_STRETCH = (2.95, 0.94, 2.95)
_DOMINANCE_PER_AROUSAL = 0.46  # the regression slope among WHiSER's clips
_UNRATED_INTENSITY = 0.8  # of a corpus whose clips no listener has selected, relative to the anchors


@dataclass(frozen=True)
class Clip:
    """Labels are arousal, valence and dominance.

    Attributes:
        reference_label: The label that acted-v4's tau was measured against, from WHiSER's anchors alone; NaN for a
            category that it left out.
    """

    path: Path
    speaker: str
    sentence: str
    acted: str
    label: np.ndarray
    reference_label: np.ndarray


def read_crema_d(directory):
    """The mean of the listeners' voice-only votes, each placed by its category and level."""
    votes = directory / "processedResults" / "tabulatedVotes.csv"
    ratings = emorank.read_ratings(votes, emorank.ReadOptions(anchors=LISTENER_ANCHORS, scale=SCALE))
    # The original download holds each clip as WAV, MP3 and video.
    paths = locate_audio(ratings, directory / "AudioWAV" if (directory / "AudioWAV").is_dir() else directory)
    rows = zip(paths, ratings.consensus, emorank.read_ratings(votes).consensus, strict=True)
    fields = [(path, *path.stem.split("_")[:3], *labels) for path, *labels in rows if path]
    return [Clip(path, actor, text, category_name(code), *labels) for path, actor, text, code, *labels in fields]


def read_emodb(directory):
    """The listeners' mean arousal and valence. Dominance is the category's, moved with the clip's arousal."""
    ratings = emorank.read_ratings(directory / "ratings.csv", emorank.ReadOptions(scale=emorank.Scale(0, 100)))
    rated = dict(
        zip((Path(name).stem for name in ratings.clips), ratings.scale.convert(ratings.consensus, SCALE), strict=True)
    )
    rows = [line.split() for line in (directory / "erkennung.txt").read_text("latin-1").splitlines()[1:]]
    recognised = {Path(row[1]).stem: float(row[2].replace(",", ".")) / 100 for row in rows if len(row) > 2}

    def make_clip(path):
        acted, (arousal, valence) = _EMODB[path.stem[5]], rated[path.stem]
        dominance = ANCHORS[acted][2] + _DOMINANCE_PER_AROUSAL * (arousal - ANCHORS[acted][0])
        reference = _place_category(acted, recognised[path.stem], _REFERENCE_ANCHORS)
        return Clip(path, path.stem[:2], path.stem[2:5], acted, np.array([arousal, valence, dominance]), reference)

    return [make_clip(Path(file)) for file in audio_under(directory)]


def read_bangla_ser(directory):
    named = [(path, path.stem.split("-")) for path in map(Path, audio_under(directory))]
    return [_derive_clip(path, f[6], f[4], _BANGLA[f[2]], _UNRATED_INTENSITY) for path, f in named]


def read_nemo(directory):
    named = [(path, *path.stem.split("_")) for path in map(Path, audio_under(directory))]
    return [_derive_clip(path, who, text, category_name(acted), _UNRATED_INTENSITY) for path, who, acted, text in named]


def read_ravdess(directory):
    """At the normal or the strong intensity. Calm and surprised are left out."""
    named = [(path, path.stem.split("-")) for path in map(Path, audio_under(directory))]
    return [
        _derive_clip(path, f[6], f[4], _RAVDESS[f[2]], _UNRATED_INTENSITY * (0.75 if f[3] == "01" else 1.25))
        for path, f in named
        if f[2] in _RAVDESS
    ]


def stretch_reference_labels(labels):
    """From WHiSER's subdued range to the listeners' scale."""
    return NEUTRAL + (labels - _REFERENCE_ANCHORS["neutral"]) * _WHISER_STRETCH


def _derive_clip(path, speaker, sentence, acted, intensity):
    labels = (_place_category(acted, intensity, anchors) for anchors in (ANCHORS, _REFERENCE_ANCHORS))
    return Clip(path, speaker, sentence, acted, *labels)


def _place_category(category, intensity, anchors):
    return anchors["neutral"] + (anchors.get(category, np.nan) - anchors["neutral"]) * intensity


READERS = {
    "crema-d": read_crema_d,
    "emodb": read_emodb,
    "bangla-ser": read_bangla_ser,
    "ravdess": read_ravdess,
    "nemo": read_nemo,
}
