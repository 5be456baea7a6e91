import os
import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest

from emorank.cpu_quota import read_cpu_quota
from emorank.parallel import Workers


def thread_of(item):
    return item, threading.get_ident()


def test_callers_that_fill_the_cores_do_their_own_work_and_keep_its_order():
    with Workers(2) as workers:
        first, second = workers.map(thread_of, range(20)), workers.map(thread_of, range(3))
        results = [next(first), next(second), *first]
    assert [item for item, _ in results] == [0, 0, *range(1, 20)]
    own = [thread == threading.get_ident() for _, thread in results]
    assert own == [False, True, False, False, False, *[True] * 16]


def test_closing_stops_a_caller_at_its_next_item():
    with Workers(1) as workers:
        results = workers.map(thread_of, range(5))
        next(results)
    with pytest.raises(CancelledError):
        next(results)


def test_python_cpu_count_limits_the_cores():
    code = "from emorank.parallel import available_cores; print(available_cores())"
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHON_CPU_COUNT": "1"})
    assert int(output) == 1


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "800000 100000"}, 3),
        ("2:cpu,cpuacct:/docker/x", {"cpu,cpuacct/cpu.cfs_quota_us": "400", "cpu,cpuacct/cpu.cfs_period_us": "100"}, 4),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, None),
    ],
)
def test_cpu_quota_is_the_lowest_among_the_control_groups(tmp_path, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert read_cpu_quota(tmp_path / "membership", tmp_path) == expected
