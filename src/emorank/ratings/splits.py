"""Dividing clips into training, development and test sets that share no speakers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np

from emorank.arrays import Ints, Mask, Texts
from emorank.errors import InputError, UsageError, check_choice, some_of
from emorank.progress import log
from emorank.ratings.facts import split_name
from emorank.ratings.names import make_similarity_key, split_clip_name
from emorank.ratings.table import Ratings

_DEV_SHARE = 0.15
_MAX_OVERLAP_S = 0.25  # neighbouring turns often share a little


@dataclass(frozen=True)
class SplitOptions:
    """How to make the sets that the ratings do not give.

    Attributes:
        by: The column whose values never cross sets, or `clip` to let speakers cross.
        test_share: The share of clips to hold out for testing, where there is no split column.
        test_speakers: Patterns such as `*3`, naming the speakers (the values of `by`) to test on.
        test_set: Which of several given test sets to use.
    """

    by: str = "speaker"
    test_share: float = 0.15
    test_speakers: Sequence[str] = ()
    test_set: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.test_speakers, str):  # or each of its letters would be a pattern
            object.__setattr__(self, "test_speakers", list(filter(None, [self.test_speakers])))
        if not 0 <= self.test_share < 1:
            raise UsageError(f"--test-share must be at least 0 and under 1, not {self.test_share:g}.")


@dataclass(frozen=True)
class Split:
    """Masks over the clips. `dev_carved` says that the development set was taken from the training speakers."""

    train: Mask
    dev: Mask
    tests: dict[str, Mask]
    dev_carved: bool

    @property
    def learned(self) -> Mask:
        """The clips that a model is trained or selected on."""
        return self.train | self.dev

    @property
    def sets(self) -> dict[str, Mask]:
        """Each set under the name that a split column gives it."""
        return {"train": self.train, "dev": self.dev, **self.tests}

    @property
    def tested(self) -> Mask:
        return _any_of(self.tests, len(self.train))


def _any_of(sets: dict[str, Mask], clips: int) -> Mask:
    return np.asarray(np.any([np.zeros(clips, bool), *sets.values()], axis=0))


def groups_of(ratings: Ratings, by: str) -> Texts:
    """[clips] each clip's speaker, or other group; "" where it is unknown."""
    if by == "clip":
        return ratings.clips
    if by == "file":  # a recording's segments stay together
        return np.array([split_clip_name(name)[0] for name in ratings.clips], object)
    if by == "speaker" and "speaker" not in ratings.facts:
        raise UsageError(
            f"{ratings.source} names no speakers, and a voice that is in both training and test flatters the "
            "results. Add a speaker column, find speakers in the file names with --speaker-pattern, group by "
            "another column with --split-by COLUMN, or accept the risk with --split-by clip."
        )
    return ratings.fact(by)


def given_tests(ratings: Ratings, options: SplitOptions) -> dict[str, Mask] | None:
    """The test sets that the options or the table name; None if neither speaks of splits."""
    if options.test_speakers:
        groups = groups_of(ratings, options.by)
        known, chosen = sorted(set(groups) - {""}), set()
        for pattern in options.test_speakers:
            if not (matched := [group for group in known if fnmatchcase(group, pattern)]):
                raise UsageError(f"--test-speakers {pattern} matches none of {some_of(known, 12)}.")
            chosen.update(matched)
        return {"test": np.array([group in chosen for group in groups])}
    if "split" not in ratings.facts:
        if options.test_set:
            raise UsageError(f"--test-set needs a split column, and {ratings.source} has none.")
        return None
    given = ratings.facts["split"]
    names = sorted(name for name in set(given) if name.startswith("test"))
    if options.test_set:
        names = [check_choice("test set", split_name(options.test_set) or options.test_set, names)]
    return {name: given == name for name in names}


def only_test(tests: dict[str, Mask], source: str) -> Mask:
    """The one test set. Several are never merged."""
    if len(tests) > 1:
        raise UsageError(f"{source} has several test sets: {', '.join(tests)}. Choose one with --test-set.")
    if not tests:
        raise InputError(f"{source} has no test rows. Mark some in a split column, or use --test-speakers.")
    return next(iter(tests.values()))


def make_split(ratings: Ratings, options: SplitOptions, seed: int) -> Split:
    """The given sets, completed with what is lacking."""
    everything = np.ones(len(ratings.clips), bool)
    tests = given_tests(ratings, options)
    if tests is None:
        tests = {"test": carve(ratings, options.by, everything, options.test_share, seed)} if options.test_share else {}
    untested = ~_any_of(tests, len(everything))
    given = ratings.facts.get("split", np.full(len(everything), "train"))
    if unassigned := np.count_nonzero(untested & (given == "")):
        log.warning("%d clips have no split and are left out.", unassigned)
    if spare := np.count_nonzero(untested & ~np.isin(given, ["", "train", "dev"])):
        log.warning("%d clips of the table's test rows are outside the chosen test set, and are not used.", spare)
    train, dev = untested & (given == "train"), untested & (given == "dev")
    if not train.any():
        raise InputError(f"{ratings.source} leaves no clips to train on. Check its split column and --test-speakers.")
    if dev.any():
        return Split(train, dev, tests, dev_carved=False)
    dev = carve(ratings, options.by, train, _DEV_SHARE, seed)
    return Split(train & ~dev, dev, tests, dev_carved=True)


def make_folds(ratings: Ratings, by: str, among: Mask, folds: int, seed: int) -> list[Split]:
    """Splits that test on each of `folds` groups of speakers in turn, as equal in clips as can be."""
    members = _shuffled_groups(ratings, by, among, seed)
    if not 2 <= folds <= len(members):
        raise UsageError(f"--folds must be from 2 to {len(members)}, the number of {by} values, not {folds}.")
    tests = np.zeros((folds, len(among)), bool)
    sizes = np.zeros(folds, int)
    for clips in sorted(members, key=len, reverse=True):
        smallest = sizes.argmin()
        tests[smallest, clips] = True
        sizes[smallest] += len(clips)
    devs = [carve(ratings, by, among & ~test, _DEV_SHARE, seed) for test in tests]
    return [Split(among & ~test & ~dev, dev, {"test": test}, True) for test, dev in zip(tests, devs, strict=True)]


def carve(ratings: Ratings, by: str, among: Mask, share: float, seed: int) -> Mask:
    """Whole groups that hold about `share` of some clips. Clips of an unknown speaker are never taken."""
    members = _shuffled_groups(ratings, by, among, seed)
    if len(members) < 2:
        raise InputError(
            f"{ratings.source} has too few values of {by} to keep training, development and test apart. "
            "Use --test-share 0, another column with --split-by COLUMN, or --split-by clip."
        )
    totals = np.cumsum([len(clips) for clips in members[:-1]])
    taken = np.zeros_like(among)
    taken[np.concatenate(members[: np.abs(totals - share * among.sum()).argmin() + 1])] = True
    return taken


def _merge_similar(names: Texts) -> Texts:
    """Give names that may be one person's, such as 01 and 1, the first of their spellings."""
    first: dict[str, str] = {}
    merged = {name: first.setdefault(make_similarity_key(name), name) for name in sorted(set(names))}
    return np.array([merged[name] for name in names], object)


def _shuffled_groups(ratings: Ratings, by: str, among: Mask, seed: int) -> list[Ints]:
    members: dict[str, list[int]] = {}
    groups = groups_of(ratings, by) if by == "clip" else _merge_similar(groups_of(ratings, by))
    for clip in np.flatnonzero(among & (groups != "")).tolist():
        members.setdefault(groups[clip], []).append(clip)
    names = sorted(members)
    return [np.array(members[names[index]]) for index in np.random.default_rng(seed).permutation(len(names))]


def find_leaks(
    ratings: Ratings, learned: Mask, tested: Mask, sounds: Ints | None = None, name: str = "test"
) -> list[str]:
    """Sentences on the speakers, and the audio by its hash in `sounds`, that training and test share."""
    leaks = []
    if (speakers := ratings.facts.get("speaker")) is not None:
        in_training, in_test = set(speakers[learned]) - {""}, set(speakers[tested]) - {""}
        if shared := sorted(in_training & in_test):
            leaks.append(f"Training and {name} share speakers, which flatters the results: {some_of(shared)}.")
        by_key = {make_similarity_key(speaker): speaker for speaker in sorted(in_training)}
        pairs = ((by_key.get(make_similarity_key(speaker)), speaker) for speaker in sorted(in_test - in_training))
        if similar := [f"{trained!r} and {speaker!r}" for trained, speaker in pairs if trained]:
            leaks.append(f"Training and {name} may share speakers under two spellings: {some_of(similar)}.")
    if overlapping := _find_overlapping(ratings, learned, tested):
        leaks.append(f"Training and {name} overlap in time: {some_of(ratings.clips[overlapping])}.")
    if sounds is not None:
        copies = tested & (sounds != 0) & np.isin(sounds, sounds[learned])
        if copies.any():
            leaks.append(f"Training and {name} share audio: {some_of(ratings.clips[copies])}.")
    return leaks


def _find_overlapping(ratings: Ratings, learned: Mask, tested: Mask) -> list[int]:
    """The tested clips whose time range overlaps that of a learned clip of the same file."""
    learned_clips = defaultdict(list)
    for clip in np.flatnonzero(learned & ~tested).tolist():
        learned_clips[ratings.files[clip]].append(clip)
    overlapping = []
    for clip in np.flatnonzero(tested).tolist():
        if others := learned_clips.get(ratings.files[clip]):
            (start_s, end_s), (starts_s, ends_s) = ratings.time_ranges_s[clip], ratings.time_ranges_s[others].T
            if (np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s) > _MAX_OVERLAP_S).any():
                overlapping.append(clip)
    return overlapping
