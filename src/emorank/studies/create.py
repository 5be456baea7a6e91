"""Making a study's folder from clips."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from emorank.arrays import Floats, Ints
from emorank.audio.decode import UnreadableAudio
from emorank.errors import InputError, UsageError, some_of
from emorank.files import AUDIO_SUFFIXES, PathLike, filling, is_in_use
from emorank.model.scorer import Model, load
from emorank.parallel import Workers
from emorank.progress import log, track
from emorank.ratings.study_file import AUDIO_FOLDER, FILE_NAME, PRACTICE, PRACTICE_FOLDER, StudyFile, create_file
from emorank.studies.options import ClipOptions, StudyOptions
from emorank.studies.plan import plan_sequences
from emorank.studies.raters import new_secret
from emorank.studies.sound import duration_s
from emorank.studies.sources import Listing, Source, list_clips, named_files
from emorank.studies.study import Study
from emorank.tables import printable


@dataclass(frozen=True)
class _Clip:
    name: str
    speaker: str
    split: str
    duration_s: float


def create_study(
    paths: PathLike | Sequence[PathLike],
    folder: PathLike,
    options: StudyOptions | None = None,
    clips: ClipOptions | None = None,
) -> Study:
    """Make a study of audio files and folders, or of the files in one manifest. The audio is copied into it.

    If `folder` holds the study that these arguments made, it is opened. Any other is refused, and never changed.
    """
    options, clips, folder = options or StudyOptions(), clips or ClipOptions(), Path(folder)
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not paths:
        raise UsageError("A new study needs clips: audio files, folders or a manifest.")
    if clips.model is not None and options.task != "choose":
        raise UsageError("--model picks pairs, and so needs --task choose.")
    listing, practice = list_clips(paths, clips, folder), named_files(clips.practice, folder)
    recipe = _recipe(listing, practice, options, clips)
    if (folder / FILE_NAME).exists():
        return _reopen(folder, recipe)
    if is_in_use(folder):
        raise UsageError(f"{folder} is in use, and is not a study. Give --study a new or empty folder.")
    with filling(folder, FILE_NAME) as scratch:
        scratch.mkdir(mode=0o700)
        _build(scratch, listing, practice, options, clips, recipe)
    return Study(folder)


def _recipe(
    listing: Listing, practice: Mapping[str, Path], options: StudyOptions, clips: ClipOptions
) -> dict[str, str]:
    """Digests, since the inputs themselves would put the organiser's paths in a file that gets shared."""
    facts = [list(listing.table.facts.get(name, [])) for name in ("speaker", "split")]
    inputs = asdict(options) | {
        "break_s": float(options.break_s),
        "clips": [list(listing.table.clips), *facts],
        "practice": list(practice),
        "split": asdict(clips.split),
        "model": clips.model and Path(clips.model).name,
    }
    return {name: hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16] for name, value in inputs.items()}


def _reopen(folder: Path, recipe: Mapping[str, str]) -> Study:
    study = Study(folder)
    if changed := [name.replace("_", " ") for name, digest in study.recipe.items() if recipe.get(name) != digest]:
        study.close()
        raise UsageError(
            f"{folder} holds a study that differs in its {some_of(changed)}, and a study cannot change once it is "
            f"made. Continue it with: emorank collect --study {folder}. Or give --study a new folder."
        )
    return study


def _build(
    folder: Path,
    listing: Listing,
    practice_files: Mapping[str, Path],
    options: StudyOptions,
    clips: ClipOptions,
    recipe: Mapping[str, str],
) -> None:
    model = None if clips.model is None else _chooser(clips, options)
    practised = {path.resolve() for path in practice_files.values()}
    sources = [s for s in listing.sources(clips.split, options.seed) if not (s.path and s.path.resolve() in practised)]
    rated, left_out = _copy(sources, folder / AUDIO_FOLDER, clips.jobs)
    practice, failed = _copy([Source(*item) for item in practice_files.items()], folder / PRACTICE_FOLDER, clips.jobs)
    left_out |= failed
    sides = 1 if options.task == "rate" else 2
    if len(practice) % sides:
        raise UsageError(f"With --task choose, practice clips are paired in order; {len(practice)} cannot be.")
    scores = _scores(model, [folder / AUDIO_FOLDER / clip.name for clip in rated], options) if model else None
    sequences = plan_sequences([clip.split for clip in rated], options, scores)
    if len(rated) < 2 or not sequences:
        raise InputError("A study needs two usable clips or more in one split, besides those for practice.")
    sequences.insert(PRACTICE, len(rated) + np.arange(len(practice)).reshape(-1, sides))
    code = options.completion_code or secrets.token_hex(4).upper()
    _store(
        folder, [*map(json.dumps, (asdict(options), recipe, left_out)), new_secret(), code], rated + practice, sequences
    )


def _store(folder: Path, study: Sequence[str], clips: Sequence[_Clip], sequences: Sequence[Ints]) -> None:
    items = [(number, *[*item, None][:2]) for number, part in enumerate(sequences) for item in part.tolist()]
    create_file(folder)
    with closing(StudyFile(folder)) as file, file.transaction(writes=True) as database:
        database.execute("INSERT INTO study VALUES (?, ?, ?, ?, ?)", study)
        database.executemany(
            "INSERT INTO clips VALUES (:id, :name, :speaker, :split, :duration_s)",
            ({"id": number, **asdict(clip)} for number, clip in enumerate(clips)),
        )
        database.executemany("INSERT INTO items (sequence, first, second) VALUES (?, ?, ?)", items)


def _copy(sources: Sequence[Source], folder: Path, jobs: int | None) -> tuple[list[_Clip], dict[str, str]]:
    """The clips that can be played, copied as they are, and the reason for each of the others."""

    def copy(source: Source) -> _Clip | str:
        target = folder / source.name
        if source.path is None:
            return "there is no such file"
        if target.suffix.lower() not in AUDIO_SUFFIXES or any(part[:1] in "." for part in source.name.split("/")):
            return "it is hidden or has no audio extension; rename it"
        try:
            clip = _Clip(source.name, source.speaker, source.split, duration_s(source.path))
        except UnreadableAudio as error:
            return str(error)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source.path, target)
        return clip

    with Workers(jobs) as workers:
        results = list(track(workers.map(copy, sources), "Copying", len(sources), "clip"))
    left_out = {s.name: result for s, result in zip(sources, results, strict=True) if isinstance(result, str)}
    if left_out:
        reasons = (f"{printable(name)} ({reason})" for name, reason in left_out.items())
        log.warning("Leaving out %d of the clips: %s.", len(left_out), some_of(reasons))
    return [result for result in results if isinstance(result, _Clip)], left_out


def _chooser(clips: ClipOptions, options: StudyOptions) -> Model:
    model = load(clips.model, jobs=clips.jobs)
    if not set(model.attributes) & set(options.attributes):
        raise UsageError(f"{model.name} scores only {some_of(model.attributes)}. Give another --model, or none.")
    return model


def _scores(model: Model, files: Sequence[Path], options: StudyOptions) -> Floats:
    """[clips, attributes that the model knows]"""
    known = [name for name in options.attributes if name in model.attributes]
    scores = np.array([[score[name] for name in known] for score in model.score_files(files)], float)
    if unscored := np.count_nonzero(np.isnan(scores).any(axis=-1)):
        log.warning("%s has no score for %d of the clips, which are paired at random.", model.name, unscored)
    return scores
