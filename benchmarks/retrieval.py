"""Finding clips planted in long recordings: python -m benchmarks.retrieval DATA

The recordings are simulated: RAVDESS's actors, whom no built-in model has met, are spliced among an audiobook,
their own calm speech, music, noise and silence, and saved as MP3. The answer key is the acted category.
"""

from pathlib import Path

import numpy as np

import emorank
from benchmarks.harness import WORK, audiobook, data_folder, fresh, show
from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.find import audio_under
from emorank.training.augmentation import effects
from emorank.training.augmentation.effects import write_mp3
from recipes import sounds, synthetic

RECORDINGS = 4
AGITATED, CALM = ("05-02", "06-02"), ("01-01", "02-01")  # strong anger and fear; neutral and calm


def spoken(path):
    """From the first to the last 20 ms within 35 dB of the loudest."""
    samples = sounds.read(path)
    level = np.square(samples[: len(samples) // 320 * 320]).reshape(-1, 320).mean(axis=1)
    loud = np.flatnonzero(level > level.max() * 10**-3.5)
    return samples[loud[0] * 320 : (loud[-1] + 1) * 320]


def recording(clips, book, music, random):
    """The samples, and each piece's kind, start and end. All speech is brought to one level."""
    pieces = [(path.name[6:11], spoken(path)) for path in clips]
    pieces += [("book", part) for part in np.array_split(book, 20)]
    pieces += [("other", music[at][5 * SAMPLE_RATE : 25 * SAMPLE_RATE]) for at in random.choice(len(music), 5)]
    pieces += [("other", kind(10 * SAMPLE_RATE, random)) for kind in synthetic.KINDS] + [
        ("other", np.zeros(30 * SAMPLE_RATE))
    ]
    parts, key, at = [], [], 0
    for kind, samples in (pieces[number] for number in random.permutation(len(pieces))):
        parts += [samples / max(samples.std(), 1e-6) * 0.04, np.zeros(int(SAMPLE_RATE * random.uniform(0.3, 2)))]
        key.append((kind, at / SAMPLE_RATE, (at + len(samples)) / SAMPLE_RATE))
        at += len(samples) + len(parts[-1])
    whole = np.concatenate(parts)
    return effects.add_noise(whole, random, 30), key


def piece_of(hit, keys):
    """The piece that holds most of a hit."""
    return hit.file, *max(keys[hit.file], key=lambda piece: min(piece[2], hit.end_s) - max(piece[1], hit.start_s))


def main():
    data, random, folder = data_folder(__doc__), np.random.default_rng(0), fresh(WORK / "planted").resolve()
    clips = [path for path in map(Path, audio_under(data / "ravdess")) if path.name[6:11] in AGITATED + CALM]
    book = sounds.read(audiobook(data), 600)
    music = [track for path in sounds.paths("test", "music") if len(track := sounds.read(path, 25)) == 25 * SAMPLE_RATE]
    keys = {}
    for number in range(RECORDINGS):
        own = [path for path in clips if int(path.stem[-2:]) % RECORDINGS == number]
        samples, key = recording(own, book, music, random)
        write_mp3(path := folder / f"{number}.mp3", samples)
        keys[str(path)] = key
    done = emorank.index(list(keys), folder / "archive")
    archive = emorank.open_archive(folder / "archive")

    wanted = {(file, *piece) for file, key in keys.items() for piece in key if piece[0] in AGITATED}
    rows = []
    for top in (20, 50, len(wanted), 150):
        found = [piece_of(hit, keys) for hit in archive.search(by="arousal", top=top)]
        precision, recall = np.mean([piece in wanted for piece in found]), len(wanted & set(found)) / len(wanted)
        rows.append([str(top), f"{precision:.2f}", f"{recall:.2f}"])
    title = f"{len(wanted)} agitated clips among {done.segments} segments, {done.hours * 60:.0f} minutes"
    show(title, ["Top hits by arousal", "Precision", "Recall"], rows)

    hits = [(hit, piece_of(hit, keys)) for hit in archive.search(by="arousal", top=len(wanted))]
    errors = np.abs([(hit.start_s - piece[2], hit.end_s - piece[3]) for hit, piece in hits if piece in wanted])
    rows = [
        [name, *(f"{x:.2f}" for x in np.percentile(e, [50, 90]))]
        for name, e in zip(("Start", "End"), errors.T, strict=True)
    ]
    show(
        "Error of the right hits' times, in seconds, with their 0.1 s margins",
        ["Edge", "Median", "90th percentile"],
        rows,
    )
    stray_s = sum(hit.end_s - hit.start_s for hit in archive.search(top=None) if piece_of(hit, keys)[1] == "other")
    other_s = sum(end - start for key in keys.values() for kind, start, end in key if kind == "other")
    print(f"Of {other_s:.0f} s of music, noise and silence, {stray_s:.1f} s were scored.")


if __name__ == "__main__":
    main()
