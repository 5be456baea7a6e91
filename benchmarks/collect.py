"""Fifty scripted raters at once, while the server is killed and restarted: python -m benchmarks.collect"""

import csv
import http.client
import io
import json
import subprocess
import sys
import tempfile
import threading
import time
import wave
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np

import emorank
from benchmarks.harness import show, verdict

CLIP_S = 0.1  # the shortest allowed, so that raters answer as fast as the server lets them
_PATIENCE_S = 120


@dataclass
class Outcome:
    """`acknowledged` and `stored` hold a rater, a trial and a rating for each answer."""

    acknowledged: list = field(default_factory=list)
    stored: list = field(default_factory=list)
    waits_s: list = field(default_factory=list)
    seconds: float = 0.0
    exit_code: int | None = None


def make_study(folder, clips):
    for number in range(clips):
        with wave.open(str(folder / f"{number}.wav"), "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes(np.random.default_rng(number).integers(-999, 999, int(CLIP_S * 16_000), np.int16))
    options = emorank.StudyOptions(questions=[emorank.Question("arousal")], simulated=True)
    by_clip = emorank.ClipOptions(split=emorank.SplitOptions(by="clip"))
    return emorank.create_study(folder, folder / "study", options, by_clip)


def start_server(study, port=0):
    """The process, and its port."""
    words = [sys.executable, "-m", "emorank", "collect", "--study", study.folder, "--port", str(port)]
    process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    links = [process.stdout.readline().split()[-1] for _ in ("raters", "organiser")]
    process.stdout.close()
    return process, urlsplit(links[0]).port


def call(connection, method, path, token, body=None):
    """Like the page, send it again until the server replies."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    deadline = time.monotonic() + _PATIENCE_S
    while time.monotonic() < deadline:
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            content = response.read()
        except OSError, http.client.HTTPException:
            connection.close()
            time.sleep(0.2)
            continue
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {response.status} {content}")
        return content if "audio" in path else json.loads(content)
    raise TimeoutError(path)


def rate(port, invitation, seed, outcome, answered):
    connection, random = http.client.HTTPConnection("127.0.0.1", port, _PATIENCE_S), np.random.default_rng(seed)
    token = call(connection, "POST", "/api/raters", invitation, {})["token"]
    step = call(connection, "GET", "/api/me", token)["step"]
    while trial := step["trial"]:
        call(connection, "GET", f"/api/trials/{trial}/audio/0", token)
        time.sleep(CLIP_S)
        rating, start = int(random.integers(1, 8)), time.perf_counter()
        sending = (connection, "PUT", f"/api/trials/{trial}", token, {"answer": {"arousal": rating}})
        step = call(*sending)
        outcome.waits_s.append(time.perf_counter() - start)
        outcome.acknowledged.append((step["rater"], trial, rating))
        answered.release()
        if trial % 3 == 0:  # as if the reply had been lost
            call(*sending)
    connection.close()


def run_crowd(folder, raters, clips, kill):
    """With `kill`, the server is killed when half of the answers are in."""
    outcome, answered = Outcome(), threading.Semaphore(0)
    with make_study(folder, clips) as study:
        invitation = study.invitation
    process, port = start_server(study)
    try:
        with ThreadPoolExecutor(raters) as pool:
            start = time.perf_counter()
            crowd = [pool.submit(rate, port, invitation, seed, outcome, answered) for seed in range(raters)]
            if kill and all(answered.acquire(timeout=_PATIENCE_S) for _ in range(raters * clips // 2)):
                process.kill()
                process.wait()
                process, _ = start_server(study, port)
            for rater in crowd:
                rater.result()
            outcome.seconds = time.perf_counter() - start
    finally:
        process.terminate()
        outcome.exit_code = process.wait(_PATIENCE_S)
    with emorank.Study(study.folder) as study:
        rows = csv.DictReader(io.StringIO(study.export()))
        outcome.stored = [(row["rater"], int(row["order"]), int(row["arousal"])) for row in rows]
    return outcome


def measure(kill):
    with tempfile.TemporaryDirectory(dir=".") as folder:  # /tmp may be in memory, where a commit costs nothing
        outcome = run_crowd(Path(folder), raters=50, clips=20, kill=kill)
    lost = len(set(outcome.acknowledged) - set(outcome.stored))
    extra = len(outcome.stored) + lost - len(outcome.acknowledged)
    waits = [f"{1000 * wait:.0f}" for wait in np.quantile(outcome.waits_s, [0.5, 0.99])]
    figures = [f"{len(outcome.acknowledged):,}", f"{lost}", f"{extra}", f"{len(outcome.stored) / outcome.seconds:.0f}"]
    return ["Killed halfway" if kill else "Steady", *figures, *waits, verdict("none lost or doubled", not lost + extra)]


if __name__ == "__main__":
    header = ["Server", "Answers", "Lost", "Doubled", "Answers/s", "Median wait, ms", "99th percentile, ms", "Target"]
    show("Fifty scripted raters at once; every third answer is sent twice", header, [measure(False), measure(True)])
