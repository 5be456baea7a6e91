"""How far scores move with the file's form, and with int8: python -m benchmarks.stability DATA"""

import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
from scipy.stats import spearmanr

import emorank
from benchmarks.harness import WORK, audiobook, crema_votes, data_folder, show, verdict
from emorank.audio.decode import SAMPLE_RATE, decode_file
from emorank.audio.find import audio_under
from emorank.evaluation.metrics import ccc
from emorank.model.source import SIZES
from emorank.parallel import Workers
from emorank.training.augmentation import effects
from recipes import corpora, sounds
from recipes.measures import format_triple

# Rate, channels and gain. All are saved in 16 bits, so the quieter copy loses precision as a real one does.
FORMS = {
    "WAV at 16 kHz": (16_000, 1, 1),
    "44.1 kHz": (44_100, 1, 1),
    "48 kHz stereo": (48_000, 2, 1),
    "20 dB quieter": (16_000, 1, 0.1),
}


def scores(model, paths):
    return np.array([list(score.values.values()) for score in model.score_files(paths)], float)


def rewritten(paths, rate, channels, gain):
    copies = [WORK / f"copy-{number}.wav" for number in range(len(paths))]
    for path, copy in zip(paths, copies, strict=True):
        samples = soxr.resample(np.concatenate(list(decode_file(path))), SAMPLE_RATE, rate) * gain
        with wave.open(str(copy), "wb") as file:
            file.setparams((channels, 2, rate, 0, "NONE", ""))
            file.writeframes(np.rint(samples.repeat(channels).clip(-1, 1) * 32767).astype("<i2").tobytes())
    return copies


def forms(data):
    model, rows = emorank.load(), []
    folders = [sorted(audio_under(data / name)) for name in ("crema-d", "emodb", "ravdess")]
    paths = [Path(file) for files in folders for file in files[:: len(files) // 100][:100]]
    original = scores(model, paths)
    heard = np.isfinite(original[:, 0])  # a form that loses one of these misses the target
    for name, form in FORMS.items():
        moves = np.abs(scores(model, rewritten(paths, *form)) - original)[heard]
        mean = moves.mean(axis=0)
        rows.append([name, format_triple(mean), f"{moves.max():.2f}", verdict(0.1, mean.max() < 0.1)])
    title = f"The built-in model's scores on {heard.sum()} clips in another form"
    show(title, ["Form", "Mean move", "Largest", "Target"], rows)


def degraded(data):
    """On RAVDESS, with rooms, noise and lines of the kinds, but not the draws, that training had."""
    random = np.random.default_rng(0)
    clips = [sounds.read(Path(file)) for file in sorted(audio_under(data / "ravdess"))[::5]]

    def padded(clip, level):
        before, after = (random.normal(0, clip.std() * level, random.integers(16_000, 80_000)) for _ in range(2))
        return np.r_[before, clip, after]

    changes = {
        "1 to 5 s of silence on each side": lambda x: padded(x, 0),
        "The same of faint hiss": lambda x: padded(x, 0.003),
        "Noise 20 dB below": lambda x: effects.add_noise(x, random, 20),
        "Reverberation of up to 0.5 s": lambda x: effects.reverberate(x, random, 0.5),
        "8 kHz µ-law telephone": effects.simulate_telephone,
        "MP3 at 32 kbit/s": lambda x: effects.transcode_mp3(x, 32_000),
    }
    versions, rows = {name: list(map(change, clips)) for name, change in changes.items()}, []
    for size in ("default", "fast"):
        model = emorank.load(size, jobs=1)

        def heard(clips, model=model):
            with Workers() as workers:
                found = workers.map(lambda clip: list(model.score(clip, SAMPLE_RATE).values.values()), clips)
                return np.array(list(found), float)

        clean = heard(clips)
        for name, changed in versions.items():
            found = heard(changed)
            rho = [spearmanr(x, y, nan_policy="omit").statistic for x, y in zip(clean.T, found.T, strict=True)]
            move = np.nanmean(np.abs(found - clean), axis=0)
            rows.append(
                [size, name, format_triple(rho, ".2f"), format_triple(move, ".2f"), verdict(0.9, min(rho) > 0.9)]
            )
    show(f"{len(clips)} clips against their clean scores", ["Size", "Change", "Spearman", "Mean move", "Target"], rows)
    book = audiobook(data)
    show(
        "The audiobook",
        ["Size", "Scores"],
        [[s, format_triple(scores(emorank.load(s), book)[0], ".1f")] for s in SIZES],
    )


def precision_row(name, exact, rounded):
    cost = np.array(exact) - rounded
    return [
        name,
        format_triple(exact, ".3f"),
        format_triple(rounded, ".3f"),
        format_triple(cost, "+.4f"),
        verdict(0.005, cost.max() < 0.005),
    ]


def precision(data):
    clips = corpora.read_ravdess(data / "ravdess")
    truth = np.array([clip.label for clip in clips])
    both = [scores(emorank.load(precision=kind), [clip.path for clip in clips]) for kind in ("fp32", "int8")]
    rows = [
        precision_row(
            "Built-in model, RAVDESS", *([ccc(x, y) for x, y in zip(s.T, truth.T, strict=True)] for s in both)
        )
    ]

    # One model is trained in fp32, as other people's are, and served both ways,
    # since two trainings would differ by more than the precisions do.
    ratings = emorank.read_ratings(crema_votes(data))
    tested, clip = np.array([actor[-1] in "37" for actor in ratings.facts["speaker"]]), np.arange(len(ratings.clips))
    sets = np.select([tested & (clip % 2 == 0), ~tested & (clip % 7 == 0)], ["test", "train"], "")
    ratings = replace(ratings, facts={**ratings.facts, "split": sets.astype(object)})
    for encoder, layers in (("openai/whisper-small", 6), ("facebook/wav2vec2-base-960h", 4)):
        options = emorank.TrainOptions(encoder=encoder, layers=layers, precision="fp32", alpha=0.5)
        emorank.train(ratings, data / "crema-d", WORK / "model", options)
        models = [emorank.load(WORK / "model", precision=kind) for kind in ("fp32", "int8")]
        results = [emorank.evaluate(ratings, data / "crema-d", m) for m in models]
        rows.append(
            precision_row(
                f"{encoder}, {results[0].clips} CREMA-D clips",
                *([a["ccc"] for a in r.attributes.values()] for r in results),
            )
        )
    show("CCC by precision", ["Model and test set", "fp32", "int8", "Cost", "Target"], rows)


if __name__ == "__main__":
    data = data_folder(__doc__)
    forms(data)
    degraded(data)
    precision(data)
