"""Random combinations of effects. Each gives a copy of a clip that keeps the clip's ratings."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from emorank.arrays import Floats
from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.windows import SHORTEST
from emorank.training.augmentation import effects

_CHUNK_SAMPLES = 30 * SAMPLE_RATE  # longer audio is augmented in chunks, so memory does not grow with it
_MAX_REPEATED_SAMPLES = 4 * SAMPLE_RATE


@dataclass(frozen=True)
class RandomCopy:
    """An `AudioTransform` whose draws depend only on the audio and on `copy_index`, so that its features can be cached.

    Attributes:
        version: Part of the cache key. Raise it with any change to the effects or their distribution.
    """

    copy_index: int
    version: int = 1

    def __call__(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        for chunk in _join_blocks(blocks):
            random = self.seed_generator(chunk)
            yield change_conditions(_change_duration(chunk, random), random) if len(chunk) >= SHORTEST else chunk

    def seed_generator(self, samples: Floats) -> np.random.Generator:
        return np.random.default_rng([self.copy_index, zlib.crc32(samples.tobytes())])


def change_conditions(samples: Floats, random: np.random.Generator) -> Floats:
    """Simulate another voice, room, microphone and transmission channel."""
    change_voice = effects.shift_pitch if random.random() < 0.4 else effects.change_speed
    samples = change_voice(samples, np.exp(random.uniform(-0.14, 0.14)))
    if random.random() < 0.35:
        samples = effects.reverberate(samples, random)
    if random.random() < 0.45:
        samples = effects.add_noise(samples, random, random.uniform(10, 35))
    return np.asarray(_change_channel(effects.simulate_microphone(samples, random), random), np.float32)


def _change_channel(samples: Floats, random: np.random.Generator) -> Floats:
    match random.choice(["telephone", "narrowband", "mp3", "quantised", "clean"], p=[0.17, 0.25, 0.1, 0.25, 0.23]):
        case "telephone":
            return effects.simulate_telephone(samples)
        case "narrowband":
            return effects.limit_bandwidth(samples, int(random.choice([8_000, 8_000, 11_025])))
        case "mp3":
            return effects.transcode_mp3(samples, int(random.choice([16_000, 24_000, 32_000])))
        case "quantised":
            return effects.quantize_at_snr(samples, random.uniform(20, 45))
    return samples


def _change_duration(samples: Floats, random: np.random.Generator) -> Floats:
    """Sometimes crop or repeat the clip's loud part.

    Pooled features encode a turn's duration, and slow speech is long. A head trained on single sentences alone scores
    all longer turns as very negative.
    """
    draw = random.random()
    if draw > 0.4:
        return samples
    start, end = np.searchsorted(np.cumsum(np.abs(samples)), np.abs(samples).sum() * np.array([0.02, 0.98]))
    if end - start < SHORTEST:
        return samples
    if draw > 0.22:
        length = min(int(SAMPLE_RATE * random.uniform(0.7, 1.5)), end - start)
        return samples[(offset := random.integers(start, end - length + 1)) : offset + length]
    if end - start > _MAX_REPEATED_SAMPLES:
        return samples
    factors = random.uniform(0.96, 1.04, random.integers(2, 5))
    return np.concatenate([effects.change_speed(samples[start:end], factor) for factor in factors])


def _join_blocks(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """The same samples in chunks of `_CHUNK_SAMPLES`, and a shorter last one."""
    buffered = np.empty(0, np.float32)
    for block in blocks:
        buffered = np.concatenate([buffered, block])
        while len(buffered) > _CHUNK_SAMPLES:
            yield buffered[:_CHUNK_SAMPLES]
            buffered = buffered[_CHUNK_SAMPLES:]
    yield buffered
