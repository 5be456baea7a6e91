"""Indexing, its memory, searching and indexing again: python -m benchmarks.archive DATA"""

import os
from functools import partial
from urllib.parse import urlencode

import numpy as np

import emorank
from benchmarks.client import get, server, succeed
from benchmarks.harness import WORK, audiobook, data_folder, fresh, race, run_command, show, spread, verdict
from benchmarks.made_up_archive import made_up_archive
from benchmarks.ray_cluster import ray_cluster
from emorank.audio.decode import SAMPLE_RATE
from emorank.audio.turns import TurnCutter
from emorank.audio.windows import EvenCutter
from emorank.parallel import Workers
from emorank.training.augmentation.effects import write_mp3
from recipes import sounds
from recipes.sounds import write_wav

FOLDER, ROUNDS, COPIES = WORK / "archive", 5, 4


def indexing(book):
    """The bare encoder is given decoded windows, on the same cores."""
    samples, model = sounds.read(book, 600), emorank.load()
    stereo = FOLDER / "stereo.mp3"
    write_mp3(stereo, samples, 128_000, 44_100, "stereo")
    cuts = {"8 s windows": EvenCutter(), "the turns alone": TurnCutter()}
    windows = {name: [window.samples for window in cutter.push(samples, True)] for name, cutter in cuts.items()}

    def bare(name):
        with Workers() as workers:
            return list(workers.map(model.encoder.encode, windows[name] * COPIES))

    def index(source):
        (path := FOLDER / f"long-{source.name}").write_bytes(source.read_bytes() * COPIES)
        return lambda: emorank.index(path, fresh(FOLDER / "rate"), emorank.IndexOptions(model))

    contenders = {f"Bare encoder, {name}": partial(bare, name) for name in windows}
    contenders |= {"index, the audiobook's MP3": index(book), "index, 128 kbit/s stereo": index(stereo)}
    rates = {name: COPIES * len(samples) / SAMPLE_RATE / taken for name, taken in race(contenders, ROUNDS).items()}
    rows = []
    for name, rate in rates.items():
        shares = [np.median(rate / bare_rate) for bare_rate in list(rates.values())[:2]]
        target = verdict("80% of the first", shares[0] >= 0.8) * name.startswith("index")
        rows.append([name, spread(rate), *(f"{share:.0%}" for share in shares), target])
    show("Indexing one long file", ["Work", "× real time", "Of the first", "Of the second", "Target"], rows)


def memory(book):
    rows, peaks = [], []
    for hours in (1, 10):
        (path := FOLDER / "long.mp3").write_bytes(book.read_bytes() * 7 * hours)
        seconds, peak = run_command("index", path, "--archive", fresh(FOLDER / "memory"))
        peaks.append(peak)
        target = verdict("within 20%, under 700 MB", peak <= min(1.2 * peaks[0], 700)) * (hours > 1)
        rows.append([str(hours), f"{seconds:.0f}", f"{peak:.0f}", target])
    show("emorank index on one MP3", ["Hours", "Seconds", "Peak MB", "Target"], rows)


def searching():
    folder = made_up_archive(fresh(FOLDER / "large"), 20_000, 500, commits=8)
    archive, (_, peak) = emorank.open_archive(folder), run_command("search", folder, "--by", "arousal")
    queries = {
        "--by arousal": {"by": "arousal"},
        "--by valence --lowest --where speaker=s3": {"by": "valence", "lowest": True, "where": "speaker=s3"},
        "--near arousal=6,valence=2": {"near": {"arousal": 6, "valence": 2}},
        "--by arousal --per-file 1": {"by": "arousal", "per_file": 1},
        "--by arousal --within speaker": {"by": "arousal", "within": "speaker"},
        "--by arousal --relative-to speaker": {"by": "arousal", "relative_to": "speaker"},
        "--by arousal --where valence<p10": {"by": "arousal", "where": "valence<p10"},
        "--spread": {"spread": True},
    }
    rows = []
    with server("--archive", folder) as port:
        for words, options in queries.items():
            given = words.removeprefix("--").split(" --")
            query = urlencode(
                [(name.replace("-", "_"), value or "true") for name, _, value in (w.partition(" ") for w in given)]
            )
            contenders = {
                "library": partial(archive.search, top=50, **options),
                "command": lambda words=words: run_command("search", folder, "--top", 50, *words.split())[0],
                "HTTP": partial(succeed, port, [get(f"/api/search?top=50&{query}")]),
            }
            library_s, command_s, http_s = map(np.median, race(contenders, 2 if rows else ROUNDS).values())
            target = f"{verdict('150 ms', library_s < 0.15)}; {verdict('1 s', command_s < 1)}" * (not rows)
            rows.append([words, *(f"{1000 * taken:.0f}" for taken in (library_s, command_s, http_s)), target])
        (map_s,) = race({"map": partial(succeed, port, [get("/api/map?x=valence&y=arousal")])}, ROUNDS).values()
        rows.append(["The web app's map", "", "", f"{1000 * np.median(map_s):.0f}", ""])
    header = ["Search", "Library, ms", "Cold command, ms", "HTTP, ms", "Target"]
    show(f"Top 50 of 10 million made-up segments ({peak:.0f} MB)", header, rows)


def reindexing():
    """The files are links to tiny ones, so that the first run is quick. The second never opens them."""
    audio = fresh(FOLDER / "many")
    for number in range(100_000):
        path = audio / f"{number // 500:03}" / f"{number % 500:03}.wav"
        if number % 500 == 0:
            path.parent.mkdir(parents=True)
            write_wav(path, np.ones(100))
        else:
            os.link(path.with_name("000.wav"), path)
    emorank.index(audio / "000", fresh(FOLDER / "again"))
    first_s, _ = run_command("index", audio, "--archive", FOLDER / "again")
    seconds, peak = run_command("index", audio, "--archive", FOLDER / "again", repeats=ROUNDS)
    rows = [["Copies of a known file", f"{first_s:.1f}", "", ""]]
    rows += [["Unchanged", f"{seconds:.1f}", f"{peak:.0f}", verdict("10 s", seconds < 10)]]
    show("emorank index on 100,000 files", ["Files", "Seconds", "Peak MB", "Target"], rows)


def on_ray(book):
    """Needs the ray extra. It starts a cluster on loopback."""
    audio = fresh(FOLDER / "episodes")
    for number in range(48):
        (audio / f"{number}.mp3").write_bytes(book.read_bytes() + bytes(number))
    rows = []
    with ray_cluster() as address:
        for name, words in (("Local", []), ("--ray", ["--ray", address])):
            seconds, _ = run_command("index", audio, "--archive", fresh(FOLDER / "cluster"), *words)
            hours = sum(entry.duration_s for entry in emorank.open_archive(FOLDER / "cluster").files()) / 3600
            rows.append([name, f"{seconds:.1f}", f"{hours * 3600 / seconds:.0f}"])
    show(f"emorank index on 48 MP3s, {hours:.1f} hours, with start-up", ["Run", "Seconds", "× real time"], rows)


if __name__ == "__main__":
    book = audiobook(data_folder(__doc__))
    FOLDER.mkdir(exist_ok=True)
    indexing(book)
    searching()
    reindexing()
    on_ray(book)
    memory(book)
