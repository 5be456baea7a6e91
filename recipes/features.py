"""All the features that one built-in model is trained and measured on. They are cached, so a stopped run resumes."""

import re
from dataclasses import dataclass, replace

import av
import numpy as np

from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.turns import TurnCutter
from emorank.corpus import Corpus, hear
from emorank.encoders.encoder import Encoder
from emorank.files import replacing
from emorank.parallel import Workers
from emorank.training.augmentation import effects
from emorank.training.augmentation.copies import AugmentedCopies, extract_copies
from emorank.training.augmentation.random_copy import RandomCopy
from emorank.training.neutral_speech import TurnFeatures, extract_turns, subtract_group_means
from recipes import sounds
from recipes.dataset import WORK_DIRECTORY

PROMPT_LANGUAGES, PROMPT_PIECE_S = ("en", "es", "fr", "it"), 2.2  # about as long as an acted sentence


@dataclass(frozen=True)
class TelephoneLine:
    """An `AudioTransform`."""

    def __call__(self, blocks):
        yield np.float32(effects.simulate_telephone(np.concatenate(list(blocks))))


@dataclass(frozen=True)
class FeatureSet:
    """`telephone` holds the strongly aroused clips alone, and `prompt_shifts` is None where a model uses none."""

    clips: Corpus
    telephone: Corpus
    copies: AugmentedCopies | None
    calls: TurnFeatures
    prompt_shifts: np.ndarray | None

    def truncate_features(self, size):
        """The first `size` features, which are those of the same encoder with fewer blocks."""
        parts = (self.clips, self.telephone, self.copies, self.calls)
        shifts = None if self.prompt_shifts is None else self.prompt_shifts[:, :size]
        return FeatureSet(*(replace(part, features=part.features[..., :size]) for part in parts), shifts)


def extract_feature_set(dataset, spec, clips_mask, copy_counts, with_prompts):
    """`copy_counts` gives the augmented copies of each training corpus, and of `calls`."""
    encoder, paths = Encoder(spec), dataset.select_paths(clips_mask)
    clips = hear(dataset.ratings, paths, encoder, True, None)
    aroused_paths = dataset.select_paths(clips_mask & dataset.strongly_aroused)
    telephone = hear(dataset.ratings, aroused_paths, encoder, True, None, TelephoneLine())
    copies = [
        extract_copies(clips, dataset.corpora == name, count, encoder, True, None)
        for name, count in copy_counts.items()
        if count and name != "calls"
    ]
    calls = load_or_compute(
        f"calls-{encoder.spec.fingerprint}-{copy_counts['calls']}-{RandomCopy.version}",
        lambda: vars(extract_turns(dataset.call_paths, encoder, copy_counts["calls"], None)),
    )
    shifts = _extract_prompt_shifts(encoder) if with_prompts else None
    return FeatureSet(
        clips, telephone, AugmentedCopies.concatenate(copies) if copies else None, TurnFeatures(**calls), shifts
    )


def load_or_compute(name, compute):
    """The named arrays that `compute` gives, from disk after the first time."""
    path = WORK_DIRECTORY / f"{name}.npz"
    if not path.exists():
        arrays = compute()
        with replacing(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, **arrays)
    with np.load(path) as stored:
        return dict(stored)


def _extract_prompt_shifts(encoder):
    """How features move when one voice says other words. Each language of Asterisk's prompts has one voice."""

    def compute_shifts():
        with Workers() as workers:
            features = [list(workers.map(encoder.encode, _iterate_prompt_pieces(each))) for each in PROMPT_LANGUAGES]
        languages = np.repeat(np.arange(len(features)), list(map(len, features)))
        return {"shifts": subtract_group_means(np.concatenate(features), languages)}

    name = f"prompts-{encoder.spec.fingerprint}-{'-'.join(PROMPT_LANGUAGES)}-{PROMPT_PIECE_S}"
    return load_or_compute(name, compute_shifts)["shifts"]


def _iterate_prompt_pieces(language):
    """From the wideband recordings, which are bare G.722. Single words are too short to stand for a sentence."""
    for path in sorted(sounds.unpacked(f"asterisk-core-sounds-{language}-g722").rglob("*.g722")):
        if re.search(sounds.PROMPTS, str(path)) and path.stat().st_size:
            with av.open(path, format="g722") as file:
                samples = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)]) / np.float32(2**15)
            for _, turn in TurnCutter().push(samples, last=True):
                if (duration_s := len(turn) / SAMPLE_RATE) >= 1:
                    yield from np.array_split(turn, max(1, round(duration_s / PROMPT_PIECE_S)))
