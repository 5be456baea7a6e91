"""Changing an archive. Parts never change once written, and replacing the catalogue commits everything.

The catalogue names the part that holds each recording's turns, and those parts hold nothing else. Any other
part is left from a run that was killed, and is ignored by readers and deleted by the next writer.
"""

import uuid
from collections.abc import Sequence

import duckdb
import numpy as np

from emorank.archive.database import connect, explained, load_catalogue, make_table, name, names, parquet
from emorank.archive.layout import CATALOGUE, EMPTY_PART, FILE_COLUMNS, SEGMENTS, Settings, part_file
from emorank.archive.manifest import Manifest
from emorank.archive.place import Place, is_url
from emorank.archive.sources import Found
from emorank.archive.work import Outcome
from emorank.arrays import Floats
from emorank.errors import InputError, some_of

_PART_ROWS = 2_000_000
_GROUP_ROWS = 16_384  # small, so that a search of a few recordings reads little else
_ENTRY = {
    name: FILE_COLUMNS[name] for name in (*Found._fields, "recording", "duration_s", "status", "reason", "segments")
}
_CONTENT = "recording, duration_s, status, reason, segments, part, lowest_scores, highest_scores"


class Writer:
    """Holds the catalogue as the table `files` of `database`. The caller holds the lock."""

    def __init__(self, place: Place, settings: Settings, jobs: int | None) -> None:
        self._place, self._attributes = place, settings.score_columns
        self.database = connect(jobs)
        self._manifests: list[list[str]] = []
        self._turns: dict[int, Floats] = {}
        with explained(self.database, place.location):
            catalogue = place.fetch(CATALOGUE)
            self._metadata = load_catalogue(self.database, catalogue)
            self._parts = self._live_rows()
            self._recover(catalogue.exists())

    def _recover(self, has_catalogue: bool) -> None:
        """Refuse an archive that has lost files, clear away what a killed run left, and complete a new one."""
        place = self._place
        present = {f"{SEGMENTS}/{entry}" for entry in place.names(SEGMENTS)}
        wanted = set(map(part_file, [*self._parts, EMPTY_PART]))
        if not has_catalogue and any(file.endswith(".parquet") for file in present - wanted):
            raise InputError(f"{place.location} has lost its {CATALOGUE}. Restore it, or index into a new archive.")
        if lost := set(map(part_file, self._parts)) - present:
            raise InputError(f"{place.location} has lost {some_of(lost)}. Restore it, or index into a new archive.")
        if self._parts and not is_url(place.location):  # from a store, it would take a download of every part
            parts = parquet(place.fetch_fixed(list(map(part_file, self._parts))))
            self.database.execute(f"SELECT count(*) FROM (SELECT {names(self._attributes)} FROM {parts})").fetchall()
        for leftover in [*(present - wanted), *(entry for entry in place.names() if entry.endswith(".partial"))]:
            place.delete(leftover)
        if part_file(EMPTY_PART) not in present or not has_catalogue:
            self._write_part(EMPTY_PART, [], {})
            self.commit()

    def describe(self, manifest: Manifest) -> None:
        """Its values are set at each commit, for the files that are there by then."""
        known = {column.casefold() for column in self._metadata}
        for column in (column for column in manifest.columns if column.casefold() not in known):
            self.database.execute(f"ALTER TABLE files ADD COLUMN {name(column)} VARCHAR")
            self._metadata.append(column)
        if manifest.columns:
            kinds = dict.fromkeys(["file", *manifest.columns], "VARCHAR")
            rows = [(file, *values) for file, values in manifest.rows.items()]
            make_table(self.database, f"manifest{len(self._manifests)}", kinds, rows)
            self._manifests.append(manifest.columns)

    def add(self, outcomes: Sequence[Outcome]) -> None:
        """Enter scored files. Content that the archive has already keeps its turns, and gains a name."""
        rows = [(*o.found, o.recording, o.duration_s, o.status, o.reason, len(o.turns)) for o in outcomes]
        make_table(self.database, "entries", _ENTRY, rows)
        self.enter("entries")
        waiting = self.database.execute("SELECT recording FROM files WHERE part IS NULL AND segments > 0").fetchall()
        scored = {outcome.recording: outcome.turns for outcome in outcomes} | self._turns
        self._turns = {recording: scored[recording] for (recording,) in waiting}

    def enter(self, table: str) -> None:
        """Put a table's files in the catalogue, in place of any of the same name, whose metadata they keep.

        A file that could not be reached this time keeps its entry as it was.
        """
        kept = "".join(f", earlier.{name(column)}" for column in self._metadata)
        self.database.execute(f"""
            CREATE OR REPLACE TABLE entering AS
            WITH held AS (
                SELECT DISTINCT {_CONTENT} FROM files SEMI JOIN {table} USING (recording) WHERE recording != 0
            ), known AS (
                SELECT file, size, modified_ns, held.* FROM {table} JOIN held USING (recording)
                UNION ALL BY NAME FROM {table} ANTI JOIN held USING (recording)
            )
            SELECT known.*, false AS missing {kept} FROM known LEFT JOIN files earlier USING (file)
            WHERE known.recording != 0 OR coalesce(earlier.recording, 0) = 0;
            DELETE FROM files WHERE file IN (SELECT file FROM entering);
            INSERT INTO files BY NAME FROM entering""")

    def commit(self) -> None:
        """Write the new turns, rewrite the parts that have lost a recording, and replace the catalogue."""
        try:
            self._commit()
        except (OSError, duckdb.OperationalError) as error:
            cause = str(getattr(error, "strerror", None) or error).partition("\n")[0]
            raise InputError(
                f"Cannot write to {self._place.location}: {cause}. The archive is as it was at the last commit; "
                "once that is put right, run the same command to go on."
            ) from error

    def _commit(self) -> None:
        for number, columns in enumerate(self._manifests):
            values = ", ".join(f"{name(column)} = m.{name(column)}" for column in columns)
            self.database.execute(f"UPDATE files SET {values} FROM manifest{number} m WHERE files.file = m.file")
        live = self._live_rows()
        absorbed = _absorbed(live, sum(map(len, self._turns.values())))
        for part in (part for part, rows in live.items() if rows < self._parts[part] and part not in absorbed):
            self._write_part(uuid.uuid4().hex, [part], {})
        if self._turns:
            self._write_part(uuid.uuid4().hex, absorbed, self._turns)
        with self._place.writing(CATALOGUE) as scratch:
            self.database.sql("FROM files ORDER BY file").write_parquet(str(scratch))
        before, self._parts, self._turns = self._parts, self._live_rows(), {}
        for part in before.keys() - self._parts.keys():
            self._place.delete(part_file(part))

    def _live_rows(self) -> dict[str, int]:
        recordings = "SELECT DISTINCT part, recording, segments FROM files WHERE part IS NOT NULL"
        return dict(self.database.execute(f"SELECT part, sum(segments) FROM ({recordings}) GROUP BY part").fetchall())

    def _write_part(self, part: str, absorbed: Sequence[str], turns: dict[int, Floats]) -> None:
        """A part with these turns and the live rows of some others."""
        values = np.concatenate([np.empty((0, 3 + len(self._attributes))), *turns.values()])
        owners = np.repeat(np.array(list(turns), np.int64), [len(each) for each in turns.values()])
        self.database.register("turns", {"owner": owners} | {f"c{at}": c.copy() for at, c in enumerate(values.T)})
        scores = ", ".join(f"c{at}::FLOAT AS {name(attribute)}" for at, attribute in enumerate(self._attributes, 3))
        rows = f"SELECT owner AS recording, nullif(c0, 0)::TINYINT AS channel, c1 AS start_s, c2 AS end_s, {scores}"
        rows += " FROM turns"
        ends = (", ".join(f"{end}({name(attribute)})" for attribute in self._attributes) for end in ("min", "max"))
        self.database.execute(f"""
            UPDATE files SET lowest_scores = ends.low, highest_scores = ends.high
            FROM (SELECT recording, [{next(ends)}] AS low, [{next(ends)}] AS high FROM ({rows}) GROUP BY recording) ends
            WHERE files.recording = ends.recording""")
        moving = "list_contains($absorbed::VARCHAR[], part) OR ($fresh AND part IS NULL AND segments > 0)"
        given = {"part": part, "absorbed": list(absorbed), "fresh": bool(turns)}
        self.database.execute(f"UPDATE files SET part = $part WHERE {moving}", given)
        if absorbed:
            columns = names(["recording", "channel", "start_s", "end_s", *self._attributes])
            earlier = parquet(self._place.fetch_fixed(list(map(part_file, absorbed))))
            staying = (
                f"SELECT recording FROM files WHERE part = '{part}' AND recording NOT IN (SELECT owner FROM turns)"
            )
            rows += f" UNION ALL SELECT {columns} FROM {earlier} WHERE recording IN ({staying})"
        ordered = self.database.sql(f"SELECT '{part}' AS part, * FROM ({rows}) ORDER BY recording, start_s, channel")
        with self._place.writing(part_file(part)) as scratch:
            ordered.write_parquet(str(scratch), row_group_size=_GROUP_ROWS)


def _absorbed(parts: dict[str, int], fresh_rows: int) -> list[str]:
    """The small parts to merge with a new one. Each at least grows by half, so a row is seldom rewritten."""
    chosen = []
    for part in sorted(parts, key=parts.__getitem__):
        if parts[part] > 2 * fresh_rows or parts[part] + fresh_rows > _PART_ROWS:
            break
        chosen.append(part)
        fresh_rows += parts[part]
    return chosen
