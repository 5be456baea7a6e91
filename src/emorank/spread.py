"""Sharing out recordings among the cores, whether they are a few long ones or a great many short ones."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate

from emorank.errors import EmorankError
from emorank.files import PathLike
from emorank.parallel import Workers
from emorank.processes import Processes, WorkerDiedError
from emorank.progress import Advance

type Work[Item, Result] = Callable[[Item, Workers, Advance | None], Result]

_JUDGED_AFTER_S, _WORTH_PROCESSES_S = 0.05, 1.5  # one takes about 0.3 s to start
_OURS_ALONE = ("/dev/stdin", "/dev/fd/", "/proc/self/")


def spread[Item, Result](
    work: Work[Item, Result],
    items: Sequence[Item],
    sizes: Sequence[int],
    jobs: int | None,
    portable: bool,
    report_failure: Callable[[Item, str], Result],
    advance: Advance | None = None,
) -> Iterator[Result]:
    """`work(item, encoders, advance)` for each recording, in order.

    If it raises an unexpected exception or kills its process, `report_failure(item, reason)` gives that result.

    One pool of threads decodes and another encodes, so that one long file fills the cores as many short ones do.
    Leaving early closes the encoders first, which stops any decoder at its next window.

    If much is left to do and `work` is `portable`, all but one of the cores go to other processes. Those use one core
    for a recording, so they get none whose size is over a core's share of what is left, or is unknown.
    """
    left, start = list(accumulate(reversed(sizes)))[::-1], time.monotonic()

    def worth_sending(number: int) -> bool:
        taken_s, begun = time.monotonic() - start, left[0] - left[number]
        lengthy = taken_s > _JUDGED_AFTER_S and taken_s * left[number] > _WORTH_PROCESSES_S * begun > 0
        return 0 < sizes[number] * decoders.jobs <= left[number] and (lengthy or others.in_use)

    def do(number: int) -> Result:
        item, sent = items[number], True

        def here() -> Result:
            nonlocal sent
            sent = False
            return work(item, encoders, advance)

        try:
            result = others.call(partial(_on_one_core, item), here) if worth_sending(number) else here()
        except WorkerDiedError as error:
            result = report_failure(item, str(error))
        except EmorankError:
            raise
        except Exception as error:
            result = report_failure(item, f"scoring it raised {type(error).__name__}: {error}")
        if sent and advance:
            advance(sizes[number])
        return result

    with (
        Workers(jobs) as decoders,
        Workers(jobs, elsewhere=lambda: others.busy()) as encoders,
        Processes(work, (decoders.jobs - 1) * portable) as others,
    ):
        yield from decoders.map(do, range(len(items)), ahead=64)


def sizes_of(files: Iterable[PathLike]) -> list[int]:
    """0 for what is not a plain file, or is not that file to another process."""

    def size(file: str) -> int:
        try:
            status = os.stat(file)  # noqa: PTH116 (Path objects would double the time)
        except OSError, ValueError:
            return 0
        return status.st_size if stat.S_ISREG(status.st_mode) and not file.startswith(_OURS_ALONE) else 0

    return [size(os.fspath(file)) for file in files]


def _on_one_core[Item, Result](item: Item, work: Work[Item, Result]) -> Result:
    with Workers(1) as encoders:
        return work(item, encoders, None)
