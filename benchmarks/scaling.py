"""How time and memory grow with a mosaic, and how much of the work is serial.

python -m benchmarks.scaling size|regions|plan|workers [--quick]
python -m benchmarks.scaling serial SCENE... [--quick]
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.mosaics import PERIOD, simulated, spread, write_mosaic
from harness.clusters import Cluster
from saredge.core.geometry import Box
from saredge.inputs.image import open_image
from saredge.products.rasters.stored import run_stored
from saredge.settings import Settings

SMALL, LARGE = 4 * PERIOD, 11 * PERIOD
"""Sides of mosaics of 0.27 and 2.03 gigapixels."""
PLANNED = (
    {},
    {"workers": 1},
    {"workers": 4},
    {"tile": 1024},
    {"evidence": "facet"},
    {"method": "relaxation"},
    {"method": "ratio"},
)


def whole_process(source, output, *flags, product="detect"):
    """Seconds, CPU seconds and peak MiB of a command."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "saredge", product, source, output, *flags]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # A child's ru_maxrss starts from its parent's, so the peak is read from /proc.
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), peak)
        time.sleep(0.02)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    seconds = time.perf_counter() - start
    rmtree(output, ignore_errors=True)
    return seconds, ended[2].ru_utime + ended[2].ru_stime, peak / 1024


def size(folder, quick):
    """The largest mosaics have 2.7 gigapixels. `quick` makes them a quarter of that."""
    period, side = simulated(), 8192 if quick else SMALL
    whole_process(write_mosaic(folder / "warm.zarr", (2048, 4096), period), folder / "out.zarr")
    print("| mosaic | gigapixels | seconds | CPU seconds | peak MiB |\n|---|---|---|---|---|")
    base = None
    for name, shape, pixels in (
        ("square", (side, side), period),
        ("ten times taller", (10 * side, side), period),
        ("ten times wider", (side, 10 * side), period),
        ("ten times wider, nodata", (side, 10 * side), np.full_like(period, np.nan)),
    ):
        source = write_mosaic(folder / f"{name}.zarr", shape, pixels)
        figures = whole_process(source, folder / "out.zarr")
        base = base or figures
        cells = (f"{x:.1f} ({x / first:.2f}×)" for x, first in zip(figures, base, strict=True))
        print(f"| {name} | {shape[0] * shape[1] / 1e9:.2f} |", " | ".join(cells), "|", flush=True)


def regions(folder, quick):
    """Regions of a square, and of ten times its pixels."""
    period, side, output = simulated(), 4096 if quick else 8192, folder / "out.zarr"
    print("| mosaic | seconds | CPU seconds | peak MiB |\n|---|---|---|---|")
    for shape in (1024, 1024), (side, side), (10 * side, side):  # the first warms up
        source = write_mosaic(folder / f"{shape[0]}.zarr", shape, period)
        cells = (f"{x:.1f}" for x in whole_process(source, output, product="regions"))
        print(f"| {shape[0]} × {shape[1]} |", " | ".join(cells), "|", flush=True)


def plan(folder, quick):
    """The memory that the plan gives the threads, against the peak above that of a dry run."""
    period, output = simulated(), folder / "out.zarr"
    warm = write_mosaic(folder / "warm.zarr", (1024, 1024), period)
    source = write_mosaic(folder / "in.zarr", (8192 if quick else SMALL,) * 2, period)
    print("| settings | dry run, MiB | planned above that | used |\n|---|---|---|---|")
    for chosen in PLANNED:
        flags = [f"--{name}={value}" for name, value in chosen.items()]
        whole_process(warm, output, *flags, "--tile=512")
        summary = run_stored(source, output, Settings.parse(chosen | {"dry_run": True}))
        idle, peak = (whole_process(source, output, *flags, *dry)[2] for dry in (["--dry-run"], []))
        planned = summary.threads * summary.memory / 2**20
        print(f"| {' '.join(flags)} | {idle:.0f} | {planned:.0f} | {peak - idle:.0f} |", flush=True)


def workers(folder, quick):
    """The whole command on one and two workers of one thread, which have run before."""
    period, output = simulated(), folder / "out.zarr"
    warm = write_mosaic(folder / "warm.zarr", (2 * PERIOD,) * 2, period)
    source = write_mosaic(folder / "in.zarr", (SMALL if quick else LARGE,) * 2, period)
    print("| workers | pinned | seconds | speed-up | CPU s: workers | scheduler | driver |")
    print("|---|---|---|---|---|---|---|")
    alone = {}
    with Cluster(folder, workers=0) as cluster:
        for count in (1, 2):
            cluster.add_worker()
            flags = f"--scheduler={cluster.ready()}", f"--workers={count}"
            whole_process(warm, output, *flags)
            for pinned in (True, False):
                pin(cluster.workers, pinned)
                before = cpu_seconds(cluster)
                seconds, driver, _ = whole_process(source, output, *flags)
                _, scheduler, work = cpu_seconds(cluster) - before
                gain = alone.setdefault(pinned, seconds) / seconds
                figures = f"{seconds:.1f} | {gain:.2f} | {work:.1f} | {scheduler:.1f}"
                print(f"| {count} | {pinned} | {figures} | {driver:.1f} |", flush=True)


def pin(processes, pinned):
    """Give each a core of its own. Otherwise Zarr's decoding threads borrow any idle core."""
    cores = sorted(os.sched_getaffinity(0))
    for core, process in zip(cores, processes, strict=False):
        for thread in psutil.Process(process.pid).threads():
            os.sched_setaffinity(thread.id, [core] if pinned else cores)


def cpu_seconds(cluster):
    """Of this process, the scheduler, and all the workers."""
    pids = [os.getpid(), cluster.scheduler.pid, *(worker.pid for worker in cluster.workers)]
    driver, scheduler, *rest = (sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)
    return np.array([driver, scheduler, sum(rest)])


def real_period(path):
    scene = open_image(path).scene
    return spread(scene.tile(Box.whole(scene.shape), 0).bands[0])


class Meter:
    """CPU seconds of this process, the scheduler and the workers, less what they use when idle."""

    def __init__(self, cluster):
        self._read = partial(cpu_seconds, cluster)
        before = self._read()
        time.sleep(5)
        self._idle = (self._read() - before) / 5

    def measure(self, job):
        before, start = self._read(), time.perf_counter()
        result = job()
        return result, self._read() - before - self._idle * (time.perf_counter() - start)


def link_seconds(client, job):
    """The job's result, and the CPU seconds that the workers spend in the chains' links."""

    def start():
        from saredge.engine import chains

        def timed(work, sweep, strip, seams, row, settle=chains._settle):
            begun = time.thread_time()
            try:
                return settle(work, sweep, strip, seams, row)
            finally:
                chains.spent += (time.thread_time() - begun) * (row is not None)

        if not hasattr(chains, "spent"):
            chains._settle = timed
        chains.spent = 0.0

    client.run(start)
    result = job()
    return result, sum(client.run(lambda: sys.modules["saredge.engine.chains"].spent).values())


def serial(folder, scenes, quick):
    """Real scenes, mirrored into mosaics, on two worker processes."""
    from distributed import Client

    side = SMALL if quick else LARGE
    print("| scene | workers' CPU s | links | driver | scheduler | tiles repaired |")
    print("|---|---|---|---|---|---|")
    with Cluster(folder) as cluster, Client(cluster.ready(), set_as_default=False) as client:
        settings = Settings.parse({"scheduler": client, "overwrite": True, "units": "intensity"})

        def detect(source):
            return run_stored(source, folder / "out.zarr", settings)

        detect(write_mosaic(folder / "warm.zarr", (2 * PERIOD,) * 2, real_period(scenes[0])))
        meter, totals = Meter(cluster), np.zeros(4)
        for scene in scenes:
            name = scene.stem
            source = write_mosaic(folder / f"{name}.zarr", (side, side), real_period(scene))
            rmtree(folder / "out.zarr")
            (summary, (driver, scheduler, work)), links = link_seconds(
                client, lambda source=source: meter.measure(lambda: detect(source))
            )
            totals += (work, links, driver, scheduler)
            shares = " | ".join(f"{part / work:.2%}" for part in (links, driver, scheduler))
            print(f"| {name} | {work:.1f} | {shares} | {summary.repaired} of {summary.tiles} |")
    for label, share in (("links, driver", totals[1:3]), ("and scheduler", totals[1:])):
        part = share.sum() / totals[0]
        gains = (f"{(1 + part) / (part + 1 / cores):.0f}× on {cores}" for cores in (64, 1024))
        print(f"{label}: {part:.2%} serial; Amdahl's law projects", " and ".join(gains), "cores")


def main():
    parts = {part.__name__: part for part in (size, regions, plan, workers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=(*parts, "serial"))
    parser.add_argument("scenes", nargs="*", type=Path)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if (options.part == "serial") != bool(options.scenes):
        parser.error("serial takes scenes, and the others take none")
    with TemporaryDirectory() as folder:
        if options.scenes:
            serial(Path(folder), options.scenes, options.quick)
        else:
            parts[options.part](Path(folder), options.quick)


if __name__ == "__main__":
    main()
