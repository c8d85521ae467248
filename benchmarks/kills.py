"""Kills a run's driver or a worker at seeded moments, and compares what the reruns give.

python -m benchmarks.kills [--kills 20] [--seed 0]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from saredge.simulation import fields, speckle
from tests.clusters import Cluster

MOMENTS = {
    "start": "{name}.saredge/owner",
    "tiles": "{name}/.saredge/tiles/*",
    "chains": "{name}/.saredge/links/*",
}
"""The files whose count shows how far a run has got."""
FLAGS = ["--tile=256", "--run-in=0"]
"""Without a run-in nearly every tile is repaired, so that kills fall in every phase."""


def write_scene(path, side, rng):
    import zarr

    image = fields((side, side), 4, rng=rng).clean * speckle((side, side), 4, rng=rng)
    image[: side // 3, : side // 3] = np.nan
    zarr.create_array(path, data=image.astype("f4"), chunks=(256, 256), fill_value=np.nan)


def start(source, output, *flags):
    command = [sys.executable, "-m", "saredge", "detect", source, output, *FLAGS, *flags]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def finish(driver):
    text = driver.communicate()[0]
    if driver.returncode:
        raise RuntimeError(text)
    return text


def await_moment(driver, output, moment, count):
    """Return when the run has written so many files of a kind. False if it ended first."""
    pattern = MOMENTS[moment].format(name=output.name)
    while driver.poll() is None:
        try:
            if len(list(output.parent.glob(pattern))) >= count:
                return True
        except FileNotFoundError:
            continue
        time.sleep(0.002)
    return False


def contents(output):
    """Every file of an output, metadata included."""
    files = (path for path in output.rglob("*") if path.is_file())
    return {path.relative_to(output): path.read_bytes() for path in files}


def differences(output, calm):
    """The files that differ, and whatever was left beside the output."""
    names = {str(name) for name, _ in contents(output).items() ^ contents(calm).items()}
    return sorted(names) + [path.name for path in output.parent.glob(f"{output.name}.*")]


def disturb(source, output, victim, moment, count, pause, cluster):
    """One kill, then whatever completes the output. False if the run was too quick for it."""
    flags = [] if victim == "driver on threads" else [f"--scheduler={cluster.address}"]
    driver = start(source, output, *flags)
    await_moment(driver, output, moment, count)
    time.sleep(pause)
    running = driver.poll() is None
    if victim == "worker":
        cluster.workers[0].kill()
        cluster.workers.pop(0).wait()
        cluster.add_worker()
        finish(driver)
    else:
        driver.kill()
        driver.communicate()
        finish(start(source, output, *flags))
    return running


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, strips, outcomes = np.random.default_rng(options.seed), 6, []
    with TemporaryDirectory() as name, Cluster(folder := Path(name)) as cluster:
        write_scene(source := folder / "in.zarr", 256 * strips, rng)
        finish(start(source, folder / "calm.zarr"))
        while len(outcomes) < options.kills:
            victim = ("driver on threads", "worker", "driver on a cluster")[len(outcomes) % 3]
            moment = str(rng.choice(list(MOMENTS), p=[0.15, 0.45, 0.4]))
            most = {"start": 1, "tiles": strips**2, "chains": 2 * strips}[moment]
            count = most if rng.random() < 0.25 else int(rng.integers(most)) + 1
            output, pause = folder / f"{rng.integers(10**9)}.zarr", rng.uniform(0, 0.08)
            cluster.ready()
            if disturb(source, output, victim, moment, count, pause, cluster):
                wrong = differences(output, folder / "calm.zarr")
                outcomes.append(not wrong)
                verdict = f"DIFFERENT in {', '.join(wrong)}" if wrong else "identical"
                print(f"{victim:20} {pause * 1e3:2.0f} ms after {moment:6} {count:2}: {verdict}")
    print(f"{sum(outcomes)} of {len(outcomes)} outputs are identical in every file")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
