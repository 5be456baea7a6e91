"""Training beside openSMILE + SVR and nkululeko: python -m benchmarks.peers DATA

All get the same WAV files of CREMA-D, the same split and the same derived labels, from cold caches.
"""

import csv
import json
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np

import emorank
from benchmarks.harness import WORK, crema_votes, data_folder, fresh, peers_python, run_command, show
from emorank.evaluation.metrics import ccc, tau
from emorank.ratings.locate import locate_audio
from recipes import sounds
from recipes.measures import by_attribute, format_triple
from recipes.sounds import write_wav

FOLDER = (WORK / "peers").resolve()
ATTRIBUTES = ("arousal", "valence", "dominance")
NKULULEKO = """
[EXP]
root = {folder}
name = nkululeko
type = regression
[DATA]
databases = ['train', 'test']
train = {folder}/train.csv
train.type = csv
train.absolute_path = True
train.split_strategy = train
test = {folder}/test.csv
test.type = csv
test.absolute_path = True
test.split_strategy = test
target = {attribute}
[FEATS]
type = ['os']
scale = standard
[MODEL]
type = svr
n_jobs = {jobs}
tuning_params = ['C']
C = [0.1, 0.3, 1, 3, 10]
scoring = r2
"""


def write_corpus(data):
    """650 training clips of 14 actors, and 300 test clips of 18 others. Returns the test clips' labels."""
    ratings, random = emorank.read_ratings(crema_votes(data)), np.random.default_rng(0)
    speakers, paths = ratings.facts["speaker"], locate_audio(ratings, data / "crema-d")
    test = np.array([actor[-1] in "37" for actor in speakers])
    train = np.isin(speakers, random.permutation(np.unique(speakers[~test]))[:14])
    sets = {
        name: np.sort(random.permutation(np.flatnonzero(m))[:n])
        for name, m, n in (("train", train, 650), ("test", test, 300))
    }
    fresh(FOLDER)
    rows = {
        name: [[FOLDER / f"{clip}.wav", speakers[clip], name, *ratings.consensus[clip]] for clip in clips]
        for name, clips in sets.items()
    }
    for clip in np.concatenate(list(sets.values())):
        write_wav(FOLDER / f"{clip}.wav", sounds.read(paths[clip]), gain=1)
    for name, table in (*rows.items(), ("all", rows["train"] + rows["test"])):
        with (FOLDER / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([["file", "speaker", "split", *ATTRIBUTES], *table])
    return ratings.consensus[sets["test"]]


def ours():
    given = [FOLDER / "all.csv", "--audio", FOLDER, "--scale", "1:7", "-o", FOLDER / "model"]
    seconds, _ = run_command("train", *given, EMORANK_CACHE=str(FOLDER / "cache"))
    results = json.loads((FOLDER / "model" / "emorank.json").read_text())["record"]["results"]["test"]
    return seconds, *([results[name][metric] for name in ATTRIBUTES] for metric in ("tau", "ccc"))


def peer(*words):
    done = subprocess.run([peers_python(), *words], cwd=FOLDER, check=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def opensmile(truth):
    start = time.perf_counter()
    peer(Path(__file__).with_name("opensmile_svr.py").resolve())
    scores = np.loadtxt(FOLDER / "opensmile.txt")
    return time.perf_counter() - start, *(by_attribute(metric, scores, truth) for metric in (tau, ccc))


def nkululeko():
    """It learns one attribute a run, keeps its features between runs, and reports CCC but not tau."""
    start, found = time.perf_counter(), []
    for attribute in ATTRIBUTES:
        (FOLDER / "run.ini").write_text(NKULULEKO.format(folder=FOLDER, attribute=attribute, jobs=os.cpu_count()))
        found.append(
            float(re.findall(r"ccc: (-?[\d.]+)", peer("-m", "nkululeko.nkululeko", "--config", "run.ini"))[-1])
        )
    return time.perf_counter() - start, [], found


if __name__ == "__main__":
    truth = write_corpus(data_folder(__doc__))
    results = {"emorank train": ours(), "openSMILE eGeMAPS + SVR": opensmile(truth), "nkululeko, the same": nkululeko()}
    rows = [[name, f"{seconds:.0f}", *map(format_triple, figures)] for name, (seconds, *figures) in results.items()]
    show("From 650 rated clips to scores for 300 of unseen actors", ["Tool", "Seconds", "tau", "CCC"], rows)
