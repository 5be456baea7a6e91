"""The CPU time that a container or a systemd slice allows this process, from Linux's control groups."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def read_cpu_quota(
    membership_file: Path = Path("/proc/self/cgroup"), mount: Path = Path("/sys/fs/cgroup")
) -> int | None:
    """In whole cores, rounded up: the lowest quota of this process's group and its ancestors. None if there is none."""
    try:
        memberships = [line.split(":", 2) for line in membership_file.read_text().splitlines()]
    except OSError:
        return None
    quotas = [quota for _, controllers, group in memberships for quota in _read_quotas(mount, controllers, group)]
    return math.ceil(min(quotas)) if quotas else None


def _read_quotas(mount: Path, controllers: str, group: str) -> Iterator[float]:
    """Version 2 names no controllers, and writes `max` for no quota. Version 1 writes -1."""
    if controllers and "cpu" not in controllers.split(","):
        return
    names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
    relative = PurePosixPath(group.lstrip("/"))
    for ancestor in (relative, *relative.parents):
        with suppress(OSError, ValueError):
            text = " ".join((mount / controllers / ancestor / name).read_text() for name in names)
            quota_us, period_us = map(int, text.split())
            if quota_us > 0:
                yield quota_us / period_us
