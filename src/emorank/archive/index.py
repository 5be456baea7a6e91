"""Bringing an archive up to date with some recordings."""

import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from importlib import import_module

from emorank.archive.changes import apply_changes, forget
from emorank.archive.database import explained
from emorank.archive.layout import HEADER, MODEL, RESERVED, Settings, read_settings, write_settings
from emorank.archive.place import Place, place_at
from emorank.archive.sources import Found, Sources, gather
from emorank.archive.work import Outcome, work_through
from emorank.archive.writer import Writer
from emorank.errors import InputError, UsageError, needs_extra, some_of
from emorank.files import PathLike
from emorank.model.emotions import get_probability_columns
from emorank.model.scorer import Model, load
from emorank.progress import meter

Outcomes = Generator[Outcome]

COMMIT_S = 5.0
_WORK_PER_COMMIT = 30  # a huge catalogue is committed less often, so that commits stay a small share of the time


@dataclass(frozen=True)
class IndexOptions:
    """How to index.

    Attributes:
        model: Left out, the archive's own, or the built-in one for a new archive.
        channels: Score each channel by itself. It is chosen when the archive is made.
        audio: The folder or URL that a manifest's names are relative to; its own folder by default.
        prune: Remove the files that are missing under the paths given.
        forget: Index nothing, and remove all that is or was under the paths given.
        ray: The address of a Ray cluster to score on, or `auto`.
        jobs: The cores to use, here or on the cluster; all by default.
        emotions: Refuse a model without an emotion head. Named emotions are stored whenever the model has one.
    """

    model: Model | None = None
    channels: bool = False
    audio: PathLike | None = None
    prune: bool = False
    forget: bool = False
    ray: str | None = None
    jobs: int | None = None
    emotions: bool = False


@dataclass(frozen=True)
class Indexing:
    """What a run did, in files, and the size of the archive afterwards.

    Attributes:
        recognised: Files that were copied or only touched, and so not scored again.
        problems: The paths given and files found that are unreadable or cut short, each with its reason.
    """

    scored: int
    unchanged: int
    moved: int
    recognised: int
    missing: int
    pruned: int
    problems: dict[str, str]
    files: int
    segments: int
    hours: float


def index(paths: PathLike | Iterable[PathLike], archive: PathLike, options: IndexOptions | None = None) -> Indexing:
    """Score the turns of new and changed recordings into an archive, which is a folder or an s3:// URL.

    `paths` are files, folders, s3:// URLs and manifests. Work is committed every few seconds, and a run that was
    stopped in any way goes on when it is started again.
    """
    options, paths = options or IndexOptions(), [paths] if isinstance(paths, str | os.PathLike) else paths
    with needs_extra("A cluster or an object store"):
        if options.ray is not None:
            import_module("ray")  # before an archive is made
        place = place_at(archive)
        _refuse_foreign(place)
        earlier = read_settings(place)
        if options.forget and not earlier:
            raise InputError(f"{place.location} is not an archive, so there is nothing to forget.")
        model = options.model or (earlier.load_model(place, options.jobs) if earlier else load(jobs=options.jobs))
        if earlier and not options.forget:
            earlier.check_model(model, place)
            if earlier.pipeline != model.vad_version:
                raise InputError(
                    f"{place.location} was made by an emorank that finds turns another way. "
                    "Add to it with that version, or start another archive. It can still be searched."
                )
        if options.emotions:
            model.get_emotion_columns()
        score_columns = {*model.attributes, *get_probability_columns(model.emotions)}
        sources = gather(paths, os.fspath(options.audio or ""), RESERVED | score_columns)
        with place.locked():
            settings = _settings(place, model, options.channels)
            writer = Writer(place, settings, options.jobs)
            with explained(writer.database, place.location):
                return _update(
                    writer, sources, lambda files: _outcomes(files, model, place, settings, options), options
                )


def _update(
    writer: Writer, sources: Sources, score: Callable[[list[Found]], Outcomes], options: IndexOptions
) -> Indexing:
    changes = forget(writer, sources) if options.forget else apply_changes(writer, sources, options.prune, options.jobs)
    writer.commit()
    unreached = _commit_all(writer, score(changes.unscored)) if changes.unscored else {}
    listed = writer.database.execute("""
        SELECT file, reason FROM files WHERE reason != '' AND NOT missing
        AND file IN (SELECT file FROM found) ORDER BY file""").fetchall()
    size = "SELECT count(*), coalesce(sum(segments), 0), coalesce(sum(duration_s), 0) / 3600 FROM files"
    counts = (len(changes.unscored), changes.unchanged, changes.moved, changes.recognised, changes.missing)
    problems = changes.problems | dict(listed) | unreached
    return Indexing(*counts, changes.pruned, problems, *writer.database.execute(size).fetchall()[0])


def _refuse_foreign(place: Place) -> None:
    held = {entry for entry in place.names() if not entry.startswith(".")}
    if HEADER not in held and (foreign := held - {MODEL, "lost+found"}):
        raise UsageError(
            f"{place.location} is not an archive, and holds other files: {some_of(sorted(foreign))}. "
            "Give --archive a new or empty folder."
        )


def _settings(place: Place, model: Model, channels: bool) -> Settings:
    if clashing := RESERVED & set(model.attributes):
        raise UsageError(f"An archive has a column {some_of(clashing)} of its own. Train under another name.")
    settings = read_settings(place) or write_settings(place, model, channels)
    settings.check_model(model, place)
    if channels and not settings.channels:
        raise UsageError(f"{place.location} has its channels mixed. Leave out --channels, or start another archive.")
    return settings


def _outcomes(files: list[Found], model: Model, place: Place, settings: Settings, options: IndexOptions) -> Outcomes:
    with meter("Indexing", sum(max(found.size, 0) for found in files)) as advance:
        if options.ray is None:
            yield from work_through(
                files, model.with_jobs(options.jobs or model.jobs).follower(settings.channels), advance
            )
        else:
            from emorank.archive.cluster import work_on_cluster

            yield from work_on_cluster(files, place.location, options.ray, options.jobs, advance)


def _commit_all(writer: Writer, outcomes: Outcomes) -> dict[str, str]:
    """Commit as the work goes on. Returns the files that could not be reached, and why."""
    unreached: dict[str, str] = {}
    for batch in _batches(outcomes):
        unreached |= {outcome.found.file: outcome.reason for outcome in batch if not outcome.recording}
        writer.add(batch)
        writer.commit()
    return unreached


def _batches(outcomes: Outcomes) -> Iterator[list[Outcome]]:
    """Some seconds' worth at a time. What is finished when the work fails or is interrupted still comes out."""
    batch: list[Outcome] = []
    due = time.monotonic() + COMMIT_S
    with closing(outcomes):
        try:
            for outcome in outcomes:
                batch.append(outcome)
                if (began := time.monotonic()) >= due:
                    ready, batch = batch, []
                    yield ready
                    due = time.monotonic() + max(COMMIT_S, (time.monotonic() - began) * _WORK_PER_COMMIT)
        finally:
            if batch:
                yield batch
