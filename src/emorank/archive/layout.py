"""An archive's files and columns, and `archive.json`, which is written once and says how it was made."""

import filecmp
import json
import shutil
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from emorank.archive.place import Place
from emorank.errors import InputError, UsageError
from emorank.model.emotions import get_probability_columns

if TYPE_CHECKING:
    from emorank.model.scorer import Model

FORMAT_VERSION = 2  # 2 added `emotions`, and their probabilities to the parts
HEADER, CATALOGUE, SEGMENTS, MODEL = "archive.json", "files.parquet", "segments", "model"
EMPTY_PART = "empty"  # always there, so that a pattern for the parts always matches a file

FILE_COLUMNS = {
    "file": "VARCHAR",
    "size": "BIGINT",
    "modified_ns": "BIGINT",
    "recording": "BIGINT",
    "duration_s": "DOUBLE",
    "status": "VARCHAR",
    "reason": "VARCHAR",
    "segments": "BIGINT",
    "part": "VARCHAR",
    "missing": "BOOLEAN",
    "lowest_scores": "FLOAT[]",
    "highest_scores": "FLOAT[]",
}
RESERVED = frozenset({*FILE_COLUMNS, "start_s", "end_s", "channel", "distance", "relative", "source_file"})
RESERVED |= {"rowid", "_entry", "_group", "_measure", "_cell", "_turn"}  # a search's working columns


def part_file(part: str) -> str:
    return f"{SEGMENTS}/{part}.parquet"


@dataclass(frozen=True)
class Settings:
    """What the rows of an archive depend on.

    Attributes:
        model: The model's name. `model_files` lists those of its copy in the archive, if it has one.
        scale: The lowest and highest score.
        channels: Whether channels are scored apart.
        pipeline: The version of the voice activity detector that found the turns, which is the model's.
        emotions: The model's named emotions.
    """

    model: str
    model_files: list[str]
    fingerprint: str
    precision: str
    attributes: list[str]
    scale: list[float]
    channels: bool
    pipeline: int
    emotions: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        low, high = self.scale
        if not (
            low < high
            and all(isinstance(name, str) for name in (self.model, *self.model_files, *self.attributes, *self.emotions))
        ):
            raise ValueError("its scale or its names are not as they were written")

    @property
    def score_columns(self) -> list[str]:
        """The columns of a part that the model fills: the attributes, then the emotions' probabilities."""
        return [*self.attributes, *get_probability_columns(self.emotions)]

    def load_model(self, place: Place, jobs: int | None) -> Model:
        from emorank.model.scorer import load  # a search seldom needs it

        copied = [place.fetch(f"{MODEL}/{name}") for name in self.model_files]
        source = min((path.parent for path in copied), default=self.model)
        model = load(source, jobs=jobs, precision=self.precision)
        if model.stored.fingerprint != self.fingerprint:  # only the fingerprint records guarded=False
            unguarded = load(source, jobs=jobs, precision=self.precision, guarded=False)
            model = unguarded if unguarded.stored.fingerprint == self.fingerprint else model
        self.check_model(model, place)
        return model

    def check_model(self, model: Model, place: Place) -> None:
        if model.stored.fingerprint != self.fingerprint:
            raise InputError(
                f"{place.location} was made with the model {self.model} ({self.fingerprint}, {self.precision}), and "
                f"the scores of {model.name} ({model.stored.fingerprint}, {model.stored.encoder.precision}) would not "
                "be comparable. Leave out --model, --precision and --device, or start another archive."
            )


def read_settings(place: Place) -> Settings | None:
    """None where there is no archive."""
    path = place.fetch(HEADER)
    if not path.exists():
        return None
    try:
        header = json.loads(path.read_bytes())
        if header.pop("format_version") > FORMAT_VERSION:
            raise InputError(f"{place.location} was made by a newer emorank. Upgrade emorank to use it.")
        return Settings(**header)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{place.location}/{HEADER} is damaged ({error}). Restore it from a copy.") from error


def write_settings(place: Place, model: Model, channels: bool) -> Settings:
    """Begin an archive. It keeps a copy of a trained model, which may be moved or trained again."""
    stored, scale = model.stored, [model.scale.low, model.scale.high] if model.scale else [0.0, 100.0]
    files, precision = model.source.own_files(), stored.encoder.precision
    settings = Settings(
        model.source.lasting_name,
        sorted(files),
        stored.fingerprint,
        precision,
        list(model.attributes),
        scale,
        channels,
        model.vad_version,
        list(model.emotions),
    )
    for name, source in files.items():
        # What lies there may be from a run that was killed, or the user's own model.
        if (held := place.fetch(f"{MODEL}/{name}")).exists() and not filecmp.cmp(source, held, shallow=False):
            raise UsageError(f"{place.location}/{MODEL} holds another model. Give --archive a new or empty folder.")
    for name, source in files.items():
        with place.writing(f"{MODEL}/{name}") as scratch:
            shutil.copyfile(source, scratch)
    with place.writing(HEADER) as scratch:
        scratch.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(settings)}, indent=2) + "\n")
    return settings
