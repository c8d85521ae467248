"""What a second worker gains, with `dask scheduler` and `dask worker` started separately."""

from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.speed.cases import FEATURES
from benchmarks.speed.tables import heading, row
from tests.clusters import Cluster

CASE = FEATURES["context"]


def scaling(scene):
    """The whole command is timed, on workers of one thread that have run before."""
    scene.prepared(*CASE.inputs)
    columns = "seconds", "speed-up", "CPU s: workers", "scheduler", "driver"
    heading(f"{scene.side}², workers", *columns)
    times = []
    with TemporaryDirectory() as folder, Cluster(Path(folder), workers=0) as cluster:
        for count in range(1, scene.workers + 1):
            cluster.add_worker()
            flags = f"--scheduler={cluster.ready()}", f"--workers={count}"
            scene.sized(8192).command(CASE, *flags)
            wall, *cpu = min(_measure(scene, cluster, flags) for _ in range(2))
            times.append(wall)
            row(count, *(f"{figure:.2f}" for figure in (wall, times[0] / wall, *cpu)))


def _measure(scene, cluster, flags):
    workers, scheduler = _cpu(cluster.workers), _cpu([cluster.scheduler])
    cost = scene.command(CASE, *flags)
    return (
        cost.wall,
        _cpu(cluster.workers) - workers,
        _cpu([cluster.scheduler]) - scheduler,
        cost.cpu,
    )


def _cpu(processes):
    return sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in processes)
