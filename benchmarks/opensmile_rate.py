"""Print the seconds that openSMILE takes for a folder's eGeMAPS features on every core, at its best setting."""

import os
import sys
import time
from pathlib import Path

import opensmile


def seconds(processes):
    smile = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, num_workers=os.cpu_count(), multiprocessing=processes)
    start = time.perf_counter()
    smile.process_files(sorted(map(str, Path(sys.argv[1]).iterdir())))
    return time.perf_counter() - start


if __name__ == "__main__":
    print(min(seconds(False), seconds(True)))
