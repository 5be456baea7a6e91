"""Scoring over HTTP beside the library, the health check meanwhile, and overload: python -m benchmarks.serve DATA"""

from collections import Counter

import numpy as np

import emorank
from benchmarks.client import CLIENTS, send_all, server, succeed, upload
from benchmarks.harness import data_folder, race, show, spread, verdict

CLIPS, CROWD, ROUNDS = 500, 200, 5


def scoring(port, clips):
    model, requests, waits_s = emorank.load(), list(map(upload, clips)), []
    contenders = {
        "Library": lambda: list(model.score_files(clips)),
        f"HTTP with {CLIENTS} clients": lambda: succeed(port, requests, waits_s),
    }
    seconds = race(contenders, ROUNDS)
    shares, (median, longest) = np.divide(*seconds.values()), 1000 * np.quantile(waits_s, [0.5, 1])
    return [
        *([f"{name}, clips/s", spread(len(clips) / taken), ""] for name, taken in seconds.items()),
        ["Share of the library's rate", spread(shares, ".0%"), verdict("85%", np.median(shares) >= 0.85)],
        ["Health check meanwhile, median, ms", f"{median:.0f}", ""],
        [f"Health check, slowest of {len(waits_s)}, ms", f"{longest:.0f}", verdict("under 100", longest < 100)],
    ]


def overload(port, clips):
    counts = Counter(status for status, _ in send_all(port, list(map(upload, clips[:CROWD])), CROWD))
    outcome = verdict("200 or 503", set(counts) == {200, 503})
    return [[f"Of {counts.total()} requests at once, refused", f"{counts[503]}", outcome]]


if __name__ == "__main__":
    clips = sorted((data_folder(__doc__) / "crema-d" / "audio").iterdir())[:CLIPS]
    with server() as port:
        show("Serving CREMA-D clips", ["Measure", "Result", "Target"], scoring(port, clips) + overload(port, clips))
