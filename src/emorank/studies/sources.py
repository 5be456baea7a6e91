"""The clips that an organiser names, by their paths or in a manifest, and the split that each belongs to."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from emorank.arrays import Texts
from emorank.audio.find import expand_paths
from emorank.errors import EmorankError, InputError, UsageError
from emorank.files import AUDIO_SUFFIXES, PathLike
from emorank.progress import log
from emorank.ratings.assemble import assemble
from emorank.ratings.header import Header
from emorank.ratings.locate import locate_audio
from emorank.ratings.names import tidy_name
from emorank.ratings.options import ReadOptions
from emorank.ratings.rows import Rows, other_columns
from emorank.ratings.sheet import Sheet, build_sheet, read_sheet
from emorank.ratings.splits import SplitOptions, make_split
from emorank.ratings.table import Ratings
from emorank.scale import Scale
from emorank.studies.options import ClipOptions

_OF_A_RATING = ("rater", "session", "order", "time", "repeat", "simulated")


@dataclass(frozen=True)
class Source:
    """A clip before it is copied into a study. `path` is None if a manifest names a file that is not there."""

    name: str
    path: Path | None
    speaker: str = ""
    split: str = ""


@dataclass(frozen=True)
class Listing:
    """Named clips, held as ratings with no attributes so that names, speakers and splits work as in any table.

    Attributes:
        files: Each name's file; for a manifest, the folder to look in instead.
    """

    table: Ratings
    files: dict[str, Path] | Path

    def sources(self, options: SplitOptions, seed: int) -> list[Source]:
        table, root = self.table, self.files
        if isinstance(root, Path):
            paths = locate_audio(table, root)
            if not any(paths):
                raise InputError(f"None of the files in {table.source} is under {root}. Give their folder as --audio.")
            names = [_name(p, root) if p else name for p, name in zip(paths, table.clips, strict=True)]
        else:
            paths, names = [root.get(name) for name in table.clips], list(table.clips)
        speakers = table.facts.get("speaker", np.full(len(names), "")).tolist()
        return list(map(Source, names, paths, speakers, _splits(table, options, seed), strict=True))


def list_clips(paths: Sequence[PathLike], options: ClipOptions, study: Path) -> Listing:
    first = Path(paths[0])
    if len(paths) == 1 and not first.is_dir() and first.suffix.lower() not in AUDIO_SUFFIXES:
        return Listing(_table(_read_manifest(first, options), options), Path(options.audio or first.parent))
    if options.audio or options.columns:
        raise UsageError("--audio and --column are for a manifest. Leave them out, or give one in place of the clips.")
    files = named_files(paths, study)
    sheet = build_sheet("The list of clips", ["file"], enumerate(([name] for name in files), 1))
    return Listing(_table(sheet, options), files)


def named_files(paths: Sequence[PathLike], study: Path) -> dict[str, Path]:
    """The audio among files and folders, named from the folder that holds them all; never the study's own copies."""
    given = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (links keep their names)
    if not given:
        return {}
    if absent := [path for path, full in zip(paths, given, strict=True) if not full.exists()]:
        raise InputError(f"There is no file or folder {absent[0]}.")
    root, own = Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given])), study.resolve()
    files = [file for file in map(Path, expand_paths(given)) if not (file.is_dir() or own in file.resolve().parents)]
    if not files:
        raise InputError(f"There are no audio files in {paths[0]}.")
    return {_name(file, root): file for file in files}


def _name(file: Path, root: Path) -> str:
    """As a table would hold it: in UTF-8, and with no spaces around it."""
    return tidy_name(file.relative_to(root).as_posix()).encode(errors="replace").decode().strip()


def _read_manifest(path: Path, options: ClipOptions) -> Sheet:
    def is_header(cells: Sequence[str]) -> bool:
        return Header(str(path), cells, options.columns).find("file") is not None

    return read_sheet(path, is_header, "a file column. Name the column of clips file, or map it: --column file=NAME")


def _table(sheet: Sheet, options: ClipOptions) -> Ratings:
    header = Header(sheet.source, sheet.header, options.columns)
    header.check_renamed([])
    columns = {name: cells for name, cells in other_columns(sheet, header, set()).items() if name not in _OF_A_RATING}
    rows = Rows(sheet, columns, (), np.empty((len(sheet.rows), 0)), Scale(0, 1))
    return assemble(rows, [], ReadOptions(speaker_pattern=options.speaker_pattern))


def _splits(table: Ratings, options: SplitOptions, seed: int) -> Texts:
    """[clips] the sets that training would make. They are stored, so that it cannot later cut across sequences."""
    names = np.array(table.facts.get("split", [""] * len(table.clips)), object)
    try:
        split = make_split(table, options, seed)
    except EmorankError:
        if options != SplitOptions():
            raise
        if "dev" not in names:
            log.warning(
                "The clips have too few known speakers to be split now, so training may cut across their sequences. "
                "Give a manifest with speakers, or --speaker-pattern; or train with --split-by sequence "
                "(for A/B choices, --split-by clip)."
            )
        return names
    for name, clips in split.sets.items():
        names[clips] = name
    return names
