"""Kills a run's driver or a worker at seeded moments, and compares what the reruns give.

python -m benchmarks.kills [--kills 20] [--seed 0]
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.clusters import Cluster
from harness.kills import MOMENTS, await_moment, contents, finish, start, write_scene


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
