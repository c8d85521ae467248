"""What this process may use of its machine."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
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
    for files in _limit_files(CGROUPS, MEMBERSHIP, controller, names):
        with suppress(OSError, ValueError):  # gone, or "max"
            numbers = [int(word) for file in files for word in file.read_bytes().split()]
            if min(numbers) > 0:
                yield numbers


@cache  # looking for them was a tenth of a call on a small array
def _limit_files(
    root: Path, membership: Path, controller: str, names: tuple[str, ...]
) -> list[list[Path]]:
    groups = (
        [folder / name for name in names] for folder in _cgroups(root, membership, controller)
    )
    return [files for files in groups if os.access(files[0], os.R_OK)]


def _cgroups(root: Path, membership: Path, controller: str) -> Iterator[Path]:
    """This process's cgroup and those above it, where SLURM and systemd set their limits."""
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, name = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (root / controller / group for group in (own, *own.parents))
