"""How much speech the gate drops, and how much else it scores: python -m benchmarks.speech DATA [--dev]

The gate has met none of this audio. Its settings were chosen on the --dev sets.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import WORK, data_folder, show, verdict
from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.find import audio_under
from emorank.audio.turns import TurnCutter
from emorank.parallel import Workers
from emorank.training.augmentation import effects
from recipes import sounds, synthetic
from recipes.gate_scenes import acted

CLIP = 5 * SAMPLE_RATE
OCTAVE_UP = "shifted up an octave"


def kept_s(samples):
    return sum(len(turn.samples) for turn in TurnCutter().push(np.float32(samples), last=True)) / SAMPLE_RATE


def read(paths, most_s=20):
    """Clips under a quarter of a second are too short to score, whatever they hold."""
    with Workers() as workers:
        return [c for c in workers.map(lambda path: sounds.read(path, most_s), paths) if len(c) >= SAMPLE_RATE // 4]


def espeak_whispers(random):
    for number in range(60):
        path, voice = WORK / "whisper.wav", f"{random.choice(['en', 'es', 'nl'])}+whisper{'f' * (number % 2)}"
        subprocess.run(["espeak-ng", "-v", voice, "-w", path, str(random.integers(10**5))], check=True)
        yield sounds.read(path)


def speech_sets(data, split, music, random):
    if split == "dev":
        paths = acted(data, "crema-d", True)[::3] + acted(data, "emodb", True)
        name, shouted = "CREMA-D and EmoDB", [path for path in paths if "ANG" in path.name or path.name[5] == "W"]
    else:
        paths = list(map(Path, audio_under(data / "ravdess")))
        name, shouted = "RAVDESS", [path for path in paths if path.name[6:11] in ("05-02", "06-02")]
    clips = read(paths)

    def backed(clip):
        return effects.mix_at_snr(clip, np.resize(music[random.integers(len(music))], len(clip)), 10)

    yield name, clips
    yield "  its shouted clips", read(shouted)
    yield "  through a simulated telephone", map(effects.simulate_telephone, clips)
    yield "  made into simulated whispers", (synthetic.whispered(clip, random) for clip in clips)
    yield f"  {OCTAVE_UP}", (effects.shift_pitch(clip, 2) for clip in clips)
    yield f"  {OCTAVE_UP}, with its formants kept", (synthetic.raise_pitch_only(clip, 2) for clip in clips)
    yield "  in noise 10 dB below", (effects.add_noise(c, random, 10) for c in clips)
    yield "  over music 10 dB below", map(backed, clips)
    for source in sounds.SOURCES[split]["speech"].items():
        yield source[0], read(sounds.files(*source))
    yield "eSpeak NG's whispering voices (synthetic)", espeak_whispers(random)


def main():
    split = "dev" if "--dev" in sys.argv else "test"
    sys.argv = [word for word in sys.argv if word != "--dev"]
    data, random = data_folder(__doc__), np.random.default_rng(1)
    tracks = read(sounds.paths(split, "music"), 90)
    music = [track[at : at + CLIP] for track in tracks for at in range(0, len(track) - CLIP + 1, CLIP)]

    rows = []
    for name, clips in speech_sets(data, split, music, random):
        dropped = np.array([kept_s(clip) == 0 for clip in clips])
        limit = 0.03 if OCTAVE_UP in name else 0.01
        target = verdict(f"under {limit:.0%}", dropped.mean() < limit)
        rows.append([name, str(len(dropped)), f"{dropped.mean():.1%}", target])
    show("Speech that gets no score", ["Speech", "Clips", "Dropped", "Target"], rows)

    others = {"Music, whole tracks up to 90 s": tracks, "Music, in 5 s clips": music}
    others["Sound effects"] = read(sounds.paths(split, "effects"))
    for kind in dict.fromkeys(synthetic.KINDS):
        others[f"Synthetic: {kind.__name__}"] = [kind(CLIP, random) / 50 for _ in range(200)]
    rows = []
    for name, clips in others.items():
        kept, total_s = np.array([kept_s(clip) for clip in clips]), sum(map(len, clips)) / SAMPLE_RATE
        target = verdict("under 10%", (kept > 0).mean() < 0.1)
        rows.append([name, str(len(clips)), f"{(kept > 0).mean():.1%}", f"{kept.sum() / total_s:.2%}", target])
    show("Other sound that gets a score", ["Sound", "Clips", "Clips scored", "Time scored", "Target"], rows)


if __name__ == "__main__":
    main()
