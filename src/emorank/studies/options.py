"""What an organiser decides about a study."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from emorank.errors import UsageError, check_choice
from emorank.files import PathLike
from emorank.ratings.header import EMOTIONAL, Header, attribute_name, plain
from emorank.ratings.rows import KNOWN
from emorank.ratings.splits import SplitOptions
from emorank.scale import Scale

_MOST_POINTS = 11
_COLUMNS = (*KNOWN, "sequence", "winner", "loser", "file_a", "file_b", "speaker_a", "speaker_b")
_CONSENT = (
    "What you enter is stored with its time, and your answers may be used to train and test models of speech. "
    "Taking part is voluntary. You can skip any clip, stop at any time, and erase your answers."
)
# The quality that a high rating means, and the labels from low to high.
_WORDING = {
    "arousal": ("active or excited", ("Very calm", "Neutral", "Very active")),
    "valence": ("positive", ("Very negative", "Neutral", "Very positive")),
    "dominance": ("strong or in control", ("Very weak", "Neutral", "Very strong")),
}


@dataclass(frozen=True)
class Question:
    """What raters are asked about one attribute. The three emotional ones have wording of their own.

    Attributes:
        labels: From low to high: for the two ends, for the ends and the middle, or for every point.
    """

    attribute: str
    text: str = ""
    labels: Sequence[str] = ()

    def __post_init__(self) -> None:
        name = attribute_name(self.attribute)
        taken = {spelling for column in _COLUMNS for spelling in Header("", []).spellings(column)}
        if not re.fullmatch(r"[^\W\d_][\w -]{0,39}", name) or plain(name) in taken:
            raise UsageError(
                f"{self.attribute!r} cannot name an attribute. Use a word that is not a column of the ratings table."
            )
        object.__setattr__(self, "attribute", name)
        object.__setattr__(self, "labels", tuple(self.labels))

    def worded(self, task: str) -> Question:
        """With the default wording in place of what was left out."""
        name = self.attribute
        rate, choose = f"Rate the {name}.", f"Which is higher in {name}?"
        labels: Sequence[str] = ("Very low", "Very high")
        if name in _WORDING:
            quality, labels = _WORDING[name]
            rate, choose = f"How {quality} does the speaker sound?", f"Which speaker sounds more {quality}?"
        return Question(name, self.text or (rate if task == "rate" else choose), self.labels or labels)


@dataclass(frozen=True)
class StudyOptions:
    """What raters see and do. It is stored in the study, and cannot change afterwards.

    Attributes:
        task: `rate` each clip on `scale`, or `choose` between two.
        consent: Plain text that each rater agrees to before they start.
        completion_code: Shown to raters who finish. Left out: a random one.
        ask_id: A prompt for something that tells the organiser who a rater is. Left out: nothing is asked.
        sequence_length: The most clips, or pairs, in a sequence.
        raters_per_clip: How many raters a sequence is given to before the next one is begun.
        sequences_per_rater: Left out: each rater is offered them all.
        pairs_per_clip: For `choose`, about how many pairs to make for each clip.
        repeat_share: The share of each sequence that is played again at its end, unannounced.
        break_s: A longer pause between two answers, listening aside, starts a new session.
        simulated: Marks the answers as a script's, here and in every result that follows from them.
    """

    task: str = "rate"
    questions: Sequence[Question] = tuple(map(Question, EMOTIONAL))
    scale: Scale = field(default_factory=lambda: Scale(1, 7))
    title: str = "Listening test"
    consent: str = _CONSENT
    completion_code: str = ""
    ask_id: str = ""
    sequence_length: int = 20
    raters_per_clip: int = 5
    sequences_per_rater: int | None = None
    pairs_per_clip: int = 3
    repeat_share: float = 0.1
    break_s: float = 300.0
    seed: int = 0
    simulated: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "task", check_choice("task", self.task, ("rate", "choose")))
        object.__setattr__(self, "questions", tuple(question.worded(self.task) for question in self.questions))
        object.__setattr__(self, "scale", Scale(float(self.scale.low), float(self.scale.high)))
        if not self.questions or len(set(map(plain, self.attributes))) < len(self.questions):
            raise UsageError("--attributes must name one attribute or more, each once.")
        if self.scale.low % 1 or self.scale.high % 1 or self.scale.span >= _MOST_POINTS:
            raise UsageError(f"A study's --scale has up to {_MOST_POINTS} whole numbers, like 1:7; not {self.scale}.")
        for question in self.questions:
            if len(question.labels) not in (2, 3, len(self.points)):
                raise UsageError(f"--labels for {question.attribute} takes 2, 3, or one for each point of the scale.")
        if not (self.consent.strip() and self.title.strip()):
            raise UsageError("The --consent text and the --title cannot be empty. Leave them out for the defaults.")
        counts = (self.raters_per_clip, self.pairs_per_clip, self.sequences_per_rater)
        if self.sequence_length < 2 or any(count is not None and count < 1 for count in counts):
            raise UsageError("--sequence-length must be 2 or more, and the other counts 1 or more.")
        if not (0 <= self.repeat_share <= 0.5 and 0 < self.break_s < math.inf):
            raise UsageError("--repeat-share must be from 0 to 0.5, and --break-s above 0.")

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> StudyOptions:
        """The inverse of `dataclasses.asdict`."""
        parts = {"questions": [Question(**each) for each in stored["questions"]], "scale": Scale(**stored["scale"])}
        return cls(**{**stored, **parts})

    @property
    def attributes(self) -> list[str]:
        return [question.attribute for question in self.questions]

    @property
    def points(self) -> list[int]:
        return list(range(int(self.scale.low), int(self.scale.high) + 1))

    @property
    def choices(self) -> Sequence[int | str]:
        """The answers that each question can have."""
        return self.points if self.task == "rate" else ["A", "tie", "B"]


@dataclass(frozen=True)
class ClipOptions:
    """Where a new study's clips are, and how they are grouped.

    Attributes:
        audio: The folder that holds a manifest's files. Left out: the manifest's own.
        practice: Files or folders that every rater starts with. Their answers never count.
        columns: From `file`, `speaker` or `split` to the manifest's column that holds it.
        speaker_pattern: A regular expression whose first group finds the speaker in a file's name.
        split: How to make the sets that the manifest does not give.
        model: For the task `choose`, the name or folder of a model that picks the pairs.
    """

    audio: PathLike | None = None
    practice: Sequence[PathLike] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    speaker_pattern: str | None = None
    split: SplitOptions = field(default_factory=SplitOptions)
    model: PathLike | None = None
    jobs: int | None = None
