"""Scenes of speech among other sounds, with each frame marked as speech or not, for training the gate."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.ndimage import binary_closing, binary_opening

from emorank.audio.bands import FRAME, HOP, band_levels
from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.find import audio_under
from emorank.parallel import Workers
from emorank.training.augmentation import effects
from recipes import sounds, synthetic

FRAMES = 400
_LENGTH = FRAMES * HOP
_HIGH_PITCH_SHARE = 0.3  # of the utterances, which stand for children and for crying
_DEV_SPEAKERS = {
    "crema-d": lambda name: name[3] in "37",
    "emodb": lambda name: name[:2] in ("03", "08", "12", "16"),
    "bangla-ser": lambda name: name[19] in "34",
}


def acted(data, corpus, dev):
    paths = map(Path, audio_under(data / corpus))
    return [path for path in paths if _DEV_SPEAKERS[corpus](path.name) == dev]


def load_pools(data, random):
    """The training sounds by kind, as lists of arrays. Each source of speech is a pool, so that each has its say."""
    spoken = [acted(data, corpus, False) for corpus in _DEV_SPEAKERS]
    spoken += [sounds.files(*source) for source in sounds.SOURCES["train"]["speech"].items()]

    def read(paths, most, most_s):
        chosen = [paths[index] for index in random.permutation(len(paths))[:most]]
        with Workers() as workers:
            clips = workers.map(lambda path: sounds.read(path, most_s), chosen)
            return [clip for clip in clips if len(clip) > 2 * FRAME and clip.std() > 1e-5]

    speech = [read(paths, 2500 if len(paths) > 1000 else 350, 6) for paths in spoken]
    return {
        "speech": [*speech, [_synthesised(random) for _ in range(60)]],
        "music": read(sounds.paths("train", "music"), None, 100),
        "effects": read(sounds.paths("train", "effects"), None, 10),
    }


def scene(pools, random):
    """Band levels [FRAMES, bands] and which frames are speech."""
    samples, marks = np.zeros(_LENGTH, np.float32), np.zeros(FRAMES, bool)
    talkative, at = random.choice([0, 0, 0.5, 0.8, 1]), random.integers(-60, 70)
    while at < FRAMES:
        if random.random() < talkative:
            event, spoken = _utterance(pools, random)
        else:
            event = _other(pools, int(SAMPLE_RATE * random.uniform(0.4, 9)), random)
            spoken = np.zeros(len(event) // HOP, bool)
        first, last = max(at, 0), max(min(at + len(spoken), FRAMES), 0)
        event = event / max(event.std(), 1e-9) * 10 ** (random.normal(0, 6) / 20)
        samples[first * HOP : last * HOP] += event[(first - at) * HOP : (last - at) * HOP]
        marks[first:last] |= spoken[first - at : last - at]
        at += len(spoken) + int(random.exponential(30))
    if random.random() < 0.25:
        samples = effects.reverberate(samples, random)
    if random.random() < 0.3:
        samples = effects.mix_at_snr(samples, _other(pools, _LENGTH, random), random.uniform(3, 25))
    if random.random() < 0.5:
        samples = effects.add_noise(samples, random, random.uniform(3, 50))
    return _recorded(samples, random), marks


def _recorded(samples, random):
    """Through a random microphone, line and level."""
    if random.random() < 0.6:
        samples = effects.simulate_microphone(samples, random)
    if random.random() < 0.1:
        samples = np.clip(samples, *np.array([-1, 1]) * samples.std() * random.uniform(1, 3))
    if (line := random.random()) < 0.3:
        samples = effects.simulate_telephone(samples) if line < 0.15 else effects.limit_bandwidth(samples, 8000)
    samples = samples / max(np.abs(samples).max(), 1e-9) * 10 ** (-random.uniform(0, 50) / 20)
    return _levels(np.rint(samples * 2**15) / 2**15)


def _levels(samples):
    return band_levels(np.pad(np.float32(samples), (FRAME - HOP) // 2))


def _utterance(pools, random):
    """A clip, and its frames that stand out from its own background."""
    shares = np.sqrt([len(pool) for pool in pools["speech"]])
    pool = pools["speech"][random.choice(len(shares), p=shares / shares.sum())]
    clip = effects.change_speed(pool[random.integers(len(pool))], np.exp(random.normal(0, 0.12)))
    if random.random() < _HIGH_PITCH_SHARE and len(clip) > SAMPLE_RATE // 4:
        change = (effects.shift_pitch, effects.shift_pitch, effects.change_speed, synthetic.raise_pitch_only)
        clip = change[random.integers(len(change))](clip, min(random.uniform(1.25, 2.3), 2))
    level = np.log10((10 ** _levels(clip)[:, 3:]).sum(axis=1))
    peak = np.percentile(level, 98)
    loud = level > np.clip(np.percentile(level, 10) + 0.8, peak - 3.5, peak - 1)
    spoken = binary_closing(np.pad(binary_opening(loud, np.ones(3)), 10), np.ones(9))[10:-10]
    return synthetic.whispered(clip, random) if random.random() < 0.12 else clip, spoken


def _other(pools, length, random):
    kind = random.choice(["music", "effects", "synthetic"], p=[0.56, 0.17, 0.27])
    if kind == "synthetic":
        return synthetic.KINDS[random.integers(len(synthetic.KINDS))](length, random)
    sound, factor = pools[kind][random.integers(len(pools[kind]))], np.exp(random.normal(0, 0.2))
    needed = int(length * factor) + 1
    start = random.integers(max(len(sound) - needed, 1))
    part = effects.change_speed(sound[start : start + needed], factor)
    if kind == "music" and random.random() < 0.12:
        part = synthetic.overdrive(part, random)
    return np.resize(np.pad(part, (0, 0 if len(sound) > needed else random.integers(SAMPLE_RATE))), length)


def _synthesised(random):
    """eSpeak NG reading out a number."""
    language = random.choice(["en", "de", "fr", "cmn", "hi", "ar", "tr", "sw", "vi", "pl"])
    voice = f"{language}+{random.choice(['m1', 'm3', 'm7', 'f2', 'f4'])}"
    with TemporaryDirectory() as folder:
        options = ["-v", voice, "-s", random.integers(120, 220), "-w", f"{folder}/a.wav", random.integers(10**7)]
        subprocess.run(["espeak-ng", *map(str, options)], check=True)
        return sounds.read(Path(folder, "a.wav"), 6)
