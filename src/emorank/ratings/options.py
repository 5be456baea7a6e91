"""What a ratings file cannot say for itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from emorank.files import PathLike
from emorank.scale import Scale


@dataclass(frozen=True)
class ReadOptions:
    """How to read ratings.

    Attributes:
        scale: Needed unless the format has its own. It is never guessed.
        attributes: The attributes to read. Left out: those of arousal, valence and dominance that are there.
        columns: From a role (`file`, `rater`, `speaker`...) or an attribute to the column that holds it.
        anchors: A table that places each category on the attributes, which makes the ratings category votes.
        info: A table with more columns, joined by file or by speaker.
        speaker_pattern: A regular expression whose first group finds the speaker in a file's name.
        rows_in_order: Whether each rater's rows are in the order of listening.
        raters: In a table with a column per rater, the raters: `ann` for `ann_arousal`.
        where: From a column to the value that a row must have in it to be used.
        whole_files: Whether to ignore start and end columns, so that each row rates its whole file.
        ignore_directories: Whether to identify each file by its name alone.
    """

    scale: Scale | None = None
    attributes: Sequence[str] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    anchors: PathLike | None = None
    info: PathLike | None = None
    speaker_pattern: str | None = None
    rows_in_order: bool = False
    raters: Sequence[str] = ()
    where: Mapping[str, str] = field(default_factory=dict)
    whole_files: bool = False
    ignore_directories: bool = False
