"""Comparing the catalogue with what is there now: which files are as they were, moved, missing or to be scored."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from emorank.archive.database import Database, make_table
from emorank.archive.manifest import files_meant
from emorank.archive.sources import Found, Sources, look_up
from emorank.archive.work import recording_of
from emorank.archive.writer import Writer
from emorank.errors import InputError
from emorank.parallel import Workers
from emorank.progress import log, track

_FOUND = {"file": "VARCHAR", "size": "BIGINT", "modified_ns": "BIGINT"}


@dataclass(frozen=True)
class Changes:
    """`recognised` counts files that were copied or only touched. `problems` are paths given that led nowhere."""

    unscored: list[Found]
    problems: dict[str, str]
    unchanged: int
    moved: int
    recognised: int
    missing: int
    pruned: int


def apply_changes(writer: Writer, sources: Sources, prune: bool, jobs: int | None) -> Changes:
    """Do all that needs no scoring, in the writer's catalogue. It leaves the files found as the table `found`."""
    database = writer.database
    for manifest in sources.manifests:
        writer.describe(manifest)
    make_table(database, "found", _FOUND, list(sources.found.values()))
    differing = database.execute("""
        SELECT file, size IN (SELECT size FROM files) FROM found
        ANTI JOIN (FROM files WHERE size >= 0) USING (file, size, modified_ns) ORDER BY file""").fetchall()
    # Only a file of a size that the archive has can be one that it knows, so few are read twice.
    familiar = [sources.found[file] for file, size_is_known in differing if size_is_known]
    with Workers(jobs) as workers:
        hashes = track(workers.map(recording_of, familiar, ahead=16), "Recognising", len(familiar), "file")
        rows = [(*found, recording) for found, recording in zip(familiar, hashes, strict=True) if recording]
    make_table(database, "known", _FOUND | {"recording": "BIGINT"}, rows)
    database.execute("DELETE FROM known WHERE recording NOT IN (SELECT recording FROM files)")
    known = set(_files(database, "known"))
    moved = _follow_moves(database, {file for file, _ in differing if sources.found[file].size >= 0})
    writer.enter("known")

    absent = _absent(database, sources)
    gone = _mark_missing(database, sources, absent)
    pruned = [file for file in gone if sources.is_deleted(file)] if prune else []
    _delete(database, pruned)
    if prune and len(pruned) < len(gone):
        log.warning("Files in empty or absent folders are not pruned, as a disk may be unmounted. --forget drops them.")
    unscored = [sources.found[file] for file, _ in differing if file not in known]
    counts = (len(sources.found) - len(differing), moved, len(known) - moved, len(gone) - len(pruned), len(pruned))
    unknown = dict.fromkeys(sorted(absent - set(gone)), "there is no such file")
    return Changes(unscored, sources.problems | unknown, *counts)


def forget(writer: Writer, sources: Sources) -> Changes:
    """Remove all that is or was under the paths given."""
    named = {*sources.found, *_absent(writer.database, sources)}
    dropped = {*_under_roots(writer.database, sources), *named.intersection(_files(writer.database, "files"))}
    if not dropped:
        raise InputError("The archive holds nothing under these paths. Give them as they were when they were indexed.")
    _delete(writer.database, dropped)
    make_table(writer.database, "found", _FOUND, [])
    return Changes([], {}, 0, 0, 0, 0, len(dropped))


def _follow_moves(database: Database, changed: Collection[str]) -> int:
    """Known content under a new name has moved if an old name is gone or holds other audio; otherwise it is a copy.

    A move takes the entry along, and with it the metadata.
    """
    arrived = "known ANTI JOIN files USING (file, recording)"
    earlier = database.execute(f"""
        SELECT recording, file FROM files ANTI JOIN known USING (file, recording)
        WHERE recording IN (SELECT recording FROM {arrived}) ORDER BY file DESC""")
    left: dict[int, list[str]] = defaultdict(list)
    for recording, file in earlier.fetchall():
        left[recording] += [file] if file in changed or not look_up(file) else []
    fresh = database.execute(f"SELECT recording, file FROM {arrived} ORDER BY file").fetchall()
    moves = [(left[recording].pop(), file) for recording, file in fresh if left[recording]]
    make_table(database, "moves", {"earlier": "VARCHAR", "file": "VARCHAR"}, moves)
    database.execute("""
        DELETE FROM files WHERE file IN (SELECT moves.file FROM moves EXCEPT SELECT moves.earlier FROM moves);
        UPDATE files SET file = moves.file FROM moves WHERE files.file = moves.earlier""")
    return len(moves)


def _absent(database: Database, sources: Sources) -> set[str]:
    """The files that were named and are not there. A loose name stands for those in the catalogue that it meant."""
    absent = set(sources.absent)
    for manifest in (manifest for manifest in sources.manifests if manifest.loose):
        meant = files_meant(manifest, _files(database, "files"))
        gone = {file for file in meant if file not in sources.found and not look_up(file)}
        absent = absent - {meant[file] for file in gone} | gone
    return absent


def _mark_missing(database: Database, sources: Sources, absent: set[str]) -> list[str]:
    """The files in the catalogue that are gone from under the paths given."""
    # A search of a folder passes over hidden files and unknown endings, which a manifest may have named.
    unseen = [file for file in _under_roots(database, sources) if file not in sources.found and not look_up(file)]
    make_table(database, "gone", {"file": "VARCHAR"}, [(file,) for file in {*unseen, *absent}])
    database.execute("""
        UPDATE files SET missing = false WHERE missing AND file IN (SELECT file FROM found);
        UPDATE files SET missing = true WHERE file IN (SELECT file FROM gone)""")
    return _files(database, "files SEMI JOIN gone USING (file)")


def _under_roots(database: Database, sources: Sources) -> list[str]:
    make_table(database, "roots", {"root": "VARCHAR"}, [(root,) for root in sources.roots])
    return _files(database, "files SEMI JOIN roots ON starts_with(files.file, roots.root)")


def _files(database: Database, source: str) -> list[str]:
    return [file for (file,) in database.execute(f"SELECT file FROM {source}").fetchall()]


def _delete(database: Database, files: Collection[str]) -> None:
    make_table(database, "dropped", {"file": "VARCHAR"}, [(file,) for file in files])
    database.execute("DELETE FROM files WHERE file IN (SELECT file FROM dropped)")
