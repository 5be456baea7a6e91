"""Finding the audio file that each name in a table means."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from emorank.audio.find import audio_under
from emorank.errors import InputError, some_of
from emorank.files import PathLike
from emorank.ratings.names import endings, is_web_url, make_similarity_key, name_key, tidy_name, without_suffix
from emorank.ratings.table import Ratings

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/|[a-z][a-z0-9]+://")
_MIN_CONTRADICTIONS = 3  # fewer files than this in another owner's directory never disprove a layout by owner


def locate_audio(ratings: Ratings, audio: PathLike) -> list[Path | None]:
    """[clips] each clip's file under `audio`, or None where there is none."""
    files, first_clips, file_indices = np.unique(ratings.files, return_index=True, return_inverse=True)
    speakers: list[set[str]] = [set() for _ in files]
    for index, speaker in zip(file_indices.tolist(), ratings.facts.get("speaker", ()), strict=False):
        speakers[index] |= {speaker} - {""}
    paths = locate_names(files.tolist(), ratings.origins[first_clips].tolist(), audio, speakers)
    return [paths[index] for index in file_indices]


def locate_names(
    names: Sequence[str], origins: Sequence[str], audio: PathLike, speakers: Sequence[Collection[str]] = ()
) -> list[Path | None]:
    """Each name's file under `audio`, whatever its extension.

    `origins` says where each name was written, for messages. `speakers`, if given, holds each one's known speakers.
    """
    root = Path(audio)
    if not root.is_dir():
        raise InputError(f"--audio {root} is not a folder.")
    # Each file is listed under every ending of its path, so a lookup never scans files of the same name.
    by_path: dict[str, list[str]] = defaultdict(list)
    by_ending: dict[str, list[str]] = defaultdict(list)
    start, above = len(str(root / "x")) - 1, tidy_name(str(root.absolute()))
    for file in audio_under(root):
        relative = file.removeprefix(f".{os.sep}") if root == Path() else file[start:]
        by_path[name_key(relative)].append(relative)
        for ending in endings(name_key(f"{above}/{relative}")):
            by_ending[ending].append(relative)

    candidates = [_candidates(name, by_path, by_ending) for name in names]
    # The directories that were compared with a name agree with it. Those that were not may be another speaker's.
    parents = [_split_directories(name)[-1:] if _ABSOLUTE.match(name) else [] for name in names]
    for owners in (speakers, parents):
        if any(owners):
            candidates = _drop_other_owners(candidates, owners, root.resolve().name, by_path.values())

    paths: list[Path | None] = []
    claimed: dict[str, int] = {}
    for clip, (name, found) in enumerate(zip(names, candidates, strict=True)):
        if len(found) > 1:
            raise InputError(
                f"{origins[clip]}: {name} could be {some_of(found)} under {root}. "
                "Write its folder and extension in the table."
            )
        if found and (other := claimed.setdefault(found[0], clip)) != clip:
            raise InputError(
                f"{origins[clip]}: {name} and {names[other]} ({origins[other]}) are both "
                f"the file {root / found[0]}. Use one name for it throughout."
            )
        paths.append(root / found[0] if found else None)
    return paths


def _candidates(name: str, by_path: dict[str, list[str]], by_ending: dict[str, list[str]]) -> list[str]:
    key = name_key(name)
    found = by_path.get(key) or by_ending.get(key, [])
    if not found and _ABSOLUTE.match(name):  # a full path on another machine: its tail must match
        found = next((by_path[ending] for ending in endings(key) if ending in by_path), [])
    if not found and is_web_url(name):  # a server's directories say nothing of the local ones
        found = next((by_ending[ending] for ending in endings(key) if ending in by_ending), [])
    # Letter case and the extension matter only where they settle a tie.
    for spell in (str, without_suffix):
        base = spell(name.rpartition("/")[2])
        if exact := [file for file in found if spell(tidy_name(file).rpartition("/")[2]) == base]:
            return exact
    return found


def _split_directories(path: str) -> list[str]:
    return tidy_name(path).split("/")[:-1]


def _drop_other_owners(
    candidates: list[list[str]], owners: Sequence[Collection[str]], root_name: str, files: Iterable[list[str]]
) -> list[list[str]]:
    """If directories are named after owners, such as speakers, drop each name's candidates that are another's.

    A candidate is another's if it is in no directory of its own owner, and either is in one of another owner or its
    own owner has a directory elsewhere.
    """
    make_key = cache(make_similarity_key)

    def get_directory_keys(file: str) -> set[str]:
        return set(map(make_key, [root_name, *_split_directories(file)]))

    own_keys = [set(map(make_key, names)) for names in owners]
    all_owners = set[str]().union(*own_keys)
    existing = set[str]().union(*(get_directory_keys(file) for group in files for file in group))
    if not all_owners & existing:
        return candidates
    kept, confirmation_count, contradiction_count = [], 0, 0
    for matches, keys in zip(candidates, own_keys, strict=True):
        own = [file for file in matches if keys & get_directory_keys(file)]
        unowned = [] if keys & existing else [file for file in matches if not all_owners & get_directory_keys(file)]
        kept.append((own or unowned) if keys else matches)
        confirmation_count += bool(own)
        contradiction_count += bool(matches and not kept[-1])
    return kept if contradiction_count < max(confirmation_count, _MIN_CONTRADICTIONS) else candidates
