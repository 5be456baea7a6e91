"""Run the benchmarks, one after another and each in a process of its own: python -m benchmarks DATA [NAME...]"""

import argparse
import subprocess
import sys

SPEED = ["speed", "scoring", "serve", "archive", "pairs", "wide_table", "collect", "training", "experiment", "peers"]
SPEED += ["previous_models"]
QUALITY = ["speech", "retrieval", "stability", "accuracy"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", help="holds crema-d, emodb, ravdess and long/librivox-reading.mp3")
parser.add_argument("names", nargs="*", default=SPEED + QUALITY, help=f"default: {' '.join(SPEED + QUALITY)}")
arguments = parser.parse_args()
failed = []
for name in arguments.names:
    print(f"## {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", arguments.data]).returncode:
        failed.append(name)
sys.exit(f"These did not finish: {', '.join(failed)}" if failed else 0)
