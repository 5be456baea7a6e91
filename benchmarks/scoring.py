"""The default model through the library, the command and HTTP, small and large: python -m benchmarks.scoring DATA"""

import os
import wave
from functools import partial

import numpy as np
import soxr

import emorank
from benchmarks.client import server, succeed, upload
from benchmarks.harness import WORK, audiobook, data_folder, fresh, race, run_command, show, spread, verdict
from emorank.audio.decode import SAMPLE_RATE
from emorank.parallel import available_cores
from recipes import sounds
from recipes.sounds import write_wav

MANY, ROUNDS = 10_000, 2


def make_inputs(data):
    """Clips cut from RAVDESS and the audiobook, and the audiobook repeated."""
    folder, book = fresh(WORK / "scoring"), sounds.read(audiobook(data), 600)
    write_wav(folder / "one.wav", book[200 * SAMPLE_RATE : 206 * SAMPLE_RATE])
    write_wav(folder / "other.wav", book[300 * SAMPLE_RATE : 306 * SAMPLE_RATE])
    acted, many = sorted((data / "ravdess" / "audio").iterdir()), fresh(folder / "many")
    for number in range(MANY):
        if number < len(acted):
            write_wav(many / f"{number:05}.wav", sounds.read(acted[number]))
        else:
            os.link(many / f"{number % len(acted):05}.wav", many / f"{number:05}.wav")
    (folder / "long.mp3").write_bytes(audiobook(data).read_bytes() * 14)
    stereo = np.rint(soxr.resample(book, SAMPLE_RATE, 48_000).repeat(2).clip(-1, 1) * 32_767).astype("<i2")
    with wave.open(str(folder / "stereo.wav"), "wb") as file:
        file.setparams((2, 2, 48_000, 0, "NONE", ""))
        for _ in range(14):
            file.writeframes(stereo.tobytes())
    return folder


def interfaces(folder, port):
    one, other, long, stereo = map(folder.joinpath, ("one.wav", "other.wav", "long.mp3", "stereo.wav"))
    model, clips = emorank.load(), sorted((folder / "many").iterdir())
    jobs = {  # the library's call, the command's words and the requests
        "`score`, one 6 s clip": (partial(model.score, one), ["score", one], [[one]], "score"),
        "`compare`, two clips": (
            partial(model.compare, one, other),
            ["compare", one, other],
            [[one, other]],
            "compare",
        ),
        f"`rank`, {MANY:,} WAV clips": (
            partial(model.rank, folder / "many", "arousal"),
            ["rank", folder / "many", "--by", "arousal"],
            [[clip] for clip in clips],
            "score",
        ),
        "`score --timeline`, 2 hours of MP3": (
            partial(model.timeline, long),
            ["score", long, "--timeline"],
            [[long]],
            "timeline",
        ),
        "`score`, 2 hours of 48 kHz stereo WAV": (partial(model.score, stereo), ["score", stereo], [[stereo]], "score"),
    }
    rows = []
    for name, (call, words, forms, route) in jobs.items():
        requests, peaks = [upload(*files, call=route) for files in forms], []

        def command(words=words, peaks=peaks):
            seconds, peak = run_command(*words)
            peaks.append(peak)
            return seconds

        short = one in words
        contenders = {"library": call, "command": command, "HTTP": partial(succeed, port, requests)}
        seconds = race(contenders, 9 if short else ROUNDS, warm_up=short)
        target = verdict("command under 0.7 s", np.median(seconds["command"]) < 0.7) * short
        cells = [spread(taken, ".3f" if short else ".1f") for taken in seconds.values()]
        rows.append([name, *cells, f"{max(peaks):.0f}", target])
    seconds, peak = run_command("--help", repeats=9)
    rows.append(["`--help`", "", f"{seconds:.3f}", "", f"{peak:.0f}", verdict("under 0.2 s", seconds < 0.2)])
    show("Seconds", ["Work", "Library", "Cold command", "HTTP", "The command's peak MB", "Target"], rows)


def cores(data, folder):
    wav, opus = sorted((folder / "many").iterdir()), sorted((data / "crema-d" / "audio").iterdir())
    count, rows = available_cores(), []
    for size, name, paths in (
        ("default", "200 WAV clips", wav[:200]),
        ("default", "3,000 WAV clips", wav[:3000]),
        ("default", "3,000 Opus clips", opus[:3000]),
        ("default", "2 hours of MP3", folder / "long.mp3"),
        ("accurate", "300 WAV clips", wav[:300]),
    ):
        models = {jobs: emorank.load(size, jobs=jobs) for jobs in (1, count)}
        for model in models.values():
            model.score(wav[0])
        contenders = {jobs: partial(model.rank, paths, "arousal") for jobs, model in models.items()}
        gain = np.divide(*race(contenders, 3, warm_up=False).values())
        rows.append([size, name, spread(gain, ".2f"), verdict(0.9 * count, np.median(gain) >= 0.9 * count)])
    show(f"{count} cores against one", ["Model", "Input", "Gain", "Target"], rows)


if __name__ == "__main__":
    data = data_folder(__doc__)
    folder = make_inputs(data)
    cores(data, folder)
    with server("--max-mb", 2000, "--max-minutes", 180) as port:
        interfaces(folder, port)
