"""A full `experiment multitask` on CREMA-D, with its features cached: python -m benchmarks.experiment DATA"""

import emorank
from benchmarks.harness import WORK, crema_votes, data_folder, fresh, run_command, show, verdict
from benchmarks.training import ANCHORS
from emorank.corpus import find_audio, hear
from emorank.encoders.encoder import Encoder
from emorank.training.recipes import DEFAULT

if __name__ == "__main__":
    data, results = data_folder(__doc__), fresh(WORK / "multitask")
    ratings = emorank.read_ratings(crema_votes(data))
    hear(
        ratings, find_audio(ratings, data / "crema-d", ratings.counts.any(axis=1)), Encoder(DEFAULT.encoder), True, None
    )
    given = [crema_votes(data), "--anchors", ANCHORS, "--scale", "1:7", "--audio", data / "crema-d"]
    words = ["--test-speakers", "*3,*7", "--rule", "agreement", "-o", results]
    seconds, peak = run_command("experiment", "multitask", *given, *words)
    row = [f"{seconds:.0f}", f"{peak:.0f}", verdict("300 s", seconds < 300)]
    show(
        f"emorank experiment multitask, three seeds; its results are in {results}",
        ["Seconds", "Peak MB", "Target"],
        [row],
    )
