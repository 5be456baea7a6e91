"""What the benchmarks share: the machine's description, timing, and the table of results."""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import numpy as np

from emorank.parallel import available_cores
from emorank.tables import Table

WORK = Path("build/benchmarks")


def data_folder(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds the corpora that docs/benchmarks.md lists")
    WORK.mkdir(parents=True, exist_ok=True)
    return parser.parse_args().data


def crema_votes(data):
    return data / "crema-d" / "processedResults" / "tabulatedVotes.csv"


def audiobook(data):
    return data / "long" / "librivox-reading.mp3"


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def peers_python():
    """The peers have an environment of their own, which `make benchmarks` sets up."""
    return Path(".venv-peers/bin/python").absolute()


def machine():
    info = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    name = next((line.split(": ")[1] for line in info.splitlines() if "model name" in line), platform.machine())
    features = ", ".join(flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx_vnni") if flag in info.split())
    versions = ", ".join(f"{package} {version(package)}" for package in ("onnxruntime", "torch", "numpy"))
    return f"{available_cores()} cores of {name} ({features}); Python {platform.python_version()}, {versions}"


# A child's peak memory starts from that of the process that forked it, so a small one does the forking.
_METER = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run_command(*words, repeats=1, **environment):
    """The median seconds and the highest peak MB of the emorank command in new processes."""
    command = [sys.executable, "-c", _METER, Path(sys.executable).with_name("emorank"), *map(str, words)]
    runs = [
        subprocess.run(command, env=os.environ | environment, capture_output=True, text=True) for _ in range(repeats)
    ]
    if failed := [run.stderr for run in runs if run.returncode]:
        raise RuntimeError(failed[0])
    seconds, peaks = np.array([run.stdout.split() for run in runs], float).T
    return float(np.median(seconds)), peaks.max() * (1 if sys.platform == "darwin" else 1024) / 1e6


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(contenders, rounds, warm_up=True):
    """Each one's seconds in each round. They take turns, so that a slow spell of the machine hits them all.

    A contender that times itself returns its seconds as a float.
    """

    def seconds(work):
        start = time.perf_counter()
        return result if isinstance(result := work(), float) else time.perf_counter() - start

    taken = np.array([list(map(seconds, contenders.values())) for _ in range(warm_up + rounds)])[-rounds:]
    return dict(zip(contenders, taken.T, strict=True))


def spread(values, form=".0f"):
    """The median and the range."""
    return f"{np.median(values):,{form}} ({min(values):,{form}} to {max(values):,{form}})"


def show(title, header, rows):
    print(Table(title, header, rows, machine()).markdown(), flush=True)


def verdict(target, met):
    return f"{target}: {'met' if met else 'MISSED'}"
