"""Searching an archive, while it may be being written to."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, NamedTuple

import duckdb
import numpy as np

from emorank.archive.database import connect, explained, load_catalogue, parquet
from emorank.archive.layout import CATALOGUE, EMPTY_PART, HEADER, part_file, read_settings
from emorank.archive.place import place_at
from emorank.archive.query import Query
from emorank.archive.sql import Statement
from emorank.arrays import Ints
from emorank.errors import InputError, UsageError, check_choice, needs_extra
from emorank.files import PathLike
from emorank.model.emotions import EMOTION_COLUMN, get_probability_columns
from emorank.model.scores import Segment
from emorank.progress import log

if TYPE_CHECKING:
    from emorank.model.scorer import Model

Rows = list[tuple[Any, ...]]

MOST_STEPS = 200
_KEPT_GRIDS = 32


class Entry(NamedTuple):
    """A file in the catalogue. `recording` is a hash of its bytes."""

    file: str
    duration_s: float | None
    segments: int
    status: str
    reason: str
    missing: bool
    size: int
    modified_ns: int
    recording: int


class Size(NamedTuple):
    """Of the files that are not missing."""

    files: int
    segments: int
    duration_s: float


class Archive:
    """An archive, open for searching. Each search sees its latest commit, and only that. Threads may share it.

    Attributes:
        attributes: What its model scores.
        emotions: The named emotions that it stores probabilities for; empty if its model has no emotion head.
        metadata: The columns that manifests gave it.
    """

    def __init__(self, location: PathLike, jobs: int | None = None) -> None:
        with needs_extra("An object store"):
            self._place = place_at(location)
        settings = read_settings(self._place)
        if settings is None:
            raise InputError(f"{location} is not an archive: it has no {HEADER}. emorank index makes one.")
        self.location, self.settings, self.attributes = self._place.location, settings, tuple(settings.attributes)
        self.emotions = tuple(settings.emotions)
        self._jobs, self._database, self._lock = jobs, connect(jobs), threading.Lock()
        self._database.execute("SET parquet_metadata_cache = true")
        self._version: object = ()
        self._metadata: list[str] = []
        self._parts: list[str] = []
        self._cells = lru_cache(_KEPT_GRIDS)(self._count_cells)

    @property
    def metadata(self) -> list[str]:
        with self._latest():
            return self._metadata

    @property
    def size(self) -> Size:
        sums = "count(*), coalesce(sum(segments), 0), coalesce(sum(duration_s), 0)"
        return Size(*self._from_catalogue(f"SELECT {sums} FROM files WHERE NOT missing")[0])

    @cached_property
    def model(self) -> Model:
        """The model that it was made with."""
        return self.settings.load_model(self._place, self._jobs)

    def check_model(self, model: Model) -> None:
        """Raise an error unless the model's scores are comparable with the archive's."""
        self.settings.check_model(model, self._place)

    def search(self, query: Query | None = None, **options: Any) -> list[Segment]:
        """The hits of a query, or of its options as keywords: `search(by="arousal", top=50)`.

        A hit's `labels` hold its file's metadata, and its `distance` or `relative` standing where there is one.
        With `emotions=True` they also hold the emotion columns, and metadata named `emotion` becomes `file_emotion`.
        """
        query = self._resolve_emotions(replace(query or Query(), **options))
        target = self._target(query)
        rows, metadata = self._run(lambda: self._find(query, target))
        shown, count = "distance" if target else "relative" if query.relative_to else None, len(self.attributes)
        emotions, metadata = self.emotions * query.emotions, _rename_metadata(metadata, query)
        metadata_start = count + len(emotions)
        hits = [
            Segment(
                file,
                start_s,
                end_s,
                dict(zip(self.attributes, rest[:count], strict=True)),
                channel,
                labels=({shown: measure} if shown else {}) | dict(zip(metadata, rest[metadata_start:], strict=True)),
                emotions=dict(zip(emotions, rest[count:metadata_start], strict=True)),
            )
            for file, start_s, end_s, channel, measure, *rest in rows
        ]
        return [hit.add_emotion_labels() for hit in hits] if emotions else hits

    def extra_columns(self, hits: Sequence[Segment], query: Query | None = None) -> list[str]:
        """The columns that follow the scores in a table of hits, for `segment_rows`. With no hits, `query` decides."""
        query = self._resolve_emotions(query or Query())
        emotion_columns = [EMOTION_COLUMN, *get_probability_columns(self.emotions)] * query.emotions
        labels = hits[0].labels if hits else [*_rename_metadata(self.metadata, query), *emotion_columns]
        return ["channel"] * self.settings.channels + list(labels)

    def _resolve_emotions(self, query: Query) -> Query:
        """Ordering by a probability implies `emotions`, so that hits show the value that ranks them."""
        if query.emotions and not self.emotions:
            raise UsageError(
                f"The archive has no named emotions, since its model {PurePath(self.settings.model).name} has no "
                "emotion head. Index into a new archive with the model fast, default or accurate."
            )
        by_probability = (query.by or "").casefold() in get_probability_columns(self.emotions)
        return replace(query, emotions=query.emotions or by_probability)

    def density(self, axes: Sequence[str], steps: int = 60, where: Sequence[str] = ()) -> Ints:
        """How many segments lie in each cell of a grid over the scale: [steps] for one attribute, or [steps, steps].

        A score beyond the scale counts in the outermost cell. The latest grids are kept until the next commit.
        """
        if not (1 <= len(axes) <= 2 and 1 <= steps <= MOST_STEPS):
            raise UsageError(f"A grid has one or two attributes, and from 1 to {MOST_STEPS} steps.")
        conditions = tuple(Query(where=where).where)
        cells, _ = self._run(lambda: self._cells(tuple(axes), steps, conditions))
        counts = np.zeros([steps] * len(axes), np.int64)
        for *cell, count in cells:
            counts[tuple(cell)] = count
        return counts

    def files(self, names: Sequence[str] | None = None, troubled: bool = False) -> list[Entry]:
        """The entries of some files or all, or only of those that are unreadable, cut short or missing."""
        chosen = "($names::VARCHAR[] IS NULL OR file IN (SELECT unnest($names::VARCHAR[])))"
        chosen += " AND (reason != '' OR missing)" * troubled
        return self._entries(chosen, names=names and list(names))

    def clip(self, recording: int, start_s: float, end_s: float, channel: int | None = None) -> bytes:
        """A stretch of a recording as WAV, from any of its copies. `recording` is that of an entry in `files`."""
        from emorank.archive.export import clip_of  # it brings in the decoder

        copies = self._entries("recording = $recording AND segments > 0 ORDER BY missing, file", recording=recording)
        return clip_of(copies, Segment(None, start_s, end_s, {}, channel))

    def export(self, hits: Sequence[Segment], folder: PathLike) -> dict[str, str]:
        """Write hits as WAV clips with a `manifest.csv`, in a new folder. Returns the files that failed, and why."""
        from emorank.archive.export import export_clips  # it brings in the decoder

        entries = {entry.file: entry for entry in self.files([str(hit.file) for hit in hits])}
        return export_clips(hits, entries, self.attributes, self.extra_columns(hits), folder, self._jobs)

    def _entries(self, chosen: str, **parameters: object) -> list[Entry]:
        rows = self._from_catalogue(f"SELECT {', '.join(Entry._fields)} FROM files WHERE {chosen}", **parameters)
        return list(map(Entry._make, rows))

    def _from_catalogue(self, sql: str, **parameters: object) -> Rows:
        with self._latest():
            return self._database.execute(sql, parameters).fetchall()

    def _find(self, query: Query, target: Mapping[str, float] | None) -> Rows:
        for column, fitting, others, example in self._ask(lambda statement: statement.misfits(query)) or ():
            fault = f"{column} has values, such as {example!r}, that cannot be compared with the one given"
            if others and not fitting:
                raise UsageError(f"{fault}, and none that can. Dates must be written year first.")
            if others:
                log.warning("%s. Left out %d files for that.", fault, others)
        too_many = UsageError(f"Over {query.limit:,} segments match. Lower --top, or narrow the search.")
        counts = (self._ask(partial(Statement.count, query=query, target=target, roughly=r)) for r in (True, False))
        if all(count and count[0][0] > query.limit for count in counts):  # counting is far quicker than sorting
            raise too_many
        shortlist = self._ask(lambda statement: statement.shortlist(query, target))
        recordings = None if shortlist is None else [recording for (recording,) in shortlist]
        rows = self._ask(lambda statement: statement.search(query, target, recordings)) or []
        if len(rows) > query.limit:
            raise too_many
        return rows

    def _count_cells(self, axes: tuple[str, ...], steps: int, where: tuple[str, ...]) -> Rows:
        query, (low, high) = Query(where=where), self.settings.scale
        return self._ask(lambda statement: statement.density(query, axes, steps, low, high)) or []

    def _target(self, query: Query) -> Mapping[str, float] | None:
        if query.like:
            example = self.model.score(query.like)
            if example.status != "ok":
                raise InputError(f"The example {query.like} has no score ({example.reason or example.status}).")
            return {attribute: value or 0.0 for attribute, value in example.values.items()}
        if not all(map(math.isfinite, (query.near or {}).values())):
            raise UsageError("--near takes finite numbers.")
        return {check_choice("attribute", key, self.attributes): x for key, x in (query.near or {}).items()}

    def _run(self, find: Callable[[], Rows]) -> tuple[Rows, list[str]]:
        """A writer may merge a part away under a search, which then starts over on the newer catalogue."""
        with self._latest():
            while True:
                parts = self._parts
                try:
                    return find(), self._metadata
                except duckdb.ConversionException as error:
                    raise UsageError(f"Cannot use a condition: {str(error).splitlines()[0]}") from error
                except duckdb.Error:
                    self._refresh()
                    if self._parts == parts:
                        raise
                    log.debug("%s changed during a search.", self.location)

    def _ask(self, write: Callable[[Statement], str | None]) -> Rows | None:
        paths = self._place.fetch_fixed(list(map(part_file, self._parts or [EMPTY_PART])))
        statement = Statement(parquet(paths), self.settings, self._metadata)
        sql = write(statement)
        return None if sql is None else self._database.execute(sql, statement.parameters).fetchall()

    @contextmanager
    def _latest(self) -> Iterator[None]:
        """Have the database to oneself, with the latest catalogue in it."""
        with self._lock, explained(self._database, self.location):
            self._refresh()
            yield

    def _refresh(self) -> None:
        path = self._place.fetch(CATALOGUE)
        if not path.exists():
            raise InputError(f"{self.location} has no {CATALOGUE}. If index was stopped at its start, run it again.")
        status = path.stat()
        version = (status.st_ino, status.st_mtime_ns, status.st_size)
        if version != self._version:
            self._cells.cache_clear()
            self._metadata = load_catalogue(self._database, path)
            parts = self._database.execute("SELECT DISTINCT part FROM files WHERE part IS NOT NULL ORDER BY part")
            self._parts, self._version = [part for (part,) in parts.fetchall()], version


def _rename_metadata(metadata: Sequence[str], query: Query) -> list[str]:
    return ["file_" * (query.emotions and column.casefold() == EMOTION_COLUMN) + column for column in metadata]


def open_archive(location: PathLike, *, jobs: int | None = None) -> Archive:
    """Open an archive's folder or s3:// URL."""
    return Archive(location, jobs)
