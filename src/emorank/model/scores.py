"""A recording's scores, and putting recordings in order."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from emorank.errors import UsageError
from emorank.model.emotions import EMOTION_COLUMN, Probabilities, get_emotion_cells, get_top_emotion
from emorank.status import Status

_NO_EMOTIONS = "This result has no named emotions: its model has no emotion head, or its search lacked emotions=True."


class Scores:
    """Gives a result's `values` by key and by attribute, and its most probable emotion as `emotion`."""

    values: Mapping[str, float | None]
    emotions: Probabilities

    def __getitem__(self, attribute: str) -> float | None:
        return self.values[attribute]

    def __getattr__(self, attribute: str) -> Any:
        values: Mapping[str, float | None] = vars(self).get("values", {})
        if attribute in values:
            return values[attribute]
        if attribute != EMOTION_COLUMN:
            raise AttributeError(f"No attribute {attribute!r}; this model scores {', '.join(values)}.")
        if not self.emotions:
            raise AttributeError(_NO_EMOTIONS)
        return get_top_emotion(self.emotions)

    def get_emotion_cells(self) -> dict[str, str | float | None]:
        """The columns that `--emotions` adds to a table: `emotion`, `p_angry`, `p_happy` and so on."""
        if not self.emotions:
            raise UsageError(_NO_EMOTIONS)
        return get_emotion_cells(self.emotions)


@dataclass(frozen=True)
class Score(Scores):
    """The result for one recording. Read a score as `score.arousal` or `score["arousal"]`.

    Attributes:
        file: None for an array.
        values: Each attribute's score, all None unless the status is `ok`.
        reason: Why the recording is unreadable. With any other status, that the file is truncated.
        emotions: Each named emotion's probability; empty if the model has no emotion head.
    """

    file: str | None
    duration_s: float | None
    values: Mapping[str, float | None]
    status: Status
    reason: str = ""
    emotions: Probabilities = field(default_factory=dict)


@dataclass(frozen=True)
class Segment(Scores):
    """The scores of a stretch of a recording. Read one as `segment.arousal` or `segment["arousal"]`.

    Attributes:
        channel: Counted from 1; None unless channels were scored apart.
        status: Always `ok`, but for the user's own segments.
        labels: The other columns of the user's own segment, or of a search's hit.
        emotions: As in `Score`.
    """

    file: str | None
    start_s: float
    end_s: float
    values: Mapping[str, float | None]
    channel: int | None = None
    status: Status = Status.OK
    labels: Mapping[str, str | float | None] = field(default_factory=dict)
    emotions: Probabilities = field(default_factory=dict)

    def add_emotion_labels(self, probabilities: bool = True) -> Segment:
        """A copy whose `labels` end with `emotion` and, if `probabilities`, with `p_angry` and so on."""
        cells = self.get_emotion_cells()
        return replace(self, labels={**self.labels, **(cells if probabilities else {EMOTION_COLUMN: self.emotion})})


def rank_scores(scores: Iterable[Score], by: str, top: int | None = None, lowest: bool = False) -> list[Score]:
    """Highest first, or lowest. Recordings without a score come last, and are never among the `top`."""
    if top is not None and top < 1:
        raise UsageError(f"--top must be 1 or more, not {top}.")
    everything = list(scores)
    scored = [score for score in everything if score.status == Status.OK]
    scored.sort(key=lambda score: score[by] or 0.0, reverse=not lowest)
    return scored[:top] if top else scored + [score for score in everything if score.status != Status.OK]
