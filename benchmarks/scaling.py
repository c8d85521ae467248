"""How time and memory grow with a mosaic, and how much of the work is serial.

python -m benchmarks.scaling size [--quick]
python -m benchmarks.scaling serial SCENE... [--quick]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.mosaics import PERIOD, simulated, spread, write_mosaic
from saredge import io
from saredge.geometry import Box
from saredge.job import run_detection
from saredge.settings import Settings
from tests.clusters import Cluster


def whole_process(source, output):
    """Seconds, CPU seconds and peak MiB of `saredge detect`, with its default settings."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "saredge", "detect", source, output]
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
    rmtree(output)
    return time.perf_counter() - start, ended[2].ru_utime + ended[2].ru_stime, peak / 1024


def size(folder, quick):
    """The largest mosaics have 2.7 gigapixels. `quick` makes them a quarter of that."""
    period, side = simulated(), 8192 if quick else 16384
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


def real_period(path):
    scene = io.open_image(path).scene
    return spread(scene.tile(Box.whole(scene.shape), 0).bands[0])


class Meter:
    """CPU seconds of this process, the scheduler and the workers, less what they use when idle."""

    def __init__(self, cluster):
        pids = [os.getpid(), cluster.scheduler.pid, *(worker.pid for worker in cluster.workers)]
        self._processes = list(map(psutil.Process, pids))
        before = self._read()
        time.sleep(5)
        self._idle = (self._read() - before) / 5

    def _read(self):
        driver, scheduler, *workers = (sum(p.cpu_times()[:2]) for p in self._processes)
        return np.array([driver, scheduler, sum(workers)])

    def measure(self, job):
        before, start = self._read(), time.perf_counter()
        result = job()
        return result, self._read() - before - self._idle * (time.perf_counter() - start)


def link_seconds(client, job):
    """The job's result, and the CPU seconds that the workers spend in the chains' links."""

    def start():
        from saredge.scheduling import chains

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
    return result, sum(client.run(lambda: sys.modules["saredge.scheduling.chains"].spent).values())


def serial(folder, scenes, quick):
    """Real scenes, mirrored into mosaics, on two worker processes."""
    from distributed import Client

    side = 4 * PERIOD if quick else 8 * PERIOD
    print("| scene | workers' CPU s | links | driver | scheduler | tiles repaired |")
    print("|---|---|---|---|---|---|")
    with Cluster(folder) as cluster, Client(cluster.ready(), set_as_default=False) as client:
        settings = Settings.parse({"scheduler": client, "overwrite": True, "units": "intensity"})

        def detect(source):
            return run_detection(source, folder / "out.zarr", settings)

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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("size", "serial"))
    parser.add_argument("scenes", nargs="*", type=Path)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    if (options.part == "serial") != bool(options.scenes):
        parser.error("serial takes scenes, and size takes none")
    with TemporaryDirectory() as folder:
        if options.scenes:
            serial(Path(folder), options.scenes, options.quick)
        else:
            size(Path(folder), options.quick)


if __name__ == "__main__":
    main()
