"""Finding the audio files among paths and folders."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from emorank.errors import InputError, some_of
from emorank.files import PathLike, is_audio
from emorank.progress import log

# Common beside recordings, and never audio. A file with any other unknown suffix is probed.
_NON_AUDIO_SUFFIXES = frozenset(
    {".txt", ".csv", ".tsv", ".json", ".jsonl", ".xml", ".yaml", ".yml", ".md", ".html", ".pdf", ".xlsx", ".docx"}
    | {".srt", ".vtt", ".rttm", ".lab", ".textgrid", ".eaf", ".cue", ".m3u", ".log", ".py", ".js", ".jpg", ".jpeg"}
    | {".png", ".gif", ".svg", ".npy", ".npz", ".pt", ".safetensors", ".parquet", ".sqlite", ".zip", ".gz", ".tar"}
)
_SOURCE_CODE_SUFFIXES = (".sln", ".al")  # telephone audio has these too


def audio_under(folder: PathLike, report_skipped: bool = False) -> Iterator[str]:
    """Audio and video files at any depth, sorted. Hidden files are passed over and links are followed."""
    skipped = Counter[str]()
    for entry in _walk_files(os.fspath(folder), set()):
        if _holds_audio(entry):
            yield entry.path
        else:
            skipped[_get_suffix(entry) or "without a suffix"] += 1
    if skipped and report_skipped:
        kinds = some_of(f"{count:,} {suffix}" for suffix, count in skipped.most_common())
        log.info("%s: skipped %s files that are not audio (%s).", folder, f"{skipped.total():,}", kinds)


def expand_paths(paths: PathLike | Iterable[PathLike]) -> list[str]:
    """Replace each folder by its audio files. Other paths stay, so that a missing one can be reported."""
    given = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    files: list[str] = []
    for path in given:
        # A folder with no audio stays too, and is reported like an unreadable file.
        files += (list(audio_under(path, report_skipped=True)) if Path(path).is_dir() else []) or [path]
    return list(dict.fromkeys(files))


def _walk_files(directory: str, visited: set[str]) -> Iterator[os.DirEntry[str]]:
    """A directory's own files, then those of each subdirectory."""
    if (real_path := os.path.realpath(directory)) in visited:
        return
    visited.add(real_path)
    try:
        with os.scandir(directory) as listing:
            entries = sorted((entry for entry in listing if not entry.name.startswith(".")), key=lambda e: e.name)
    except OSError as error:
        raise InputError(f"Cannot list the folder {error.filename}: {error.strerror}.") from error
    is_directory = [os.path.isdir(entry) if entry.is_symlink() else entry.is_dir() for entry in entries]  # noqa: PTH112
    yield from (entry for entry, nested in zip(entries, is_directory, strict=True) if not nested)
    for entry, nested in zip(entries, is_directory, strict=True):
        if nested:
            yield from _walk_files(entry.path, visited)


def _holds_audio(entry: os.DirEntry[str]) -> bool:
    """A pipe or a device would block its reader. A broken link counts by its suffix, so that it is reported."""
    if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
        return is_audio(entry.name)
    if not entry.is_file() or (suffix := _get_suffix(entry)) in _NON_AUDIO_SUFFIXES:
        return False
    if is_audio(entry.name):
        return True
    from emorank.audio.decode import is_decodable  # it loads FFmpeg

    return is_decodable(Path(entry.path)) and not (suffix in _SOURCE_CODE_SUFFIXES and _is_text(Path(entry.path)))


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return "".join(file.read(256).decode("utf-8-sig", "surrogateescape").split()).isprintable()


def _get_suffix(entry: os.DirEntry[str]) -> str:
    return os.path.splitext(entry.name)[1].lower()  # noqa: PTH122 (Path objects would triple the time)
