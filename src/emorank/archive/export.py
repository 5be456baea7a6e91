"""Hits as audio clips, with a manifest that says where each came from."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from emorank.archive.place import local_audio
from emorank.archive.sources import look_up
from emorank.audio.decode import UnreadableAudio
from emorank.audio.excerpt import Excerpt, wav_excerpts
from emorank.errors import UsageError
from emorank.files import PathLike, content_hash, filling, is_in_use
from emorank.model.scores import Segment
from emorank.parallel import Workers
from emorank.progress import track
from emorank.tables import spreadsheet_text
from emorank.timelines.rows import segment_rows

if TYPE_CHECKING:
    from emorank.archive.reader import Entry

MANIFEST = "manifest.csv"


def export_clips(
    hits: Sequence[Segment],
    entries: Mapping[str, Entry],
    attributes: Sequence[str],
    extra: Sequence[str],
    folder: PathLike,
    jobs: int | None,
) -> dict[str, str]:
    """The folder appears once it is whole. Returns the files that gave no clips, and why."""
    folder = Path(folder)
    if is_in_use(folder):
        raise UsageError(f"{folder} is not empty. Export into a new folder.")
    names, by_file = [_clip_name(number, hit, len(hits)) for number, hit in enumerate(hits, 1)], defaultdict(list)
    for number, hit in enumerate(hits):
        by_file[str(hit.file)].append(number)

    def write(file: str) -> str:
        numbers = sorted(by_file[file], key=lambda number: hits[number].start_s)
        try:
            for number, clip in zip(numbers, clips_of(entries.get(file), [hits[n] for n in numbers]), strict=True):
                (scratch / names[number]).write_bytes(clip)
        except UnreadableAudio as error:
            for number in numbers:
                (scratch / names[number]).unlink(missing_ok=True)
            return str(error)
        return ""

    with filling(folder, MANIFEST) as scratch, Workers(jobs) as workers:
        scratch.mkdir()
        reasons = track(workers.map(write, by_file), "Exporting", len(by_file), "file")
        failed = {file: reason for file, reason in zip(by_file, reasons, strict=True) if reason}
        header, rows = segment_rows(hits, attributes, extra, spreadsheet=True)
        with (scratch / MANIFEST).open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow(map(spreadsheet_text, ["file", "source_file", *header[1:]]))
            writer.writerows(
                [name, *row] for name, hit, row in zip(names, hits, rows, strict=True) if hit.file not in failed
            )
    return failed


def clips_of(entry: Entry | None, hits: Sequence[Segment]) -> Iterator[bytes]:
    """WAV for each of one file's hits, which are in the order of their starts."""
    found = entry and look_up(entry.file)
    if not (entry and found):
        raise UnreadableAudio("it is no longer there; index it where it is now")
    with local_audio(entry.file) as path:
        if (found.size, found.modified_ns) != (entry.size, entry.modified_ns) and content_hash(path) != entry.recording:
            raise UnreadableAudio("it has changed since it was indexed; index it again")
        wanted = [Excerpt(hit.start_s, hit.end_s, hit.channel) for hit in hits]
        yield from wav_excerpts(path, wanted, entry.duration_s or 0)


def clip_of(copies: Sequence[Entry], hit: Segment) -> bytes:
    """WAV from the first copy of a recording that can be read."""
    if not 0 <= hit.start_s < hit.end_s:
        raise UsageError("A clip starts at 0 s or later, and ends after it starts.")
    failure = UnreadableAudio("it is not in the archive")
    for entry in copies:
        try:
            (clip,) = clips_of(entry, [hit])
            return clip
        except UnreadableAudio as error:
            failure = error
    raise failure


def _clip_name(number: int, hit: Segment, count: int) -> str:
    stem = re.sub(r"[^\w.-]+", "_", Path(str(hit.file)).stem)[:40]
    return f"{number:0{max(len(str(count)), 3)}}-{stem}-{hit.start_s:.1f}s.wav"
