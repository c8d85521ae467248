"""What this process may use of its machine."""

from collections.abc import Iterator
from contextlib import suppress
from math import ceil
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
MEMBERSHIP = Path("/proc/self/cgroup")


def cores() -> int:
    """Cores within this process's affinity and its cgroups' quotas."""
    process = psutil.Process()
    pinned = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return int(min([pinned or 1, *(ceil(quota / period) for quota, period in quotas)]))


def memory() -> int:
    """Bytes that are free on the machine and within this process's cgroups' limits."""
    limits = [*_limits("", "memory.max"), *_limits("", "memory.high")]
    limits += _limits("memory", "memory.limit_in_bytes")
    held = psutil.Process().memory_info().rss
    return int(max(0, min([psutil.virtual_memory().available, *(n - held for (n,) in limits)])))


def _limits(controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in the named files of each cgroup that sets a limit. Version 2 is ""."""
    for folder in _cgroups(controller):
        with suppress(OSError, ValueError):  # no such file, or "max"
            numbers = [int(word) for name in names for word in (folder / name).read_text().split()]
            if min(numbers) > 0:
                yield numbers


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, where SLURM and systemd set their limits."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (CGROUPS / controller / group for group in (own, *own.parents))
