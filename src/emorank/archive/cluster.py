"""The same work on a Ray cluster. Workers only read; their results come back to the one writer."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import ray
import ray.data
from ray.exceptions import RayError

from emorank.archive.reader import open_archive
from emorank.archive.sources import Found
from emorank.archive.work import Outcome, work_through
from emorank.errors import InputError, UsageError
from emorank.progress import Advance, log

_TASK_BYTES, _TASK_FILES = 16 << 20, 256  # some seconds of work, beside which Ray's own costs vanish
_LEAST_TASKS_PER_WORKER = 4


class Worker:
    """Holds the archive's model on one core. A batch's rows are tasks, as JSON."""

    def __init__(self, location: str) -> None:
        archive = open_archive(location, jobs=1)
        self._follower = archive.model.follower(archive.settings.channels)

    def __call__(self, batch: dict[str, Any]) -> dict[str, list[str]]:
        files = [Found(*found) for task in batch["task"] for found in json.loads(task)]
        outcomes = work_through(files, self._follower)
        return {"outcome": [json.dumps(vars(each) | {"turns": each.turns.tolist()}) for each in outcomes]}


def work_on_cluster(
    files: Sequence[Found], location: str, address: str, jobs: int | None, advance: Advance
) -> Iterator[Outcome]:
    """Outcomes in any order. Ray restarts a worker that dies, and gives its task to another."""
    with _connected(address):
        workers = jobs or max(int(ray.cluster_resources().get("CPU", 1)), 1)
        tasks = [{"task": json.dumps(task)} for task in _tasks(files, workers)]
        pool = ray.data.ActorPoolStrategy(min_size=1, max_size=min(workers, len(tasks)))
        results = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map_batches(
            Worker, batch_size=None, compute=pool, num_cpus=1, fn_constructor_args=[location]
        )
        for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
            for sent in map(json.loads, batch["outcome"]):
                outcome = Outcome(**sent | {"found": Found(*sent["found"]), "turns": np.array(sent["turns"], float)})
                advance(max(outcome.found.size, 0))
                yield outcome


def _tasks(files: Sequence[Found], workers: int) -> Iterator[list[Found]]:
    most_files = min(_TASK_FILES, max(len(files) // (workers * _LEAST_TASKS_PER_WORKER), 1))
    task, size = [], 0
    for found in files:
        task.append(found)
        size += found.size
        if size >= _TASK_BYTES or len(task) >= most_files:
            yield task
            task, size = [], 0
    if task:
        yield task


@contextmanager
def _connected(address: str) -> Iterator[None]:
    """A program that is connected already keeps its connection."""
    if address.startswith(("ray://", "http")):
        raise UsageError("Ray Data must start on the cluster. Run this on its head node, or as a job, with --ray auto.")
    own = not ray.is_initialized()
    try:
        if own:
            log.info("Connecting to Ray at %s.", address)
            ray.init(address, logging_level=logging.WARNING, log_to_driver=False)
        context = ray.data.DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)
        yield
    except (RayError, ConnectionError, ValueError) as error:
        cause = str(error).strip().splitlines()[-1]
        raise InputError(
            f"The work on the Ray cluster at {address} failed ({cause}). Every node needs emorank, the archive and "
            "the audio under the same paths. What was finished is kept; run the command again."
        ) from error
    finally:
        if own:
            ray.shutdown()
