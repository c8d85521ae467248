"""Schedulers and workers that run as processes of their own."""

import os
import time
from types import SimpleNamespace

import dask.config
import psutil
import pytest
from distributed import Client, LocalCluster

import saredge
from harness.clusters import Cluster, eventually, listens_on_loopback
from saredge import InputError, RunError
from saredge.engine.pools import machine
from saredge.engine.pools.choice import open_pool
from saredge.engine.pools.distributed import private_scheduler
from saredge.settings.cluster import ClusterSettings
from tests.batch.jobs import layers, run, scene, states
from tests.buckets import free_port
from tests.inputs.files import detect
from tests.scenes import flat


def pool_on(scheduler=None, lazy=False, **settings):
    return open_pool(ClusterSettings.parse({"scheduler": scheduler, **settings}), lazy)


def process_of(pool):
    return next(pool.map(lambda _: os.getpid(), [0]))


def test_a_cluster_gives_the_bits_that_threads_give(cluster, tmp_path, capsys):
    source = scene(tmp_path / "a.tif")
    assert detect(source, tmp_path / "there.zarr", "--tile=40", "--scheduler", cluster) == 0
    assert "on 2 threads" in capsys.readouterr().out
    assert detect(source, tmp_path / "here.zarr") == 0
    assert (layers(tmp_path / "there.zarr") == layers(tmp_path / "here.zarr")).all()


def test_the_callers_client_is_used_and_left_open(cluster):
    with Client(cluster) as client:
        for where in ({"lazy": True}, {"scheduler": client}):
            with pool_on(**where) as pool:
                assert process_of(pool) in client.run(os.getpid).values()
                assert pool._client is client
        for where in ({}, {"scheduler": "Threads", "lazy": True}, {"workers": 3, "lazy": True}):
            with pool_on(**where) as pool:
                assert process_of(pool) == os.getpid()
        assert client.submit(abs, -1).result() == 1


def test_a_given_client_is_used_though_it_is_not_the_default(cluster, monkeypatch):
    monkeypatch.setattr("saredge.engine.pools.distributed._connect", None)
    with Client(cluster, set_as_default=False) as client:
        assert saredge.detect(flat(), scheduler=client).equals(saredge.detect(flat()))


@pytest.mark.parametrize(
    ("config", "workers", "threads"),
    [({"num_workers": 3}, None, 3), ({"scheduler": "sync"}, None, 1), ({"num_workers": 3}, 5, 5)],
)
def test_threads_follow_workers_and_then_dasks_config(config, workers, threads):
    with dask.config.set(config), pool_on(workers=workers, lazy=True) as pool:
        assert pool.threads == threads


def test_our_own_cluster_listens_on_loopback_and_stops():
    with pool_on("processes", workers=1) as pool:
        worker = process_of(pool)
        assert listens_on_loopback(psutil.Process())
    eventually(lambda: not psutil.pid_exists(worker))


def test_a_worker_of_another_version_is_named_and_so_is_a_lost_cluster(tmp_path):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / "saredge.py").write_text("__version__ = '0.0.1'")
    with Cluster(tmp_path, workers=1) as cluster:
        cluster.ready()
        with pool_on(cluster.file) as pool:
            cluster.workers[0].kill()
            cluster.workers[0].wait()
            stranger = cluster.add_worker(first_on_path=tmp_path / "old")
            cluster.ready()
            with pytest.raises(InputError, match=r"has saredge 0\.0\.1"), pool_on(cluster.file):
                pass
            [refused] = pool._submit(os.mkdir, [tmp_path / "work"])
            assert "without saredge" in str(refused.exception())
            with pytest.raises(RunError, match=r"worker tcp:.* has saredge 0\.0\.1"):
                pool._results([refused])
            assert not (tmp_path / "work").exists()
            stranger.kill()
            cluster.scheduler.kill()
            with pytest.raises(RunError, match="lost the scheduler"):
                process_of(pool)


@pytest.fixture
def adaptive():
    """A cluster of no workers that grows to two, and shrinks again when it is idle."""
    private = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    private |= {"scheduler_kwargs": private_scheduler()}
    with (
        dask.config.set({"distributed.adaptive.target-duration": "400ms"}),
        dask.config.set({"distributed.scheduler.unknown-task-duration": "1ms"}),
        LocalCluster(n_workers=0, threads_per_worker=1, processes=False, **private) as cluster,
    ):
        cluster.adapt(maximum=2, interval="20ms", wait_count=5)
        yield cluster


def test_an_adaptive_cluster_grows_under_short_tasks(adaptive):
    def nap(number):
        time.sleep(0.1)
        return number

    with pool_on(adaptive) as pool:
        for expected, found in enumerate(pool.map(nap, range(300))):
            assert found == expected
            if len(adaptive.workers) > 1:
                return
    pytest.fail("the cluster did not grow")


def test_a_cluster_that_idles_without_workers_goes_on(adaptive, monkeypatch):
    with pool_on(adaptive) as pool:
        eventually(lambda: not adaptive.scheduler.workers)
        later = SimpleNamespace(monotonic=lambda: time.monotonic() + 3600)
        monkeypatch.setattr("saredge.engine.pools.distributed.time", later)
        assert list(pool.map(abs, [-1, -2])) == [1, 2]


def test_work_that_finds_no_worker_ends_the_wait(adaptive):
    with pool_on(adaptive) as pool:
        adaptive.adapt(maximum=0, interval="20ms", wait_count=1)
        eventually(lambda: not adaptive.scheduler.workers)
        pool._wait = 0.5
        with pytest.raises(RunError, match="has had no worker"):
            process_of(pool)


def test_a_mistake_in_the_driver_is_not_taken_for_a_lost_cluster(cluster):
    with Client(cluster, set_as_default=False) as client, pytest.MonkeyPatch.context() as patch:
        patch.setattr(client, "scheduler", SimpleNamespace(address=cluster))
        patch.setattr(client, "run_on_scheduler", lambda probe: probe())
        with pytest.raises(AttributeError, match="identity"), client.as_current(), pool_on(client):
            pass


def test_a_batch_stops_when_there_is_no_cluster(tmp_path, capsys):
    for name in "ab":
        scene(tmp_path / f"{name}.tif")
    job = tmp_path / "job.toml"
    job.write_text('inputs = "*.tif"\n[detect]\noutput = "out/{name}.zarr"')
    assert run(job, "--wait=0.2", f"--scheduler=tcp://127.0.0.1:{free_port()}") == 1
    assert "no scheduler answers" in capsys.readouterr().err
    assert states(job) == {"a": "failed", "b": "pending"}
    assert run(job, "--wait=0.2", "--scheduler", tmp_path / "absent.json") == 2


def test_too_few_workers_end_the_wait(cluster):
    with pytest.raises(RunError, match=r"2 of 3.*adaptive"), pool_on(cluster, workers=3, wait=1):
        pass


def test_the_limits_of_enclosing_cgroups_count(tmp_path, monkeypatch):
    (tmp_path / "job" / "step").mkdir(parents=True)
    files = {
        "job/cpu.max": "50000 100000",
        "job/step/cpu.max": "max 100000",
        "self": "0::/job/step",
    }
    held = psutil.Process().memory_info().rss
    for name, text in (files | {"job/memory.max": str(held + 2**27)}).items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "self")
    assert machine.cores() == 1 and machine.memory() == pytest.approx(2**27, rel=0.2)


@pytest.mark.filterwarnings("error:Sending large graph")
def test_large_calls_are_sent_and_fetched_in_order(cluster, monkeypatch):
    monkeypatch.setattr("saredge.engine.pools.distributed.ClusterPool.threads", 64)
    items = [bytes([n]) * (1 << 20 if n < 16 else 1) for n in range(200)]
    with pool_on(cluster) as pool:
        assert list(pool.map(bytes.upper, items)) == [item.upper() for item in items]
