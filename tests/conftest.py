import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import emorank
from emorank import processes
from emorank.cli import run
from emorank.training.recipes import DEFAULT
from tests.support import SEVEN, tiny_encoder, voice, write_audio, write_table

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "EMORANK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def builtin():
    return emorank.load()


@pytest.fixture(scope="session")
def tiny_whisper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whisper")
    tiny_encoder(folder, "whisper")
    return str(folder)


@dataclass(frozen=True)
class Planted:
    table: Path
    audio: Path

    def ratings(self):
        return emorank.read_ratings(self.table, SEVEN)

    def words(self):
        return [self.table, "--audio", self.audio, "--scale", "1:7"]


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """160 synthetic clips of 10 speakers, whose pitch is their arousal and whose brightness is their valence."""
    folder, random, rows = tmp_path_factory.mktemp("planted"), np.random.default_rng(0), []
    for number in range(160):
        speaker, name, truth = f"s{number % 10}", f"clip{number:03}.wav", random.uniform(1, 7, 2)
        samples = voice(random.uniform(0.7, 1.0), 100 * 2 ** (truth[0] / 5), 0.6 + truth[1] / 5, seed=number)
        write_audio(folder / "audio" / speaker / name, samples)
        for rater in ("ann", "bo", "cy"):
            rated = np.clip(np.rint(truth + random.normal(0, 0.5, 2)), 1, 7)
            rows.append([name, rater, *rated, speaker, "fm"[number % 2]])
    header = ["file", "rater", "arousal", "valence", "speaker", "sex"]
    return Planted(write_table(folder / "ratings.csv", header, rows), folder / "audio")


@pytest.fixture(scope="session")
def quick(tiny_whisper):
    """The default recipe on a tiny encoder, cut short."""
    recipe = replace(DEFAULT, alphas=(0.3, 0.7), head=replace(DEFAULT.head, epochs=4, least_steps=40))
    return emorank.TrainOptions(recipe=recipe, encoder=tiny_whisper)


@pytest.fixture(scope="session")
def trained(planted, quick, tmp_path_factory):
    return emorank.train(planted.ratings(), planted.audio, tmp_path_factory.mktemp("models") / "planted", quick)


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives its exit code, stdout and stderr."""

    def call(*words):
        capsys.readouterr()
        code = run([str(word) for word in words])
        return code, *capsys.readouterr()

    return call


@pytest.fixture
def helpers(monkeypatch):
    """The helper processes that get started, which any job is now long enough for."""
    started, start = [], processes._start
    monkeypatch.setattr(processes, "_start", lambda descriptor: started.append(start(descriptor)) or started[-1])
    monkeypatch.setattr("emorank.spread._JUDGED_AFTER_S", 0)
    monkeypatch.setattr("emorank.spread._WORTH_PROCESSES_S", 1e-9)
    yield started
    for process in started:
        process.kill()
        process.wait()
