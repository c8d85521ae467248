"""Real processes that are killed, interrupted, or run twice at once."""

import json
import signal

import numpy as np
import pytest

from harness import kills
from harness.clusters import Cluster
from saredge import RunError
from saredge.outputs.status import status
from saredge.storage import lock
from saredge.storage.location import Location
from tests.engine.mosaics import run

SAME = {"tile": 256, "run_in": 0}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A mosaic of 25 tiles, and the files of its undisturbed output."""
    folder = tmp_path_factory.mktemp("scene")
    kills.write_scene(folder / "in.zarr", 1280, np.random.default_rng(0))
    run(folder / "in.zarr", folder / "calm.zarr", **SAME)
    return folder / "in.zarr", kills.contents(folder / "calm.zarr")


@pytest.mark.parametrize(
    ("number", "moment", "count"),
    [
        (signal.SIGKILL, "tiles", 7),
        (signal.SIGKILL, "chains", 3),
        (signal.SIGTERM, "tiles", 3),
        (signal.SIGINT, "chains", 1),
    ],
)
def test_a_stopped_driver_is_resumed_to_the_same_files(scene, output, number, moment, count):
    source, calm = scene
    # A shell makes its background jobs ignore Ctrl-C, and their children would inherit that.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    driver = kills.start(source, output)
    signal.signal(signal.SIGINT, inherited)
    assert kills.await_moment(driver, output, moment, count)
    driver.send_signal(signal.SIGSTOP)
    with pytest.raises(RunError, match="another run is writing"):
        run(source, output, **SAME)
    driver.send_signal(number)
    driver.send_signal(signal.SIGCONT)
    text = driver.communicate()[0]
    if number != signal.SIGKILL:
        assert driver.returncode == 1
        assert text.splitlines()[-1].startswith("saredge: interrupted")
        assert "Traceback" not in text
    assert not status(str(output))[0]
    assert run(source, output, **SAME).resumed >= count - 2
    assert kills.contents(output) == calm
    assert [path.name for path in output.parent.iterdir()] == [output.name]


def test_a_killed_worker_is_survived_and_a_lost_scheduler_is_named(scene, tmp_path):
    source, calm = scene
    with Cluster(tmp_path) as cluster:
        address = cluster.ready()
        driver = kills.start(source, output := tmp_path / "a.zarr", f"--scheduler={address}")
        assert kills.await_moment(driver, output, "tiles", 8)
        cluster.workers[0].kill()
        kills.finish(driver)
        assert kills.contents(output) == calm

        flags = f"--scheduler={address}", "--wait=2"
        driver = kills.start(source, output := tmp_path / "b.zarr", *flags)
        assert kills.await_moment(driver, output, "tiles", 8)
        cluster.scheduler.kill()
        text = driver.communicate()[0]
    assert driver.returncode == 1
    assert f"saredge: lost the scheduler at {address}" in text
    assert "Traceback" not in text
    assert run(source, output, **SAME).resumed >= 6
    assert kills.contents(output) == calm


def test_tasks_of_an_ended_run_cannot_write(tmp_path):
    side_folder = Location.parse(tmp_path / "side_folder")
    with lock.lock(side_folder, side_folder) as first:
        first.check()
    with lock.lock(side_folder, side_folder), pytest.raises(RunError, match="no longer holds"):
        first.check()


def test_a_lease_holds_only_while_it_is_renewed(bucket, monkeypatch):
    monkeypatch.setattr(lock, "LEASE", 0.5)
    side_folder = Location.parse(bucket)
    with (
        lock.lock(side_folder, side_folder),
        pytest.raises(RunError, match="another run"),
        lock.lock(side_folder, side_folder),
    ):
        pass
    lease, read = side_folder / "leases/7", Location.read_bytes
    lease.write_bytes(json.dumps({"machine": "elsewhere", "beat": 0}).encode())

    def renewing(location):
        content = read(location)
        lease.write_bytes(content + b" ")
        return content

    with monkeypatch.context() as alive:
        alive.setattr(Location, "read_bytes", renewing)
        with pytest.raises(RunError, match="another run"), lock.lock(side_folder, side_folder):
            pass
    with lock.lock(side_folder, side_folder) as claim:
        claim.check()
    assert not side_folder.children()
